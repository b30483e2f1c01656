"""``unconfound inspect``: whether a table offers a classifier a shortcut, and through which words."""

from __future__ import annotations

import math
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unconfound.cli import options
from unconfound.cli.flags import picked, taking
from unconfound.cli.output import aligned, print_json, print_lines, shell_command

if TYPE_CHECKING:
    from unconfound.data.inspection import Inspection
    from unconfound.data.tables import Examples
    from unconfound.evaluation.diagnosis import Diagnosis
    from unconfound.evaluation.found import FoundSources

WORDS_SHOWN = 12
SOURCES_ACROSS = 3  # more go down the page


def as_object(examples: Examples, found: Inspection, diagnosis: Diagnosis) -> dict[str, Any]:
    ys, zs = examples.label_values, examples.confounder_values
    cells = zip(product(ys, zs), found.cells, found.distinct_cells, strict=True)
    return {
        "rows": found.rows,
        "rows_left_out": examples.rows_left_out,
        "groups": int(examples.groups.max(initial=-1)) + 1 or None,
        "label_values": ys,
        "positive_label": ys[1] if len(ys) == 2 else None,
        "confounder_values": zs,
        "cells": [{"label": y, "confounder": z, "rows": rows, "distinct": texts} for (y, z), rows, texts in cells],
        "alpha": None if math.isnan(found.alpha) else found.alpha,
        "alpha_interval": None if math.isnan(found.alpha) else found.alpha_interval,
        "duplicates": found.duplicates,
        "near_copies": found.near_copies,
        "conflicting_texts": found.conflicting_texts,
        "enough_rows": found.enough_rows,
        "linked": diagnosis.linked,
        "source_auroc": None if math.isnan(diagnosis.source_auroc) else diagnosis.source_auroc,
        "rows_read": diagnosis.rows,
        "shortcut": diagnosis.shortcut,
        "words": diagnosis.words.to_dict("records"),
    }


def count_lines(examples: Examples, found: Inspection, label: str, confounder: str) -> list[str]:
    from unconfound.data.binary import classes_line
    from unconfound.data.inspection import ENOUGH_PER_CELL

    ys, zs = examples.label_values, examples.confounder_values
    sizes = f"{found.rows:,} rows" + (f" in {examples.groups.max() + 1:,} groups" if len(examples.groups) else "")
    sizes += f", and {examples.rows_left_out:,} left out" if examples.rows_left_out else ""
    counts = iter(found.cells)
    table = [["", *(f"{confounder} = {z!r:.60}" for z in zs)]]
    table += [[f"{label} = {y!r:.60}", *(f"{next(counts):,}" for _ in zs)] for y in ys]
    if len(zs) > max(SOURCES_ACROSS, len(ys)):
        table = [list(column) for column in zip(*table, strict=True)]
    lines = [sizes, classes_line(ys), "", *aligned(table), ""]
    if not math.isnan(found.alpha):
        low, high = found.alpha_interval
        lines.append(
            f"alpha = {found.alpha:.3g} (95% interval {low:.3g} to {high:.3g}): "
            f"the rate of {ys[1]!r} in {zs[1]!r} over its rate in {zs[0]!r}."
        )
    if empty := found.cells.count(0):
        lines.append(f"Cells with no rows: {empty}. No model can be tested on such a label from such a source.")
    return [
        *lines,
        f"Rows that repeat an earlier text: {found.duplicates:,}. Near copies of one: {found.near_copies:,}. "
        f"Texts with {'both labels' if len(ys) == 2 else 'several labels'}: {found.conflicting_texts:,}.",
        f"{'Enough' if found.enough_rows else 'Too few'} rows to compare methods: the smallest cell has "
        f"{found.smallest_cell:,} distinct texts, and {ENOUGH_PER_CELL} or more are advised.",
    ]


def word_lines(diagnosis: Diagnosis, confounder: str) -> list[str]:
    if diagnosis.words.empty:
        return ["", "No single word is both common and clearly tied to a source."] if diagnosis.readable else []
    table = [["word", confounder, "of its rows", "of other rows"]]
    for word, source, share, elsewhere in diagnosis.words.sort_values("source", kind="stable").itertuples(index=False):
        table.append([word, f"{source!r:.60}", f"{share:.0%}", f"{elsewhere:.0%}"])
    return ["", "Words that mark a source, whatever the label, and the share of rows that have them:", *aligned(table)]


def show_found(found: FoundSources, no_words: bool, as_json: bool, next_command: str) -> None:
    from unconfound.evaluation.found import QUESTION

    if as_json:
        tables = {"candidates": found.candidates.drop(columns=["words"] * no_words), "columns": found.columns}
        return print_json({"linked": found.linked, **{name: each.to_dict("records") for name, each in tables.items()}})
    lines = [*found.sentences(), "", "Ways to sort the texts into kinds, best first. A link is from 0 (none) to 1."]
    for (place, link), kinds in found.kinds().groupby(["candidate", "link"]):
        lines.append(f"Candidate {place}, with a link of {link:.2f}:")
        for *_, kind, words, rows in kinds.to_numpy():
            lines.append(f"  {kind}, as in rows {rows}" + f": {words}" * (not no_words))
    if len(found.columns):
        ranked = [[name, f"{link:.2f}", f"{clarity:.2f}"] for name, _, link, clarity, _ in found.columns.to_numpy()]
        heading = "Other columns, best first. The higher its clarity, the more a column shows in the texts."
        lines += ["", heading, *aligned([["column", "link", "clarity"], *ranked])]
    print_lines([*lines, *["", QUESTION, "If it is a shortcut, compare models with:", next_command] * found.linked])


def flag_words(flags: dict[str, Any]) -> list[object]:
    """The flags that were given, as they are typed."""
    words: list[object] = []
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words += ["--" + name.replace("_", "-"), *([] if value is True else [value])]
    return words


@taking(options.VALUES | options.LAYOUT)
def command(
    file: options.File,
    text: options.Text,
    label: options.Label,
    confounder: options.OptionalConfounder = None,
    group: options.Group = None,
    no_words: Annotated[bool, typer.Option("--no-words", help="Show no word from the texts.")] = False,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Say whether a table has a shortcut, and which words carry it.

    With no --confounder, the source is looked for in the texts and in the other columns.
    """
    flags = locals() | shared
    from unconfound.data.inspection import inspect_examples
    from unconfound.data.tables import load_examples

    examples = load_examples(file, **(how := options.reading(flags)), many=True)
    typed = flag_words(
        {**picked(how, [name for name in how if name != "layout"]), **vars(how["layout"]), "out": "comparison"}
    )
    next_command = "  " + shell_command(["unconfound", "compare", f"./{file}" if str(file)[0] == "-" else file, *typed])
    if not confounder:
        from unconfound.evaluation.found import find_in_table

        return show_found(find_in_table(file, how, examples)[0], no_words, as_json, next_command)
    sources, groups = " & ".join(confounder), examples.groups if len(examples.groups) else None
    found = inspect_examples(examples.texts, examples.labels, examples.confounder, groups)

    from unconfound.evaluation.diagnosis import diagnose_examples

    diagnosis = diagnose_examples(examples, words=0 if no_words else WORDS_SHOWN)
    if as_json:
        print_json(as_object(examples, found, diagnosis))
        return

    question = (
        f"Might {sources!r} itself cause {label!r}, as a treatment causes recovery? Then it is real signal, and "
        "removing it does harm. The rows cannot tell you which it is.\nIf it is no cause, compare models with:"
    )
    print_lines(
        [
            *count_lines(examples, found, label, sources),
            "",
            *diagnosis.sentences(),
            *([] if no_words else word_lines(diagnosis, sources)),
            "",
            question,
            next_command,
        ]
    )
