"""From a file's bytes to text. charset-normalizer names the encoding."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from unconfound.data.tables import limits
from unconfound.data.tables.source import BLOCK_BYTES, blocks, open_bytes
from unconfound.data.tables.table import tell
from unconfound.errors import InputError

CANDIDATES = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]  # unlisted, cp1250 passes for cp1252
MESS_ALLOWED = 3.0  # rows of emoji and symbols far exceed the library's default, which is meant for prose
LINE_BEYOND_ASCII = re.compile(rb"[\0-\x7f]*+[\x80-\xff][^\r\n]*+[\r\n]")


def telling_bytes(path: Path) -> bytes:
    """A file may not fit in memory, so the library sees whole characters up to the first line that is not ASCII."""
    stream, block = blocks(path), b""
    for block in stream:
        if not block.isascii():
            block += next(stream, b"")
            break
    if line := LINE_BEYOND_ASCII.match(block):
        unit = 4 if b"\0\0\0" in block else 2 if b"\0" in block else 1  # UTF-32 and UTF-16 take several bytes
        return block[: line.end() + -line.end() % unit]
    return block if len(block) < BLOCK_BYTES else block[: codecs.utf_8_decode(block, "ignore")[1]]


def choose_encoding(path: Path, given: str | None) -> str:
    if given is None:
        found = from_bytes(
            telling_bytes(path), cp_isolation=CANDIDATES, threshold=MESS_ALLOWED, preemptive_behaviour=False
        )
        if not found:
            raise InputError("it is not text, Parquet or xlsx. Save the table as CSV, or give its --encoding.")
        given = max(found, key=lambda each: (each.bom, each.encoding == "utf_8", each.encoding == "cp1252")).encoding
        if given == "cp1252":
            tell(f"{path.name} is not UTF-8, so it was read as Windows-1252. If letters look wrong, give --encoding.")
    try:
        "".encode(given)
    except LookupError:
        raise InputError(f"{given!r} is not a text encoding. Give one such as utf-8 or cp1250.") from None
    name = codecs.lookup(given).name
    return "utf-8-sig" if name == "utf-8" else name


def check_text(path: Path, encoding: str) -> None:
    """Refuse, before any work is done, a line that is not in ``encoding`` or is too long to hold."""
    decoder, line, unbroken = codecs.getincrementaldecoder(encoding)(), 1, 0
    try:
        for block in blocks(path):
            text = decoder.decode(block)
            line += text.count("\n")
            unbroken = 0 if any(mark in text for mark in "\n\r}") else unbroken + len(text)
            if unbroken > limits.ROW_CHARACTERS:
                raise limits.long_row(f"line {line:,}")
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        line += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
        name = encoding.removesuffix("-sig").upper()
        raise InputError(f"line {line:,} is not {name} text. Save it as UTF-8, or give its --encoding.") from None


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding=encoding, newline="") as text:
        yield text
