"""A command's result on standard output, whatever the terminal's encoding."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import Any

# What a terminal would obey and not show: control characters but the tab and the line break, and changes of direction.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """``text`` with its control characters spelt out."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def shell_command(words: Iterable[object]) -> str:
    """A line that a POSIX shell splits into these words. One that cannot be shown is spelt as ``$'...'``."""

    def quoted(word: str) -> str:
        if word.isprintable():
            return shlex.quote(word)
        plain = set(range(32, 127)) - set(b"'\\")
        return "$'" + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in os.fsencode(word)) + "'"

    return " ".join(quoted(str(word)) for word in words)


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=1, allow_nan=False))


def print_lines(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable("\n".join(lines)).encode(encoding, "backslashreplace").decode(encoding))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A small table: the first column to the left, the others to the right."""
    rows = [[re.sub("[\t\n]", " ", printable(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        ("  " + "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])).rstrip() for row in rows
    ]
