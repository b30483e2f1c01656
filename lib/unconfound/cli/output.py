"""A command's result on standard output, whatever the terminal's encoding."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=1, allow_nan=False))


def print_lines(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))


def positive_line(positive: object, other: object) -> str:
    return f"The positive label is {positive!r}, against {other!r}."


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A small table: the first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
