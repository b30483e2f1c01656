"""Which of a table's top rows holds the column names, and whether any does."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from unconfound.data.tables.table import fold
from unconfound.data.tables.values import NUMBER

MANY_ROWS = 20  # enough to have seen the values of a column of labels
SAMPLE_ROWS = 100  # the header is looked for among these
Row = list[Any]


def is_blank(row: Row) -> bool:
    for cell in row:  # noqa: SIM110 (a generator is several times slower, and this runs on every row)
        if not isinstance(cell, str) or cell.strip():
            return False
    return True


def commonest(counts: Iterable[int]) -> int:
    """The most frequent count; the larger of two that tie."""
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)


def names_found(row: Row, wanted: Sequence[str]) -> int:
    cells = {fold(cell) for cell in row if len(str(cell)) < 1000}
    return sum(fold(name) in cells for name in wanted)


def find_header(sample: list[Row], wanted: Sequence[str]) -> int:
    """The position of the first row that is no title, unless another holds the ``wanted`` names and it does not."""
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in sample]
    width = commonest(count for count in filled if count)
    length = commonest(len(row) for row, count in zip(sample, filled, strict=True) if count)
    first_full = next((i for i, count in enumerate(filled) if count >= width), 0)

    def is_title(i: int) -> bool:
        if filled[i] and filled[i] == width - 1 and not str(sample[i][0]).strip():
            return False  # a header over an unnamed index
        narrow = 2 * filled[i] <= width or (filled[i] <= 2 and len(sample[i]) < length)
        return narrow or 0 in filled[i:first_full]

    header = next((i for i in range(first_full) if not is_title(i)), first_full)
    if not sample or names_found(sample[header], wanted) == len(wanted):
        return header
    candidates = sample if len(wanted) > 1 else sample[:header]  # one name alone may well be some row's value
    return next((i for i, row in enumerate(candidates) if names_found(row, wanted) == len(wanted)), header)


def as_number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(NUMBER, text) else None


def likeness(cell: str, column: list[str]) -> int:
    """1 if ``cell`` looks like one more value of ``column``, -1 if it is plainly a name, and 0 if nothing shows."""
    if not cell or not column:
        return 0
    if cell in column:
        return 1
    numbers = [number for number in map(as_number, column) if number is not None]
    if len(numbers) < len(column):
        return -1 if len(column) >= MANY_ROWS and min(Counter(column).values()) > 1 else 0
    if (number := as_number(cell)) is None:
        return -1
    margin = max(numbers) - min(numbers) + 1
    return int(not number.is_integer() or min(numbers) - margin <= number <= max(numbers) + margin)  # not a year


def looks_like_data(first: Row, below: list[Row]) -> bool:
    """Whether the row taken for the header resembles the rows below it in more columns than it stands apart in."""
    names, *rows = ([fold(str(cell)[:1000]) for cell in row] for row in [first, *below])
    if any([as_number(name) for name in names] == list(range(i, i + len(names))) for i in (0, 1)) and len(names) > 2:
        return False  # columns that a program numbered
    rows = [row for row in rows if row != names]  # joined files repeat their header
    return sum(likeness(name, [row[i] for row in rows if any(row[i : i + 1])]) for i, name in enumerate(names)) > 0
