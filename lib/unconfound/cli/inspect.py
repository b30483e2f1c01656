"""``unconfound inspect``: whether a table offers a classifier a shortcut, and through which words."""

from __future__ import annotations

import math
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unconfound.cli import options
from unconfound.cli.flags import reading
from unconfound.cli.output import aligned, print_json, print_lines, shell_command

if TYPE_CHECKING:
    from unconfound.data.inspection import Inspection
    from unconfound.data.tables import Examples
    from unconfound.evaluation.diagnosis import Diagnosis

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


def flag_words(flags: dict[str, Any]) -> list[object]:
    """The flags that were given, as they are typed."""
    words: list[object] = []
    for name, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words += ["--" + name.replace("_", "-"), *([] if value is True else [value])]
    return words


def command(
    file: options.File,
    text: options.Text,
    label: options.Label,
    confounder: options.Confounder,
    group: options.Group = None,
    no_words: Annotated[bool, typer.Option("--no-words", help="Show no word from the texts.")] = False,
    positive_label: options.PositiveLabel = None,
    positive_confounder: options.PositiveConfounder = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    as_json: options.Json = False,
    quote: options.Quote = None,
    verbatim: options.Verbatim = False,
) -> None:
    """Say whether a table has a shortcut, and which words carry it."""
    flags = dict(locals())
    from unconfound.data.inspection import inspect_examples
    from unconfound.data.tables import load_examples

    examples = load_examples(file, **(how := reading(flags)), many=True)
    groups = examples.groups if len(examples.groups) else None
    found = inspect_examples(examples.texts, examples.labels, examples.confounder, groups)

    from unconfound.evaluation.diagnosis import diagnose_examples

    diagnosis = diagnose_examples(examples, words=0 if no_words else WORDS_SHOWN)
    if as_json:
        print_json(as_object(examples, found, diagnosis))
        return

    layout = vars(how.pop("layout"))
    typed = flag_words({**how, **layout, "out": "comparison"})
    question = (
        f"Might {confounder!r} itself cause {label!r}, as a treatment causes recovery? Then it is real signal, and "
        "removing it does harm. The rows cannot tell you which it is.\nIf it is no cause, compare models with:"
    )
    print_lines(
        [
            *count_lines(examples, found, label, confounder),
            "",
            *diagnosis.sentences(),
            *([] if no_words else word_lines(diagnosis, confounder)),
            "",
            question,
            "  " + shell_command(["unconfound", "compare", f"./{file}" if str(file)[0] == "-" else file, *typed]),
        ]
    )
