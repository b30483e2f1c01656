"""What the cures on frozen features share: a logistic head, and rows in which the four cells are equal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from unconfound.data.binary import require_same_length
from unconfound.data.cells import cell_counts, cell_of, require_all_cells
from unconfound.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Head:
    """P(Y=1 | h) = Σ_k shares[k] σ(weight·h + offsets[k]). A plain logistic head has one offset."""

    weight: Floats  # [width]
    offsets: Floats
    shares: Floats

    def score(self, features: ArrayLike) -> Floats:
        """The log-odds of label 1. It needs no confounder."""
        logits = (np.asarray(features, dtype=np.float64) @ self.weight)[:, None] + self.offsets
        yes, no = (logsumexp(log_expit(sign * logits), axis=1, b=self.shares) for sign in (1, -1))
        return yes - no


def linear_head(weight: Floats, offset: float) -> Head:
    return Head(weight, np.array([offset]), np.ones(1))


def checked(features: ArrayLike, labels: ArrayLike, confounder: ArrayLike) -> tuple[Floats, Integers, Integers]:
    h = np.asarray(features, dtype=np.float64)
    if h.ndim != 2 or not np.isfinite(h).all():
        raise InputError("The features are not a matrix of finite numbers. Give one row of numbers for each text.")
    require_same_length(features=h, labels=labels, confounder=confounder)
    if not (np.isin(labels, (0, 1)).all() and np.isin(confounder, (0, 1)).all()):
        raise InputError("Some label or confounder is neither 0 nor 1. Code both as 0 and 1.")
    require_all_cells(cell_counts(labels, confounder))
    return h, np.asarray(labels, dtype=np.int64), np.asarray(confounder, dtype=np.int64)


def cell_members(labels: ArrayLike, confounder: ArrayLike) -> list[Integers]:
    cells = cell_of(labels, confounder)
    return [np.flatnonzero(cells == cell) for cell in range(4)]


def logistic(
    features: Floats, labels: Integers, c: float, sparse: bool = False, unscaled: Floats | None = None
) -> tuple[Floats, float]:
    """Weights and intercept of a regression on standardised features, in the units of the features as given.

    ``c`` is the inverse strength of the penalty, L1 if ``sparse`` and else L2. The ``unscaled`` columns join as they
    are, and their weights come last.
    """
    if not 0 < c < np.inf:
        raise InputError(f"C = {c!r} is impossible: it is the inverse of a penalty. Give a number above 0, such as 1.")
    options: dict[str, Any] = {}
    if sparse:  # scikit-learn 1.8 replaced ``penalty`` by ``l1_ratio``, which earlier versions ignore here
        by_name = getattr(LogisticRegression(), "penalty", None) == "l2"
        options = {"solver": "liblinear", "random_state": 0, **({"penalty": "l1"} if by_name else {"l1_ratio": 1})}
    scaler, width = StandardScaler().fit(features), features.shape[1]
    columns = np.hstack([scaler.transform(features), *([] if unscaled is None else [unscaled])])
    model = LogisticRegression(C=c, max_iter=2000, **options).fit(columns, labels)
    weight = model.coef_[0].copy()
    weight[:width] /= scaler.scale_
    return weight, float(model.intercept_[0] - weight[:width] @ scaler.mean_)
