"""What a labelled table can show before any model is trained: its cells, its α and its duplicates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from unconfound.data.binary import require_same_length
from unconfound.data.cells import cell_table, is_two_by_two, measure_alpha, require_all_cells
from unconfound.data.copies import copy_ids, near_copy_ids
from unconfound.data.link import design_effect

ENOUGH_PER_CELL = 200  # a fifth held out then leaves 40 in each cell, the least that λ is chosen on


@dataclass(frozen=True)
class Inspection:
    """Cells are in order of class and then of source. α is NaN unless there are two of each.

    ``duplicates`` counts rows that repeat an earlier text, and ``near_copies`` the others that nearly do. Neither kind
    is distinct.
    """

    cells: tuple[int, ...]
    distinct_cells: tuple[int, ...]
    alpha: float
    alpha_interval: tuple[float, float]
    duplicates: int
    near_copies: int
    conflicting_texts: int  # texts that occur with more than one label

    @property
    def rows(self) -> int:
        return sum(self.cells)

    @property
    def smallest_cell(self) -> int:
        """In distinct texts, of the cells that have rows."""
        return min(distinct for rows, distinct in zip(self.cells, self.distinct_cells, strict=True) if rows)

    @property
    def enough_rows(self) -> bool:
        return self.smallest_cell >= ENOUGH_PER_CELL


def alpha_interval(counts: NDArray[np.int64], inflation: float = 1) -> tuple[float, float]:
    """The 95% interval of α from the four cell counts: Katz's, normal on the logarithm of a ratio of proportions.

    ``inflation`` multiplies the variance, for rows that are not independent.
    """
    require_all_cells(counts)
    positives, totals = counts[2:], counts[:2] + counts[2:]
    rates = positives / totals
    margin = NormalDist().inv_cdf(0.975) * math.sqrt(inflation * (1 / positives - 1 / totals).sum())
    return float(rates[1] / rates[0] * math.exp(-margin)), float(rates[1] / rates[0] * math.exp(margin))


def inspect_examples(
    texts: Sequence[str], labels: ArrayLike, confounder: ArrayLike, groups: NDArray[np.int64] | None = None
) -> Inspection:
    """``labels``, ``confounder`` and ``groups`` are codes 0, 1, ... The groups widen the interval of α."""
    y, z = np.asarray(labels, dtype=np.int64), np.asarray(confounder, dtype=np.int64)
    require_same_length(texts=texts, labels=y, confounder=z, **({} if groups is None else {"groups": groups}))
    counts, ids = cell_table(y, z), copy_ids(texts)
    first, distinct = (~pd.Series(each).duplicated().to_numpy() for each in (ids, near_copy_ids(texts, ids)))
    alpha, interval = math.nan, (math.nan, math.nan)
    if is_two_by_two(y, z):
        alpha, interval = measure_alpha(y, z), alpha_interval(counts.ravel(), design_effect(y, z, groups))
    return Inspection(
        cells=tuple(counts.ravel().tolist()),
        distinct_cells=tuple(cell_table(y[distinct], z[distinct], (len(counts), counts.shape[1])).ravel().tolist()),
        alpha=alpha,
        alpha_interval=interval,
        duplicates=int((~first).sum()),
        near_copies=int((first & ~distinct).sum()),
        conflicting_texts=len(np.unique(ids[y != y[first][ids]])),
    )
