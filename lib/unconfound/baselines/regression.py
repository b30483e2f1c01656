"""Logistic regression with a fixed offset on each row's logits, which scikit-learn's does not take."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.sparse import issparse
from scipy.special import log_softmax

from unconfound.baselines.heads import Features, Floats, Head, linear_head
from unconfound.evaluation.logits import as_logits


def fit_regression(
    features: Features,
    labels: ArrayLike,
    classes: int,
    c: float,
    weights: ArrayLike | None = None,
    offsets: NDArray[np.floating] | None = None,
    start: Head | None = None,
) -> Head:
    """Minimise c Σ w ℓ + |weight|² / 2, where the row weights w have a mean of 1. ``offsets`` are [rows, classes].

    Without offsets this is scikit-learn's ``LogisticRegression``, which is the reference.
    """
    features = features if issparse(features) else np.asarray(features, dtype=np.float64)
    y, (rows, width) = np.asarray(labels), features.shape
    w = np.full(rows, 1 / rows) if weights is None else np.asarray(weights) / np.sum(weights)
    shape, truth = (width + 1,) if classes == 2 else (width + 1, classes), np.eye(classes)[y]

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        weight, bias = np.split(flat.reshape(shape), [width])
        logits = as_logits(features @ weight.astype(features.dtype) + bias)  # or scipy would copy the features
        log_p = log_softmax(logits if offsets is None else logits + offsets, axis=1)
        errors = w[:, None] * (np.exp(log_p) - truth)
        errors = errors[:, 1] if classes == 2 else errors
        gradient = np.concatenate([features.T @ errors.astype(features.dtype) + weight / (c * rows), [errors.sum(0)]])
        return -w @ log_p[np.arange(rows), y] + np.sum(weight**2) / (2 * c * rows), gradient.ravel()

    first = np.zeros(shape) if start is None else np.concatenate([start.weight, start.offsets])
    found = minimize(loss_and_gradient, first.ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-7, "gtol": 0})
    return linear_head(found.x.reshape(shape)[:width], found.x.reshape(shape)[width])
