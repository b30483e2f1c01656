"""The two forms of a model's output.

*Logits* are [rows, classes]. The kernels and the metrics take *scores*: with two classes one margin a row, the second
logit minus the first, and with more classes the logits themselves.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating]


def as_logits(scores: ArrayLike) -> Floats:
    values = np.asarray(scores)
    return np.stack([np.zeros_like(values), values], axis=1) if values.ndim == 1 else values


def as_scores(logits: ArrayLike) -> Floats:
    values = np.asarray(logits)
    return values[:, 1] - values[:, 0] if values.shape[1:] == (2,) else values


def predicted_classes(scores: ArrayLike) -> NDArray[np.int64]:
    return as_logits(scores).argmax(axis=1)


def logistic_loss(
    margins: ArrayLike, targets: ArrayLike, weights: ArrayLike | None = None, offsets: ArrayLike | None = None
) -> float:
    """Cross-entropy of the classes ``targets``, from margins or logits, with any ``offsets`` added to the logits."""
    scores, y = np.asarray(margins), np.asarray(targets, dtype=np.int64)
    scores = scores if offsets is None else as_scores(as_logits(scores) + np.asarray(offsets))
    with np.errstate(invalid="ignore"):  # the training loop reports a NaN
        if scores.ndim == 1:
            losses = np.logaddexp(0, (1.0 - 2 * y) * scores)
        else:
            losses = np.logaddexp.reduce(scores, axis=1, dtype=np.float64) - scores[np.arange(len(y)), y]
        return float(np.average(losses, weights=None if weights is None else np.asarray(weights, dtype=float)))
