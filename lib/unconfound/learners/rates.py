"""What one row costs a learner."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class Rates(NamedTuple):
    """In any one unit: in a training step, to be scored, and to have its own gradient taken."""

    step: float
    score: float
    gradient: float = 0.0


def seconds_per_row(work: Callable[[int], object], rows: int) -> float:
    """``work(n)`` handles the first n rows."""
    work(min(2, rows))  # a first call pays for setting up
    start = time.perf_counter()
    work(rows)
    return (time.perf_counter() - start) / rows


def typical_lengths(lengths: Sequence[int], rows: int) -> list[int]:
    """For a batch of at most so many ``rows`` that has the mean of all these lengths, and much of their spread."""
    return [round(part.mean()) for part in np.array_split(np.sort(lengths), min(rows, len(lengths)))]


def without_outlier(texts: Sequence[str]) -> list[str]:
    """A sample, with its longest text cut to the length of the next. One text cannot say how common its like are."""
    most = sorted(map(len, texts))[-2:][0]
    return [text[:most] for text in texts]
