"""Where a loader's upstream files come from: the user's copy if there is one, else a download."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from unconfound.data.corpora.download import Download, HubTable, fetch_file, fetch_table
from unconfound.data.corpora.files import reading, table_chunks
from unconfound.errors import InputError

SEARCH_DEPTH = 3  # folders below the user's path


@dataclass
class Source:
    local: Path | None
    layout: str
    downloads: Path
    seen: dict[str, str] = field(default_factory=dict)  # each file read, with its hash

    def matches(self, *patterns: str) -> list[Path]:
        """The shallowest local files that match a pattern. All are in one folder, so two copies are never mixed."""
        assert self.local is not None
        if self.local.is_file():
            return [self.local] if any(self.local.match(pattern) for pattern in patterns) else []
        for depth in range(SEARCH_DEPTH + 1):
            found = [path for each in patterns for path in sorted(self.local.glob("*/" * depth + each))]
            found = [path for path in found if path.is_file()]
            if len({path.parent for path in found}) > 1:
                raise InputError(f"{self.local} holds {patterns[0]} in several folders. Give the one to use.")
            if found:
                return found
        return []

    def missing(self, expected: str, place: Path | None = None) -> InputError:
        return InputError(f"Expected {expected} in {place or self.local}, but it is not there. Give {self.layout}.")

    def record(self, path: Path) -> Path:
        with reading(path), path.open("rb") as file:
            self.seen[path.name] = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
        return path

    def file(self, *patterns: str, download: Download | None = None) -> Path:
        """One upstream file, under the first of its names that exists."""
        if self.local is None and download is not None:
            return self.record(fetch_file(download, self.downloads))
        if not (found := self.matches(*patterns)):
            raise self.missing(" or ".join(patterns))
        return self.record(found[0])

    def table(self, hub: HubTable, columns: Sequence[str], *patterns: str) -> Iterator[tuple[str, pd.DataFrame]]:
        """Chunks, each with its origin: of the Hub's table, of the one file given, or of all that match a pattern."""
        if self.local is None:
            self.seen[hub.repository] = f"revision:{hub.revision}"
            yield from ((hub.repository, chunk) for chunk in fetch_table(hub, columns, self.downloads))
            return
        paths = [self.local] if self.local.is_file() else next(filter(None, map(self.matches, patterns)), [])
        if not paths:
            raise self.missing(" or ".join(patterns))
        for path in paths:
            yield from ((str(path), chunk) for chunk in table_chunks(self.record(path), columns))
