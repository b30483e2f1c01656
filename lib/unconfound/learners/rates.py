"""What one row costs a learner."""

import time
from collections.abc import Callable
from typing import NamedTuple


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
