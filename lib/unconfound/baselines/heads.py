"""What the cures on frozen features share: a logistic head, and checks of its rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse as sp
from scipy.special import log_expit, log_softmax, logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

from unconfound.data import cells
from unconfound.data.binary import require_same_length
from unconfound.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Features = Any  # [rows, width]: an array, or for words a sparse matrix
# Standardising would magnify the rarest words most. So sparse rows of length 1 are all stretched alike instead, to
# about the length that a few hundred standardised features have.
SPARSE_LENGTH = 20.0


@dataclass(frozen=True, eq=False)
class Head:
    """P(Y | h) = Σ_k shares[k] σ(weight·h + offsets[k]). A plain logistic head has one offset.

    With more than two classes σ is the softmax, and ``weight`` and ``offsets`` have a last axis of classes.
    """

    weight: Floats  # [width]
    offsets: Floats
    shares: Floats

    def score(self, features: Features) -> Floats:
        """The log-odds of label 1, or with more classes their log-probabilities. It needs no confounder."""
        h = features if sp.issparse(features) else np.asarray(features, dtype=np.float64)
        logits = (h @ self.weight)[:, None] + self.offsets
        if self.weight.ndim == 2:
            return logsumexp(log_softmax(logits, axis=2), axis=1, b=self.shares[:, None])
        yes, no = (logsumexp(log_expit(sign * logits), axis=1, b=self.shares) for sign in (1, -1))
        return yes - no


def linear_head(weight: Floats, offset: float | Floats) -> Head:
    return Head(weight, np.array([offset]), np.ones(1))


def spread_of(features: Features) -> float:
    """The rows' mean square distance from their mean, or 1 if they are all alike."""
    if not sp.issparse(features):
        return float(np.var(features, axis=0, dtype=np.float64).sum()) or 1.0
    square = float(np.mean(features.power(2).sum(axis=1)))
    spread = square - float(np.square(features.mean(axis=0)).sum())
    return spread if spread > 1e-3 * square else 1.0  # less is rounding error, which may be below 0


def checked(features: Features, labels: ArrayLike, confounder: ArrayLike) -> tuple[Features, Integers, Integers]:
    h = features if sp.issparse(features) else np.asarray(features, dtype=np.float64)
    if h.ndim != 2 or not np.isfinite(h.data if sp.issparse(h) else h).all():
        raise InputError("The features are not a matrix of finite numbers. Give one row of numbers for each text.")
    require_same_length(features=range(h.shape[0]), labels=labels, confounder=confounder)
    y, (names, z) = np.asarray(labels), np.unique(confounder, return_inverse=True)  # a source may have no row here
    if not np.isin(y, range(max(2, len(np.unique(y))))).all() or names.dtype.kind not in "biuf" or (names % 1).any():
        raise InputError("Some label or confounder is neither 0 nor 1, nor the next code. Code both as 0, 1, ...")
    cells.require_usable_cells(y, z)
    return h, y.astype(np.int64), z


def cell_members(labels: ArrayLike, confounder: ArrayLike) -> list[Integers]:
    return cells.cell_members(cells.cell_numbers(labels, confounder))


def logistic(
    features: Features, labels: Integers, c: float, sparse: bool = False, unscaled: Floats | None = None
) -> tuple[Floats, Any]:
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
    width, extra = features.shape[1], [] if unscaled is None else [unscaled]
    if sp.issparse(features):
        mean, scale = np.zeros(width), np.full(width, 1 / SPARSE_LENGTH)
        columns = sp.hstack([features * SPARSE_LENGTH, *map(sp.csr_matrix, extra)], format="csr")
    else:
        scaler = StandardScaler().fit(features)
        mean, scale, columns = scaler.mean_, scaler.scale_, np.hstack([scaler.transform(features), *extra])
    model = LogisticRegression(C=c, max_iter=2000, **options)
    one_each = sparse and labels.max() > 1  # liblinear takes two classes
    with warnings.catch_warnings():  # scikit-learn 1.10 warns of two options at every fit, which a user cannot change
        warnings.filterwarnings("ignore", "('C'|The solver 'liblinear') was deprecated", FutureWarning)
        fits = OneVsRestClassifier(model).fit(columns, labels).estimators_ if one_each else [model.fit(columns, labels)]
    weight, offset = np.vstack([fit.coef_ for fit in fits]), np.hstack([fit.intercept_ for fit in fits])
    weight = weight.astype(np.float64)
    weight[:, :width] /= scale
    offset = offset - weight[:, :width] @ mean
    return (weight[0], float(offset[0])) if len(weight) == 1 else (weight.T, offset)
