"""A file's bytes, uncompressed."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from unconfound.data.tables import limits
from unconfound.errors import InputError

BLOCK_BYTES = 2**20
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")


def suffixes(path: Path) -> tuple[str, str]:
    """The format's suffix and the compression's, in lower case. Either may be empty."""
    last = path.suffix.lower()
    return (Path(path.stem).suffix.lower(), last) if last in COMPRESSIONS else (last, "")


def zip_member(path: Path) -> str | None:
    """The one file in a zip archive, or None for a workbook, which is a zip archive too."""
    with zipfile.ZipFile(path) as archive:
        if "[Content_Types].xml" in archive.namelist():
            return None
        files = [each for each in archive.infolist() if not each.is_dir() and Path(each.filename).name[0] != "."]
    if len(files) != 1:
        raise InputError(f"it is an archive of {len(files)} files. Unpack it and give one table, as CSV or xlsx.")
    if files[0].flag_bits & 1:
        raise InputError("it is protected by a password. Unpack it first.")
    limits.check_bytes(files[0].file_size, limits.FILE_BYTES)
    return files[0].filename


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The uncompressed bytes. The compression is known by the file's first bytes, whatever its name."""
    with path.open("rb") as raw:
        start = raw.read(10)
        raw.seek(0)
        stream: Any = raw
        if start.startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=raw)
        elif re.match(rb"BZh\d1AY&SY", start):
            stream = bz2.BZ2File(raw)
        elif start.startswith(b"\xfd7zXZ"):
            stream = lzma.LZMAFile(raw)  # noqa: SIM115 (closed below)
        elif start.startswith(b"\x28\xb5\x2f\xfd"):
            stream = pa.CompressedInputStream(raw, "zstd")
        elif start.startswith(b"PK\x03\x04") and (member := zip_member(path)):
            stream = zipfile.ZipFile(raw).open(member)  # noqa: SIM115 (closed below)
        with stream:
            yield stream


def blocks(path: Path) -> Iterator[bytes]:
    size = 0
    with open_bytes(path) as stream:
        while block := stream.read(BLOCK_BYTES):
            size += len(block)
            limits.check_bytes(size, limits.FILE_BYTES)
            yield block
