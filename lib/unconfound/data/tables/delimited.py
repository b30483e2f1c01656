"""CSV, TSV and their relatives. Every cell is read as text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from unconfound.data.tables import limits
from unconfound.data.tables.formulas import GUARD, is_guarded, unguard, would_run
from unconfound.data.tables.grid import grid_table, text_column
from unconfound.data.tables.header import Row, commonest, find_header, is_blank, names_found
from unconfound.data.tables.quoting import (
    NO_QUOTE,
    OTHER_QUOTES,
    USUAL_QUOTE,
    Dialect,
    UnquotedLines,
    apostrophes_enclose,
    quote_character,
    read_records,
)
from unconfound.data.tables.source import open_text
from unconfound.data.tables.table import Layout, Table, counted, tell
from unconfound.errors import InputError

SAMPLE_CHARACTERS = 2**20


def find_delimiter(start: str, usual: str, quotes: Sequence[str], wanted: Sequence[str], has_header: bool) -> str:
    """The separator that reveals the wanted names, or else gives the most rows one length. Ties go to ``usual``.

    Without a header, decimal commas can be as regular as the separator, so a tie goes to the rarer mark.
    """
    if declared := re.match(r"sep=([^\r\n\"])[\r\n]", start):
        return declared[1]

    def merit(dialect: Dialect) -> tuple[int, float, int]:
        rows = [row for row in dialect.sample(start) if not is_blank(row)] or [[]]
        length = commonest(map(len, rows))
        header = rows[find_header(rows, wanted)]
        agreeing = sum(len(row) == length for row in rows) / len(rows) if length > 1 and len(header) > 1 else 0
        rarity = ",|;\t".index(dialect.delimiter) if agreeing and not has_header else 0
        return names_found(header, wanted), agreeing, rarity

    candidates = [Dialect(each, quotes[0], True) for each in dict.fromkeys(usual + ",\t;|") if each != quotes[0]]
    candidates += [Dialect("\t", quote, True) for quote in quotes[1:]]  # one stray mark can hide every tab
    return max(candidates, key=merit).delimiter


def find_dialect(start: str, usual: str, wanted: Sequence[str], layout: Layout) -> tuple[Dialect, int | None]:
    """How the fields are set apart, and the header's line, from 0, if there is a header."""
    quote = quote_character(layout.quote)
    quotes = [quote, NO_QUOTE] if layout.quote is None else [quote]
    delimiter = "\t" if layout.delimiter in ("tab", r"\t") else layout.delimiter
    delimiter = delimiter or find_delimiter(start, usual, quotes, wanted, layout.header_row != 0)
    if len(delimiter) != 1 or delimiter in f'"\r\n {quote}':
        raise InputError(f"{delimiter!r} cannot separate fields. Give one character such as ';', or 'tab'.")
    if layout.header_row is None:
        top = find_header(Dialect(delimiter, quote, True).sample(start), wanted)
    else:
        top = max(layout.header_row - 1, 0)
    header = "".join(io.StringIO(start, newline="").readlines()[top : top + 1])
    spaced = 0 < header.count(delimiter) == header.count(f"{delimiter} ")
    return Dialect(delimiter, quote, spaced), None if layout.header_row == 0 else top


def is_as_we_write(start: str, dialect: Dialect) -> bool:
    """Only then is an apostrophe before a formula a guard, and not the text's own first character."""
    if dialect not in (Dialect(","), Dialect("\t")) or not re.match(r"[^\n]*\r\n", start):
        return False
    return not any(
        would_run(cell) for row in dialect.sample(start)[: -1 if start[-1] != "\n" else None] for cell in row
    )


def without_guards(name: str, table: Table) -> Table:
    def read(positions: Sequence[int], size: int) -> Iterator[pd.DataFrame]:
        guards = 0
        for chunk in table.read(positions, size):
            for key, column in chunk.items():
                if pc.any(pc.starts_with(pa.array(column), GUARD)).as_py():
                    cells = column.tolist()
                    guards += sum(map(is_guarded, cells))
                    chunk[key] = text_column(list(map(unguard, cells)))
            yield chunk
        if guards:
            tell(
                f"{name}: took off the apostrophe that kept {counted(guards, 'text')} from running as a formula. "
                "Give --verbatim to keep it."
            )

    return replace(table, header=list(map(unguard, table.header)), read=read)


def open_delimited(path: Path, encoding: str, usual: str, wanted: Sequence[str], layout: Layout) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.FIELD_CHARACTERS))
    with open_text(path, encoding) as text:
        start = text.read(SAMPLE_CHARACTERS)
    dialect, top = find_dialect(start, usual, wanted, layout)
    unquoted, advice = UnquotedLines(start, dialect.delimiter, top), []
    in_doubt = layout.quote is None
    if in_doubt and apostrophes_enclose(dialect.sample(start)):
        advice.append("""Apostrophes seem to enclose the fields. If they do, give --quote "'".""")
        tell(f"{path.name}: {advice[-1]}")
    if in_doubt and unquoted.suit(path, encoding, dialect):
        tell(
            f"{path.name}: each line is a full row, so quotation marks were read as part of the texts. "
            """If they enclose texts, give --quote '"'."""
        )
        dialect = replace(dialect, quote=NO_QUOTE)

    def rows() -> Iterator[Row]:
        nonlocal in_doubt
        for row, lines, number in read_records(path, encoding, dialect):
            if in_doubt and len(lines) > 1 and unquoted.were_merged(row, lines):
                in_doubt = False
                tell(
                    f"{path.name}: quotation marks join lines {number:,} to {number + len(lines) - 1:,} into one row, "
                    "though they look like several. If the marks belong to the texts, give --quote none."
                )
            yield row

    cure = "Put quotes round texts that hold the separator, or give --delimiter or --header-row."
    cure += f" {OTHER_QUOTES}" if dialect.quote == USUAL_QUOTE else " Or give another --quote."
    table = grid_table(path.name, rows, text_column, wanted, layout.header_row, typed=False, long_row_cure=cure)
    table = replace(table, advice=(*table.advice, *advice))
    return table if layout.verbatim or not is_as_we_write(start, dialect) else without_guards(path.name, table)
