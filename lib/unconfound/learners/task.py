"""What a method is given to learn from. It holds no test rows."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.data.cells import cell_table, even_weights
from unconfound.errors import InputError

Texts = tuple[str, ...]
Codes = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Rows:
    """Classes and sources are coded 0, 1, ...

    A validation loss weighs the rows by ``weights``, and adds ``offsets``, [rows, classes], to their logits.
    """

    texts: Texts
    labels: Codes
    sources: Codes | None = None
    groups: Codes | None = None  # rows of one group, such as a patient's, are not independent
    weights: NDArray[np.float64] | None = None
    offsets: NDArray[np.floating] | None = None

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """From the columns ``text``, ``label`` and ``confounder``."""
        return cls(tuple(table["text"]), table["label"].to_numpy(copy=True), table["confounder"].to_numpy(copy=True))

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, places: Codes | slice) -> Self:
        columns: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        texts = self.texts[places] if isinstance(places, slice) else tuple(self.texts[i] for i in places)
        return replace(self, texts=texts, **{name: each[places] for name, each in columns.items() if each is not None})

    @property
    def cells(self) -> tuple[Codes, Codes]:
        """The classes and the sources."""
        if self.sources is None:
            raise InputError("This needs each text's source. Give the confounder, or choose a method that needs none.")
        return self.labels, self.sources

    def evenly(self) -> Self:
        """Weighted so that the source says nothing of the class."""
        return replace(self, weights=even_weights(*self.cells))

    def equal_cells(self, most: int) -> Self:
        """The first rows of each cell, equally many, and at most ``most`` in all."""
        counts = cell_table(*self.cells)
        each = min(counts[counts > 0].min(), max(1, most // np.count_nonzero(counts)))
        return self[np.flatnonzero(pd.Series(self.labels).groupby(list(self.cells)).cumcount() < each)]


@dataclass(frozen=True, eq=False)
class Task:
    """``validation`` stands for the training mix, and a learner chooses its checkpoint on it.

    A cure that knows the source makes its choices on ``choice``. Those are the same rows, unless a benchmark keeps
    ``known``, a set with more rows in the rare cells. ``alpha`` is the training α, with two classes and two sources.
    """

    train: Rows
    validation: Rows
    seed: int = 0
    classes: int = 2
    alpha: float | None = None
    known: Rows | None = None
    penalty: float | None = None  # a regression's, if it has been chosen already

    @property
    def choice(self) -> Rows:
        return self.validation if self.known is None else self.known

    @property
    def two_by_two(self) -> bool:
        return self.alpha is not None

    def validated_evenly(self) -> Self:
        """For a cure: its checkpoint is the best one when the source says nothing of the class."""
        return replace(self, validation=self.choice.evenly())

    def about_source(self, swapped: bool = False) -> Self:
        """The task of telling two sources apart. ``swapped`` exchanges their codes."""
        train, validation = (replace(rows, labels=rows.cells[1] ^ swapped) for rows in (self.train, self.validation))
        return replace(self, train=train, validation=validation)

    def hiding_sources(self, validation_too: bool) -> Self:
        task = replace(self, train=replace(self.train, sources=None))
        return replace(task, validation=replace(self.validation, sources=None), known=None) if validation_too else task
