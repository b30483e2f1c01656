"""What the project knows about a corpus."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd

from unconfound.data.corpora.source import Source


@dataclass(frozen=True)
class Statistics:
    rows: int
    p_label: float | None  # None with more than two classes, and likewise for the sources
    p_confounder: float | None = None


@dataclass(frozen=True)
class Corpus:
    name: str
    read: Callable[[Source], Iterable[pd.DataFrame]]  # yields chunks with the prepared columns
    layout: str  # what ``--from`` must point at, to finish "PATH is ..."
    paper: Statistics | None = None  # HyPA's Table 3
    release_rows: int | None = None  # for a corpus outside Table 3
    max_rows: int | None = None  # a larger release is thinned at random, so that it fits in memory
    sample_cell_rows: int | None = None  # rows per cell of ``<name>_sample``, if the corpus has one
    credentialed: bool = False  # never downloaded, and stored for its owner's eyes only
    classes: tuple[str, ...] = ("0", "1")  # what each label stands for; needed if there are more than two
    sources: tuple[str, ...] = ("0", "1")  # the same for the confounder

    @property
    def codes(self) -> dict[str, int]:
        """How many values each coded column may take."""
        return {"label": len(self.classes), "confounder": len(self.sources)}

    @property
    def expected_rows(self) -> int | None:
        return self.paper.rows if self.paper else self.release_rows
