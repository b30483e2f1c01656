"""Whether a quotation mark encloses a field, or belongs to a text.

In a file that quotes nothing, one stray mark opens a field and the next closes it, which merges the rows between.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from unconfound.data.tables import limits
from unconfound.data.tables.header import SAMPLE_ROWS, Row, as_number, commonest, is_blank
from unconfound.data.tables.source import open_text
from unconfound.errors import InputError

USUAL_QUOTE, NO_QUOTE = '"', ""
OTHER_QUOTES = """If apostrophes enclose the texts, give --quote "'"; if nothing does, --quote none."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = USUAL_QUOTE
    spaced: bool = False  # a space follows each separator

    def parse(self, lines: Iterable[str], strict: bool = False) -> Iterator[Row]:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    def sample(self, start: str) -> list[Row]:
        return list(islice(self.parse(io.StringIO(start, newline="")), SAMPLE_ROWS))


def quote_character(given: str | None) -> str:
    if given is None:
        return USUAL_QUOTE
    if given.lower() in ("none", NO_QUOTE):
        return NO_QUOTE
    if len(given) != 1 or given.isspace():
        raise InputError(f"""{given!r} cannot enclose fields. Give --quote one character such as "'", or none.""")
    return given


def read_records(path: Path, encoding: str, dialect: Dialect) -> Iterator[tuple[Row, list[str], int]]:
    """Each row, the lines that it was read from, and the number of the first of them."""
    lines: list[str] = []
    number = 1

    def noting(text: Iterable[str]) -> Iterator[str]:
        for line in text:
            lines.append(line)
            yield line

    with open_text(path, encoding) as text:
        try:
            for row in dialect.parse(noting(text), strict=True):
                yield row, lines, number
                number, lines = number + len(lines), []
        except csv.Error as error:
            if "field limit" in str(error):
                raise limits.long_field(f"line {number:,}") from error
            cure = OTHER_QUOTES if dialect.quote == USUAL_QUOTE else "Or give another --quote."
            raise InputError(
                f"line {number:,} opens a quote that is not closed at the end of its field. "
                f"Put quotes round the whole text and double those inside it ({dialect.quote * 2}). {cure}"
            ) from error


class UnquotedLines:
    """The file as it reads if no mark encloses anything. ``top`` is the header's line, from 0, or None."""

    def __init__(self, start: str, delimiter: str, top: int | None) -> None:
        self.delimiter, self.body = delimiter, 0 if top is None else top + 1
        rows = [self.split(line) for line in islice(io.StringIO(start, newline=""), self.body + SAMPLE_ROWS)]
        header = [] if top is None else rows[top:][:1]
        self.sample = [row for row in rows[self.body :] if not is_blank(row)]
        self.most = commonest(map(len, header or self.sample))
        self.least = self.most - any(is_blank(row[-1:]) for row in header)  # a separator may trail the header alone

    def split(self, line: str) -> Row:
        return line.rstrip("\r\n").split(self.delimiter)

    def is_full(self, row: Row) -> bool:
        return len(row) >= self.least and is_blank(row[self.most :])

    def were_merged(self, row: Row, lines: Sequence[str]) -> bool:
        """Whether most of the ``lines`` that gave one ``row`` look like rows themselves."""
        rows = [each for each in map(self.split, lines) if len(each) > 1]
        if self.most < 2 or len(rows) < 2 or 2 * len(rows) <= sum(bool(line.strip()) for line in lines):
            return False
        if "".join(lines).rstrip("\r\n") == self.delimiter.join('"' + cell.replace('"', '""') + '"' for cell in row):
            return False  # stray marks do not enclose every field
        if self.delimiter != "\t":  # prose has commas, so their number alone shows little
            rows = [each for each in rows if self.is_full(each)]
        if len(rows) < 2:
            return False
        known = Counter(mark for each in {*map(tuple, rows), *map(tuple, self.sample)} for mark in traits(each))
        alike = sum(
            any(known[mark] > 1 for mark in traits(each)) or (self.delimiter == "\t" and self.is_full(each))
            for each in rows
        )
        return 2 * alike > sum(bool(line.strip()) for line in lines)

    def suit(self, path: Path, encoding: str, quoted: Dialect) -> bool:
        """Whether every line with a mark is a full row, while ``quoted`` merges rows or, among tabs, fails."""
        with open_text(path, encoding) as text:
            full = (self.is_full(self.split(line)) for line in islice(text, self.body, None) if USUAL_QUOTE in line)
            if not (next(full, False) and all(full)):
                return False
        with suppress(InputError):
            records = read_records(path, encoding, quoted)
            return any(len(lines) > 1 and self.were_merged(row, lines) for row, lines, _ in records)
        return self.delimiter == "\t"


def traits(row: Sequence[str]) -> list[tuple[int, str | None]]:
    """What a row may share with others: in each column its value, or None for any number."""
    cells = [(i, cell.strip()) for i, cell in enumerate(row) if cell.strip() and USUAL_QUOTE not in cell]
    return [(i, cell if as_number(cell) is None else None) for i, cell in cells]


def apostrophes_enclose(sample: Sequence[Row]) -> bool:
    """Whether most rows have a field that an apostrophe opens, and one that it closes."""
    rows = [[cell.strip() for cell in row] for row in sample if not is_blank(row)]
    enclosed = sum(any(c[:1] == "'" for c in row) and any(c[1:].endswith("'") for c in row) for row in rows)
    return enclosed > 1 and 2 * enclosed > len(rows)
