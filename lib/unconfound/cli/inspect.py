"""``unconfound inspect``: how tightly a table ties its label to its confounder."""

from unconfound.cli import options
from unconfound.cli.output import aligned, positive_line, print_json, print_lines


def command(
    file: options.File,
    text: options.Text,
    label: options.Label,
    confounder: options.Confounder,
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
    """Count a table's four cells, its alpha and its duplicates."""
    from unconfound.data.inspection import ENOUGH_PER_CELL, inspect_examples
    from unconfound.data.tables import Layout, load_examples

    examples = load_examples(
        file,
        text=text,
        label=label,
        confounder=confounder,
        positive_label=positive_label,
        positive_confounder=positive_confounder,
        drop_missing=drop_missing,
        layout=Layout(encoding, delimiter, sheet, header_row, quote, verbatim),
    )
    found = inspect_examples(examples.texts, examples.labels, examples.confounder)
    ys, zs = examples.label_values, examples.confounder_values
    if as_json:
        cells = [
            {"label": ys[cell // 2], "confounder": zs[cell % 2], "rows": rows, "distinct": found.distinct_cells[cell]}
            for cell, rows in enumerate(found.cells)
        ]
        print_json(
            {
                "rows": found.rows,
                "rows_left_out": examples.rows_left_out,
                "label_values": ys,
                "positive_label": ys[1],
                "confounder_values": zs,
                "cells": cells,
                "alpha": found.alpha,
                "alpha_interval": found.alpha_interval,
                "duplicates": found.duplicates,
                "conflicting_texts": found.conflicting_texts,
                "enough_rows": found.enough_rows,
            }
        )
        return

    low, high = found.alpha_interval
    table = [["", *(f"{confounder} = {z!r}" for z in zs)]]
    table += [[f"{label} = {ys[y]!r}", *(f"{rows:,}" for rows in found.cells[2 * y : 2 * y + 2])] for y in (0, 1)]
    print_lines(
        [
            f"{found.rows:,} rows" + (f", and {examples.rows_left_out:,} left out" if examples.rows_left_out else ""),
            positive_line(ys[1], ys[0]),
            "",
            *aligned(table),
            "",
            f"alpha = {found.alpha:.3g} (95% interval {low:.3g} to {high:.3g}): "
            f"the rate of {ys[1]!r} in {zs[1]!r} over its rate in {zs[0]!r}.",
            "The interval includes 1, so these rows show no clear link between label and confounder."
            if low <= 1 <= high
            else "Label and confounder are linked, so a classifier can score well by recognising the confounder.",
            f"Rows that repeat an earlier text: {found.duplicates:,}. "
            f"Texts with both labels: {found.conflicting_texts:,}.",
            f"{'Enough' if found.enough_rows else 'Too few'} rows to compare methods: the smallest cell has "
            f"{min(found.distinct_cells):,} distinct texts, and {ENOUGH_PER_CELL} or more are advised.",
        ]
    )
