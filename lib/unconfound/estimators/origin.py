"""Which table a saved model or comparison came from, so that it is not replaced by one from another table."""

import heapq
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unconfound.data.tables import Examples
from unconfound.errors import InputError
from unconfound.estimators.folders import MANIFEST, check_destination, read_manifest

SKETCHED_ROWS = 64


class Origin:
    """``notes`` are saved: the names of the ``text`` columns, and a ``sketch``, which is a few rows' checksums.

    A table is the same while it has most of the sketched rows, so it may grow, move or be corrected.
    """

    def __init__(self, examples: Examples, text: Sequence[str]) -> None:
        labels = [examples.label_values[code] for code in examples.labels]
        rows = zip(examples.texts, labels, strict=True)
        self.checksums = {zlib.crc32(f"{label} {text}".encode(errors="replace")) for text, label in rows}
        self.notes: dict[str, Any] = {"text": list(text), "sketch": heapq.nsmallest(SKETCHED_ROWS, self.checksums)}

    def check_destination(self, path: str | Path, kind: str, overwrite: bool) -> None:
        if (check_destination(path, kind) / MANIFEST).exists() and not overwrite:
            earlier = read_manifest(Path(path).expanduser()).get("table", {}).get("sketch", [])
            if 2 * len(self.checksums.intersection(earlier)) <= len(earlier):
                whose = "other texts or labels" if earlier else "a table that it does not name"
                raise InputError(f"{path} holds a {kind} of {whose}. Give a new folder, or --overwrite to replace it.")
