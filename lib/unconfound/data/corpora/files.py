"""Reading upstream files in chunks. No error raised here quotes a file's contents, which may be a clinical note."""

import gzip
import json
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from unconfound.errors import InputError, UnconfoundError

CHUNK_ROWS = 50_000
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, EOFError, OSError)
_CURE = "Replace it with an unaltered copy of the release; a download is fetched again on the next run."


@contextmanager
def reading(path: object, cure: str = _CURE) -> Iterator[None]:
    """Turn a failure to parse ``path`` into one line. A parser's own message may quote the file, so it is dropped."""
    try:
        yield
    except UnconfoundError:
        raise
    except (*_DAMAGE, zlib.error, tarfile.TarError, zipfile.BadZipFile, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the file and its permissions.") from None
        raise InputError(f"{path} is damaged or in another layout ({type(error).__name__}). {cure}") from None


def _match_columns(found: Sequence[str], columns: Sequence[str], path: object) -> dict[str, str]:
    """The file's spelling of each column, to ours. Some releases differ only in case."""
    spelling = {name.lower(): name for name in found}
    if missing := [name for name in columns if name.lower() not in spelling]:
        raise InputError(f"{path} has no column {', '.join(missing)}. {_CURE}")
    return {spelling[name.lower()]: name for name in columns}


def table_chunks(path: Path | zipfile.Path, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
    """``columns`` of a Parquet or a CSV file, perhaps gzipped. CSV cells are strings, and an empty one is ""."""
    with reading(path), path.open("rb") as file:
        if path.name.endswith(".parquet"):
            parquet = pq.ParquetFile(file)
            names = _match_columns(parquet.schema_arrow.names, columns, path)
            for batch in parquet.iter_batches(CHUNK_ROWS, columns=list(names)):
                yield batch.to_pandas(ignore_metadata=True).rename(columns=names)
            return
        options: dict[str, Any] = {"compression": "gzip" if path.name.endswith(".gz") else None, "index_col": False}
        names = _match_columns(list(pd.read_csv(file, nrows=0, **options).columns), columns, path)
        file.seek(0)
        options |= {"usecols": list(names), "dtype": str, "na_filter": False, "chunksize": CHUNK_ROWS}
        with pd.read_csv(file, **options) as chunks:
            for chunk in chunks:
                yield chunk.rename(columns=names)


def whole_table(path: Path | zipfile.Path, columns: Sequence[str]) -> pd.DataFrame:
    chunks = list(table_chunks(path, columns))
    return pd.concat(chunks, ignore_index=True) if chunks else pd.DataFrame(columns=list(columns))


def json_lines(path: Path) -> Iterator[Any]:
    """Each line's object, from a file that may be gzipped."""
    with reading(path), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
        for line in lines:
            if line.strip():
                yield json.loads(line)


def coded(values: pd.Series, codes: Mapping[Any, int | None], origin: object) -> pd.Series:
    """``values`` through ``codes``, where None marks a row to drop. Any other value is an error, never a silent 0."""
    if strangers := int((~values.isin(list(codes))).sum()):
        known = ", ".join(dict.fromkeys(map(str, codes)))
        raise InputError(f"{origin}: {values.name} must be one of {known}, but {strangers} rows are not. {_CURE}")
    return values.map(codes).astype("float64")


def zero_or_one(values: pd.Series, origin: object) -> pd.Series:
    return coded(values, {0: 0, 1: 1, "0": 0, "1": 1}, origin)


def numbers(values: pd.Series, origin: object) -> pd.Series:
    """Floats, with NaN for an empty cell."""
    with reading(f"Column {values.name} of {origin}"):
        return pd.to_numeric(values.mask(values == "")).astype("float64")


def times(values: pd.Series, origin: object) -> pd.Series:
    """Timestamps, with NaT for an empty cell."""
    with reading(f"Column {values.name} of {origin}"):
        return pd.to_datetime(values.mask(values == ""), format="ISO8601")
