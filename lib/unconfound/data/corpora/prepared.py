"""The prepared format, ``<name>.parquet``: where it is looked for, and how it is checked, read and written."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from unconfound.backend.storage import atomic, cache_dir
from unconfound.data.corpora.files import reading
from unconfound.data.corpora.registry import CORPORA
from unconfound.errors import InputError, warn

COLUMNS = ("text", "label", "confounder", "group")
TWO_EACH = {"label": 2, "confounder": 2}
FORMAT_VERSION = 1
_KEY = b"unconfound"
_CURE = "Fix the file, or remove it and run `unconfound data` with its name."


def cached_path(name: str) -> Path:
    return cache_dir() / "corpora" / f"{name}.parquet"


def find_prepared(name: str) -> Path | None:
    """The table in ``UNCONFOUND_DATA``, else the one in the cache, else None."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]{0,99}", name):
        return None
    places = [cached_path(name)]
    if chosen := os.environ.get("UNCONFOUND_DATA"):
        folder = Path(chosen).expanduser()
        if not os.path.isdir(folder):
            warn(f"UNCONFOUND_DATA is {chosen!r}, which is not a folder. Correct it or unset it.")
        places.insert(0, folder / f"{name}.parquet")
    return next((path for path in places if os.path.isfile(path)), None)


def validated(
    table: pd.DataFrame, origin: object, cure: str = _CURE, sizes: Mapping[str, int] = TWO_EACH
) -> pd.DataFrame:
    """The prepared columns, with 64-bit codes below ``sizes``. Errors count the bad rows and never show them."""

    def fault(problem: str) -> InputError:
        return InputError(f"{origin} {problem}. {cure}")

    if missing := [column for column in COLUMNS[:2] if column not in table]:
        raise fault(f"has no column {' or '.join(missing)}")
    if table.empty:
        raise fault("has no rows")
    table = table[[column for column in COLUMNS if column in table]].reset_index(drop=True)
    if table.columns.duplicated().any():
        raise fault("has two columns of one name")
    if absent := int(table["text"].isna().sum()):
        raise fault(f"has no text in {absent} rows")
    if not pd.api.types.is_string_dtype(table["text"]):
        raise fault("has a text column that does not hold strings")
    codes = [column for column in ("label", "confounder") if column in table]
    for column in codes:
        lower, highest = ", ".join(map(str, range(sizes[column] - 1))), sizes[column] - 1
        if not pd.api.types.is_numeric_dtype(table[column]):
            raise fault(f"has a {column} column that does not hold the numbers {lower} and {highest}")
        if strangers := int((~table[column].astype("float64").isin(range(sizes[column]))).sum()):
            raise fault(f"has a {column} other than {lower} or {highest} in {strangers} rows")
        if table[column].nunique() < 2:
            raise fault(f"has the same {column} in every row")
    return table.astype(dict.fromkeys(codes, "int64"))


def read_prepared(path: Path) -> pd.DataFrame:
    read_record(path)
    with reading(path, _CURE), pq.ParquetFile(path) as parquet:
        table = parquet.read([column for column in COLUMNS if column in parquet.schema_arrow.names])
        # A pandas category is stored as a dictionary.
        plain = [(f.name, f.type.value_type if pa.types.is_dictionary(f.type) else f.type) for f in table.schema]
        sizes = CORPORA[path.stem].codes if path.stem in CORPORA else TWO_EACH
        return validated(table.cast(pa.schema(plain)).to_pandas(ignore_metadata=True), path, sizes=sizes)


def read_record(path: Path) -> dict[str, Any]:
    """How the table was made; empty for one that was made elsewhere."""
    with reading(path, _CURE):
        record = dict(json.loads((pq.read_schema(path).metadata or {}).get(_KEY, "{}")))
        if record.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise InputError(f"{path} was prepared by a newer unconfound. Upgrade, or remove it and prepare it again.")
    return record


def write_prepared(name: str, table: pd.DataFrame, record: dict[str, Any], private: bool = False) -> Path:
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    arrow = arrow.replace_schema_metadata({_KEY: json.dumps({"format_version": FORMAT_VERSION, **record})})
    path = cached_path(name)
    with atomic(path) as scratch:
        scratch.touch(mode=0o600 if private else 0o666)
        with scratch.open("wb") as file:
            pq.write_table(arrow, file, compression="zstd")
    return path
