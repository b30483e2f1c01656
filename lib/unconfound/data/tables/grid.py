"""Rows of cells as a table, without its titles and blank rows. Serves CSV, spreadsheets and JSON arrays alike."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa

from unconfound.data.tables import limits
from unconfound.data.tables.header import SAMPLE_ROWS, Row, commonest, find_header, is_blank, looks_like_data
from unconfound.data.tables.table import Table, counted, tell
from unconfound.errors import InputError

NO_HEADER = "If the table has no header, give --header-row 0, and its columns are named 1, 2 and so on."


def text_column(cells: Sequence[str]) -> Any:
    return pd.arrays.ArrowExtensionArray(pa.array(cells, pa.large_string()))


def declares_separator(row: Row) -> bool:
    return bool(row) and re.fullmatch("sep=.?", str(row[0]), re.DOTALL) is not None


def name_columns(
    name: str, sample: list[Row], wanted: Sequence[str], header_row: int | None
) -> tuple[list[str], int, tuple[str, ...]]:
    """The column names, the number of rows above the first record, and advice in case a name is not found."""
    if header_row == 0:
        above = int(declares_separator(sample[0]))
        lengths = [len(row) for row in sample[above:] if not is_blank(row)]
        return [str(i + 1) for i in range(max([commonest(lengths), *lengths[:1]]))], above, ()
    if header_row is not None and (not 1 <= header_row <= len(sample) or is_blank(sample[header_row - 1])):
        raise InputError(
            f"row {header_row} holds no column names. Give --header-row the header's row, from 1, or 0 for none."
        )
    top = find_header(sample, wanted) if header_row is None else header_row - 1
    if titles := sum(not is_blank(row) and not declares_separator(row) for row in sample[:top]):
        tell(f"{name}: left out {counted(titles, 'row')} above the header, taken to be row {top + 1} (--header-row).")
    if doubtful := header_row is None and looks_like_data(sample[top], sample[top + 1 :]):
        tell(f"{name}: row {top + 1} was taken for the header, but looks like data. {NO_HEADER}")
    advice = (NO_HEADER,) if doubtful or any(each.strip().isdigit() for each in wanted) else ()
    return [str(cell) for cell in sample[top]], top + 1, advice


def grid_table(
    name: str,
    rows: Callable[[], Iterator[Row]],
    to_column: Callable[[Sequence[Any]], Any],
    wanted: Sequence[str],
    header_row: int | None,
    typed: bool,
    long_row_cure: str = "Give --header-row.",
) -> Table:
    """The table in ``rows()``, which starts at the top of the file each time it is called."""
    sample = list(islice(rows(), max(SAMPLE_ROWS, header_row or 0)))
    if all(map(is_blank, sample)):
        raise InputError("it is empty, or begins with a long blank. Export the table again.")
    header, above, advice = name_columns(name, sample, wanted, header_row)
    width = len(header)
    limits.check_columns(width)
    norm = "the first rows have" if header_row == 0 else f"the header (row {above}) has"

    def read(positions: Sequence[int], size: int) -> Iterator[pd.DataFrame]:
        def frame() -> pd.DataFrame:
            columns = {i: to_column([row[position] for row in kept]) for i, position in enumerate(positions)}
            return pd.DataFrame(columns).set_axis(pd.Index(numbers, name="row"))

        kept: list[Row] = []
        numbers: list[int] = []
        blank, short, first_short = 0, 0, 0
        for number, row in enumerate(islice(rows(), above, None), start=above + 1):
            if is_blank(row) and not (width == 1 and row == [""]):  # that is how a lone empty text is saved
                blank += 1
                continue
            if len(row) > width and not is_blank(row[width:]):
                raise InputError(f"row {number:,} has {len(row)} fields, but {norm} {width}. {long_row_cure}")
            if len(row) < width:
                short, first_short = short + 1, first_short or number
                row = row + [""] * (width - len(row))
            kept.append(row)
            numbers.append(number)
            if len(kept) == size:
                yield frame()
                kept, numbers = [], []
        if kept:
            yield frame()
        if blank:
            tell(f"{name}: left out {counted(blank, 'blank row')}.")
        if short:
            tell(f"{name}: filled {counted(short, 'short row')} with empty cells; the first is row {first_short:,}.")

    return Table(header, read, typed, advice)
