"""The arguments and flags that several commands share, so that each is spelt and explained once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from unconfound.cli.flags import optional, picked, switch

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, JSON, JSON Lines, Parquet or xlsx; may be compressed.")
]

_CONFOUNDER = typer.Option(
    "--confounder",
    metavar="COL",
    help="The column of sources, such as the site. Amounts are cut into ranges. Repeat it to cross several.",
)
Text = Annotated[
    list[str], typer.Option("--text", metavar="COL", help="The column of texts. Repeat it to join several.")
]
Label = Annotated[str, typer.Option("--label", metavar="COL", help="The column of true labels.")]
Confounder = Annotated[list[str], _CONFOUNDER]
OptionalConfounder = Annotated[list[str] | None, _CONFOUNDER]
Group = Annotated[
    str | None,
    typer.Option("--group", metavar="COL", help="A column of ids, such as the patient's, whose rows stay together."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
Seeds = Annotated[list[int] | None, typer.Option(min=0, metavar="N", help="Instead of the profile's. May be repeated.")]
Benchmarks = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Just this benchmark of the profile. May be repeated.")
]

VALUES = {  # the arguments of the same name in ``load_examples``
    "positive_label": optional(
        list[str],
        "VALUE",
        "The label that is 1, against the rest. Repeat it for several, or cut numbers with '>=7'. "
        "Default: of two labels the second in sorted order, unless it negates the first; more stay apart.",
    ),
    "positive_confounder": optional(list[str], "VALUE", "The same for the confounder."),
    "drop_missing": switch("--drop-missing", "Leave out, and count, rows that lack a value."),
}
LAYOUT = {  # the fields of ``Layout``
    "encoding": optional(str, "NAME", "Such as cp1250. Default: found."),
    "delimiter": optional(str, "CHAR", "Such as ';' or tab. Default: found."),
    "sheet": optional(str, "NAME", "The workbook's sheet, or the table's key in JSON. Default: found."),
    "header_row": optional(
        int, "N", "The row of column names, from 1. With 0 there is none, and the columns are 1, 2, ... Default: found."
    ),
    "quote": optional(str, "CHAR", """What encloses fields, such as "'", or none. Default: '"'."""),
    "verbatim": switch(
        "--verbatim", "In CSV and TSV, neither add nor remove the apostrophe before a formula-like text."
    ),
}


def reading(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of ``load_examples`` that are among these flags."""
    from unconfound.data.tables import Layout

    columns = ("text", "label", "confounder", "group")
    return picked(flags, [*columns, *VALUES]) | {"layout": Layout(**picked(flags, LAYOUT))}
