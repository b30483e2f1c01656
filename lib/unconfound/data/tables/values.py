"""Cells as texts and as numbers."""

import datetime
import json
import math
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unconfound.data.tables.table import counted
from unconfound.errors import InputError, warn

NUMBER = r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?"
PLAIN_NUMBER = r"-?((0|[1-9][0-9]*)([.,][0-9]+)?|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?"  # unlike 007 and +44, no code
GROUPED = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,234 is a thousand in one country and about one in the next
GUARD = "'"  # CSV cannot mark a cell as text, so this guards one that a spreadsheet would run. Reading takes it off
FORMULA = re.compile(rf"(?!\s*{NUMBER}\s*\Z)\s*[-=+@]")
ONLY_SIGNS = re.compile(r"[-+]+")  # common as labels, and there is nothing in them to evaluate


def is_missing(cell: Any) -> bool:
    return cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and math.isnan(cell))


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=as_text).encode(errors="backslashreplace").decode()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)


def would_run(text: str) -> bool:
    return bool(FORMULA.match(text)) and not ONLY_SIGNS.fullmatch(text)


def is_guarded(text: str) -> bool:
    return text.startswith(GUARD) and bool(FORMULA.match(text.lstrip(GUARD)))


def needs_guard(text: str) -> bool:
    """A text that only looks guarded gains an apostrophe too, so that ``unguard`` gives every text back."""
    return would_run(text) or is_guarded(text)


def unguard(text: str) -> str:
    return text[1:] if is_guarded(text) else text


def cells_of(column: pd.Series) -> list[Any]:
    """Python's own values, without turning whole numbers into floats to make room for a missing one."""
    if isinstance(column.dtype, pd.ArrowDtype):
        return pa.array(column).to_pylist()
    return [cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell for cell in column.tolist()]


def holds_arrow_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.ArrowDtype) and column.dtype.pyarrow_dtype in (pa.string(), pa.large_string())


def to_arrow_text(column: pd.Series) -> Any:
    if holds_arrow_text(column):
        return pa.array(column).fill_null("")
    return pa.array(list(map(as_text, cells_of(column))), pa.large_string())


def is_from_file(cells: pd.Series | pd.DataFrame) -> bool:
    return cells.index.name == "row" and cells.index.dtype.kind == "i"


def where(column: pd.Series, position: int) -> str:
    """The row's number in its file, or else its position in the table, from 0."""
    label = column.index[position]
    return f"row {label:,}" if is_from_file(column) else f"position {label}"


def to_texts(column: pd.Series) -> list[str]:
    """Each cell as text, and an empty cell as the empty text."""
    if holds_arrow_text(column):
        return to_arrow_text(column).to_pylist()
    cells = cells_of(column)
    for position, cell in enumerate(cells):
        if isinstance(cell, list | dict):
            raise InputError(
                f"Column {column.name!r} holds a {type(cell).__name__}, not a text, at {where(column, position)}. "
                "Choose a column of plain texts."
            )
    return list(map(as_text, cells))


def matches(texts: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(texts, f"^({pattern})$"))


def parse_numbers(texts: Any) -> tuple[NDArray[np.float64], int | None]:
    """Numbers with either decimal mark, NaN for the rest, and the position of one that could be read two ways."""
    numeric, grouped = matches(texts, NUMBER), matches(texts, GROUPED)
    comma = numeric & matches(texts, ".*,.*")
    commas_are_decimal = (comma & ~grouped).any()
    doubtful = np.flatnonzero(grouped & (~comma if commas_are_decimal else comma))
    pointed = pc.replace_substring(pc.if_else(numeric, texts, "nan"), ",", ".")
    return np.array(pc.cast(pointed, pa.float64())), int(doubtful[0]) if len(doubtful) else None


def to_numbers(column: pd.Series) -> NDArray[np.float64]:
    """Each cell as a number, and NaN where it holds none."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.astype("float64[pyarrow]").to_numpy(dtype=np.float64, na_value=np.nan)
    texts = pc.replace_substring(pc.utf8_trim_whitespace(to_arrow_text(column)), "−", "-")
    numbers, doubtful = parse_numbers(texts)
    if doubtful is not None:
        raise InputError(
            f"Column {column.name!r} has {texts[doubtful].as_py()!r} at {where(column, doubtful)}, where the mark may "
            "separate decimals or thousands. Save the numbers with a decimal point and no thousands separator."
        )
    return numbers


def infer_type(column: pd.Series, typed: bool) -> pd.Series:
    """A column in pandas' usual types. Where the format has no types, plain numbers become numbers."""
    if column.dtype == object:
        cells = column.tolist()
        inexact = any(type(cell) is int and abs(cell) > 2**53 for cell in cells) and len(set(map(type, cells))) > 1
        return column if inexact else pd.Series(cells, name=column.name)
    if typed:
        values = pa.array(column)
        return values.to_pandas(integer_object_nulls=True)
    original = pa.array(column)
    texts = pc.utf8_trim_whitespace(original)
    empty = np.asarray(pc.equal(texts, ""))
    if not empty.all() and (matches(texts, PLAIN_NUMBER) | empty).all():
        if matches(texts, "-?[0-9]{1,18}").all():
            return pc.cast(texts, pa.int64()).to_pandas()
        numbers, doubtful = parse_numbers(texts)
        if doubtful is not None:
            shown = texts[doubtful].as_py()
            warn(f"Column {column.name!r} stays text: in {shown!r}, the mark may separate decimals or thousands.")
        elif not matches(texts, "-?[0-9]{16,}").any() and not np.isinf(numbers).any():  # a float would lose digits
            return pd.Series(numbers)
    return pc.if_else(pc.equal(original, ""), None, original).to_pandas()


def describe_rows(column: pd.Series, rows: NDArray[np.bool_]) -> str:
    """How many ``rows`` are marked, and where the first is and what it holds."""
    first = int(rows.argmax())
    cell = as_text(cells_of(column.iloc[first : first + 1])[0])
    content = f", which reads {cell[:40]!r}" if cell.strip() else ""
    return f"{counted(int(rows.sum()), 'row')}, first at {where(column, first)}{content}"
