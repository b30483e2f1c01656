"""Intervals and tests over a few seeds."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import scipy  # its statistics load when first used, which spares `audit` their time
from numpy.typing import ArrayLike, NDArray

from unconfound.errors import InputError

DECIMALS = 10  # beyond these, a difference is floating-point noise


@dataclass(frozen=True)
class Interval:
    """An estimate and its bounds. Those are NaN for a single seed, which says nothing of its own spread."""

    value: float
    low: float
    high: float


def _sample(values: ArrayLike, least: int) -> NDArray[np.float64]:
    sample = np.round(np.asarray(values, dtype=float), DECIMALS)
    if sample.ndim != 1 or len(sample) < least or not np.isfinite(sample).all():
        raise InputError(f"This needs {least} or more finite numbers, and got {sample.tolist()}. Give one per seed.")
    return sample


def student_interval(values: ArrayLike, level: float = 0.95) -> Interval:
    """The mean, with its two-sided Student interval. Equal values give a single point."""
    if not 0 < level < 1:
        raise InputError(f"The level {level} is not between 0 and 1. Write 0.95 for 95%.")
    sample = _sample(values, 1)
    mean, n = round(float(sample.mean()), DECIMALS) + 0.0, len(sample)  # adding 0 drops the sign of −0
    if n == 1:
        return Interval(mean, np.nan, np.nan)
    half = float(scipy.stats.t.ppf((1 + level) / 2, n - 1) * sample.std(ddof=1) / np.sqrt(n)) if np.ptp(sample) else 0.0
    return Interval(mean, mean - half, mean + half)


def welch_p(first: ArrayLike, second: ArrayLike) -> float:
    """Two-sided, for independent samples. Where nothing varies, it is 1 for equal means and 0 for unequal ones."""
    a, b = _sample(first, 2), _sample(second, 2)
    if not np.ptp(a) and not np.ptp(b):
        return float(a[0] == b[0])
    summaries = [number for sample in (a, b) for number in (sample.mean(), sample.std(ddof=1), len(sample))]
    return float(scipy.stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue)


def paired_p(first: ArrayLike, second: ArrayLike) -> float:
    """Two-sided, for samples in the same order of seeds. A constant difference gives 1 if it is zero, else 0."""
    a, b = _sample(first, 2), _sample(second, 2)
    if len(a) != len(b):
        raise InputError(f"{len(a)} values cannot be paired with {len(b)}. Give the same seeds on both sides.")
    d = _sample(a - b, 2)
    return float(scipy.stats.ttest_1samp(d, 0).pvalue) if np.ptp(d) else float(d[0] == 0)


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's step-down correction for one family of tests, in the order given."""
    p = _sample(p_values, 0)
    order, corrected = np.argsort(p), np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected


def pairwise_tests(scores: pd.DataFrame) -> pd.DataFrame:
    """Both tests for each pair of columns, on the rows (seeds) that both have. A pair with under 2 is left out.

    The pairs are one family for ``welch_holm``, and one for ``paired_holm``.
    """
    found = []
    for first, second in combinations(scores.columns, 2):
        if len(both := scores[[first, second]].dropna()) > 1:
            a, b = both[first], both[second]
            found.append([first, second, len(both), (a - b).mean(), welch_p(a, b), paired_p(a, b)])
    tests = pd.DataFrame(found, columns=["first", "second", "seeds", "difference", "welch", "paired"])
    return tests.assign(welch_holm=holm(tests["welch"]), paired_holm=holm(tests["paired"]))
