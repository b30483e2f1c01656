"""The shift curve, AUPRC as a function of the test α, and its summaries (HyPA, Eq. 8-11)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from unconfound.data.binary import as_vector, require_same_length, to_binary, to_scores
from unconfound.data.cells import cell_counts, cell_of, cell_shares, check_alpha, measure_alpha, require_all_cells
from unconfound.errors import InputError, unknown

ALPHA_GRID = np.logspace(-1, 1, 21)
CURVE_PREFIX = "auprc_at_"  # in recorded results, followed by the test α
METRICS = ("in_distribution", "ood", "slope", "ausc", "adjusted_integral")


@dataclass(frozen=True, eq=False)
class ShiftReport:
    """``curve`` has the columns ``alpha`` and ``auprc``; ``slope`` is the absolute slope on log10 α."""

    curve: pd.DataFrame
    alpha_train: float
    in_distribution: float
    ood: float
    slope: float
    ausc: float
    adjusted_integral: float

    @property
    def minimum(self) -> float:
        """The lowest point of the curve. Unlike ``ood``, reversing the shortcut does not raise it."""
        return float(self.curve["auprc"].min())

    def metrics(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in METRICS}

    def __repr__(self) -> str:
        return f"ShiftReport({', '.join(f'{name}={value:.3f}' for name, value in self.metrics().items())})"


def weighted_auprc(cells: NDArray[np.int64], scores: NDArray[np.float64]) -> Callable[[float], float]:
    """AUPRC as a function of α: average precision, each row weighted by its cell's share over the cell's count.

    The rows are sorted once, whatever the number of α. scikit-learn's ``average_precision_score`` is the reference.
    """
    order = np.argsort(-scores, kind="stable")
    thresholds = np.append(np.diff(scores[order]) != 0, True)  # tied scores share one threshold
    above = np.stack([np.cumsum(cells[order] == cell)[thresholds] for cell in range(4)], axis=1)
    return auprc_of_tails(above / above[-1])


def auprc_of_tails(above: NDArray[np.floating]) -> Callable[[float], float]:
    """AUPRC as a function of α. ``above`` is [falling threshold, cell]: the share of the cell that reaches it."""

    def auprc(alpha: float) -> float:
        shares = cell_shares(alpha)
        hits = above[:, 2:] @ shares[2:]
        return float(np.diff(hits, prepend=0) @ (hits / (above @ shares)) / hits[-1])

    return auprc


def resampled_auprc(
    cells: NDArray[np.int64], scores: NDArray[np.float64], repeats: int, seed: int
) -> Callable[[float], float]:
    """The paper's way: draw the largest test set that has this α, without replacement, and score it."""
    from sklearn.metrics import average_precision_score

    members = [np.flatnonzero(cells == cell) for cell in range(4)]

    def auprc(alpha: float) -> float:
        rng, shares = np.random.default_rng(seed), cell_shares(alpha)
        size = (np.bincount(cells) / shares).min()
        counts = np.maximum(np.round(size * shares).astype(int), 1)
        draws = (
            np.concatenate([rng.choice(rows, n, replace=False) for rows, n in zip(members, counts, strict=True)])
            for _ in range(repeats)
        )
        return float(np.mean([average_precision_score(cells[rows] // 2, scores[rows]) for rows in draws]))

    return auprc


def summarise_curve(auprc: Callable[[float], float], alpha_train: float, alphas: ArrayLike = ALPHA_GRID) -> ShiftReport:
    """Eq. 8-11 for any curve. Integrals are trapezoids over ``alphas``."""
    grid = np.unique([check_alpha(alpha) for alpha in as_vector(alphas, "alphas").tolist()])
    if len(grid) < 2:
        raise InputError("A shift curve needs at least two different α. Give a longer grid.")
    x, curve = np.log10(grid), np.array([auprc(alpha) for alpha in grid])
    in_distribution, width = auprc(alpha_train), x[-1] - x[0]
    return ShiftReport(
        curve=pd.DataFrame({"alpha": grid, "auprc": curve}),
        alpha_train=alpha_train,
        in_distribution=in_distribution,
        ood=auprc(1 / alpha_train),
        slope=float(abs(np.polyfit(x, curve, 1)[0])),
        ausc=float(np.trapezoid(curve, x) / width),
        adjusted_integral=float(np.trapezoid(abs(in_distribution - curve), x) / width + 1 - in_distribution),
    )


def shift_report(
    labels: Any,
    scores: Any,
    confounder: Any,
    alpha_train: float | None = None,
    *,
    alphas: ArrayLike = ALPHA_GRID,
    positive_label: Any = None,
    positive_confounder: Any = None,
    method: Literal["weighted", "resample"] = "weighted",
    repeats: int = 20,
    random_state: int = 0,
) -> ShiftReport:
    """How well ``scores`` rank the labels as the link between label and confounder shifts.

    Labels and confounders may be any two values: in sorted order the second is 1, unless ``positive_label`` or
    ``positive_confounder`` names it. ``alpha_train`` defaults to the α of these rows. ``repeats`` and
    ``random_state`` serve ``method="resample"``.
    """
    y, _ = to_binary(labels, "labels", positive_label)
    z, _ = to_binary(confounder, "confounder", positive_confounder)
    s = to_scores(scores)
    require_same_length(labels=y, scores=s, confounder=z)
    require_all_cells(cell_counts(y, z))
    alpha_train = measure_alpha(y, z) if alpha_train is None else check_alpha(alpha_train)
    if method not in ("weighted", "resample"):
        raise unknown("method", method, ["weighted", "resample"])
    if repeats < 1:
        raise InputError(f"repeats = {repeats} draws no test set. Give 1 or more.")
    cells = cell_of(y, z)
    auprc = weighted_auprc(cells, s) if method == "weighted" else resampled_auprc(cells, s, repeats, random_state)
    return summarise_curve(auprc, alpha_train, alphas)
