"""A table that is already in memory, whichever library holds it, as a pandas DataFrame."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from unconfound.errors import InputError, first_line


def is_frame(table: object) -> bool:
    return isinstance(table, pd.DataFrame | Mapping) or any(
        hasattr(type(table), method) for method in ("__arrow_c_stream__", "to_pandas")
    )


def from_arrow(table: Any) -> pd.DataFrame:
    """An Arrow table or batch in the types that the other readers give: no dictionaries, and no views of strings."""

    def plain(column: Any) -> Any:
        if pa.types.is_dictionary(column.type):
            column = pa.array(column.to_pylist(), column.type.value_type)
        return column.cast(pa.large_string()) if column.type == pa.string_view() else column

    columns = {i: pd.arrays.ArrowExtensionArray(plain(column)) for i, column in enumerate(table.columns)}
    return pd.DataFrame(columns).set_axis(table.column_names, axis=1)


def as_frame(table: Any) -> pd.DataFrame:
    """A pandas, polars, Arrow or ``datasets`` table, a dict of columns, or a list of dicts."""
    frame, cause = table, ""
    try:
        if isinstance(table, pd.DataFrame | pd.Series):
            pass
        elif hasattr(type(table), "__arrow_c_stream__"):
            frame = from_arrow(pa.table(table))
        elif hasattr(type(table), "to_pandas"):
            frame = table.to_pandas()
        elif isinstance(table, Mapping) and not any(hasattr(each, "column_names") for each in table.values()):
            frame = pd.DataFrame(dict(table))
        elif isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
            frame = pd.DataFrame(list(table))
    except (TypeError, ValueError, pa.ArrowException) as error:
        cause = f" ({first_line(error)})"
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"This {type(table).__name__} cannot be read as a table{cause}. Give a pandas, polars, Arrow or datasets "
            "table, or a dict of columns. Collect a lazy frame first, and pick one split of a data set."
        )
    return frame
