"""JSON and JSON Lines, read one record at a time. Cells keep their JSON types."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from unconfound.data.tables import limits
from unconfound.data.tables.decoding import open_text
from unconfound.data.tables.table import Table, counted, tell
from unconfound.errors import InputError

BLOCK_CHARACTERS = 2**20
BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
HALF_CHARACTER = re.compile("[\ud800-\udfff]")
Record = dict[str, Any]


def scan(text: IO[str]) -> Iterator[Record]:
    """The objects in ``text``, whether one follows another or an array holds them. ``json.load`` is the reference."""
    decode = json.JSONDecoder(strict=False).raw_decode
    buffer, at, lines_before, in_array = "", 0, 0, False

    def read_more() -> bool:
        nonlocal buffer, at, lines_before
        if not (more := text.read(max(BLOCK_CHARACTERS, len(buffer) - at))):
            return False
        lines_before += buffer.count("\n", 0, at)
        buffer, at = buffer[at:] + more, 0
        return True

    def line(position: int) -> str:
        number = lines_before + buffer.count("\n", 0, position) + 1
        return f"line {number:,}"

    while True:
        if gap := BETWEEN_RECORDS.match(buffer, at):
            at = gap.end()
        if at == len(buffer):
            if not read_more():
                break
        elif buffer[at] == "{":
            try:
                record, at = decode(buffer, at)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or len(buffer) - error.pos < 20
                if cut_off and len(buffer) - at > limits.ROW_CHARACTERS:
                    raise limits.long_row(f"the object on {line(at)}") from error
                if not (cut_off and read_more()):
                    raise InputError(f"{line(error.pos)} is not JSON ({error.msg}). Fix or remove it.") from error
            else:
                yield record
        elif buffer[at] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
        else:
            raise InputError(f"{line(at)} has {buffer[at : at + 20]!r} where a JSON object should start. Remove it.")
    if in_array:
        raise InputError("it ends before its JSON array is closed. Export the table again.")


def read_records(path: Path, encoding: str) -> Iterator[Record]:
    with open_text(path, encoding) as text:
        yield from scan(text)


def unwrap(document: Record) -> list[Record]:
    """The rows of a document that is one object: a list under some key, or pandas' layouts by column and split."""
    values = list(document.values())
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        return [dict(zip(map(str, names), row, strict=True)) for row in data]
    tables = [each for each in values if isinstance(each, list) and each and all(isinstance(r, dict) for r in each)]
    if len(tables) > 1:
        raise InputError(f"it holds {len(tables)} lists of records. Save the one you need by itself.")
    if tables:
        return tables[0]
    if values and all(isinstance(each, list) for each in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(each, dict) for each in values):
        if all(key.isdigit() for key in document):
            return values
        index = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in document.items()} for key in index]
    return [document]


def to_column(cells: list[Any]) -> tuple[pd.Series, int]:
    """The column, and how many of its texts held half a character, which no tokenizer or UTF-8 file accepts."""
    if isinstance(cells[0], str):
        with suppress(pa.ArrowException, UnicodeError):  # plain texts take far less time and room in Arrow
            return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells, pa.large_string()))), 0
    broken = [i for i, cell in enumerate(cells) if isinstance(cell, str) and HALF_CHARACTER.search(cell)]
    for i in broken:
        cells[i] = HALF_CHARACTER.sub("\ufffd", cells[i])
    return pd.Series(cells, dtype=object), len(broken)


def open_records(path: Path, encoding: str, may_be_wrapped: bool, enough: Sequence[str]) -> Table:
    """The search for column names reads the whole file, unless it meets all those in ``enough``."""
    records: Callable[[], Iterator[Record]] = partial(read_records, path, encoding)
    if may_be_wrapped and len(first := list(islice(records(), 2))) == 1:
        records = unwrap(first[0]).__iter__
    keys: Record = {}
    for record in records():  # the last record may bring a new column
        keys.update(record)
        limits.check_columns(len(keys))
        if enough and all(name in keys for name in enough):
            break
    if not keys:
        raise InputError("it is empty. Export the table again.")
    header = list(keys)

    def read(positions: Sequence[int], size: int) -> Iterator[pd.DataFrame]:
        stream, done, mended = records(), 0, 0
        while batch := list(islice(stream, size)):
            columns = [to_column([record.get(header[position]) for record in batch]) for position in positions]
            mended += sum(count for _, count in columns)
            frame = pd.DataFrame({i: column for i, (column, _) in enumerate(columns)})
            yield frame.set_axis(pd.RangeIndex(done + 1, done + len(batch) + 1, name="row"))
            done += len(batch)
        if mended:
            tell(f"{path.name}: half an emoji or other character became U+FFFD in {counted(mended, 'cell')}.")

    return Table([HALF_CHARACTER.sub("\ufffd", name) for name in header], read)
