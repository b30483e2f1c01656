"""Deep feature reweighting (Kirichenko et al. 2023): refit the last layer on group-balanced held-out rows."""

import numpy as np
from numpy.typing import ArrayLike

from unconfound.backend.seeds import random_stream
from unconfound.baselines.heads import Floats, Head, cell_members, checked, linear_head, logistic
from unconfound.errors import InputError

C_GRID = (1.0, 0.7, 0.3, 0.1, 0.07, 0.03, 0.01)


def fit_dfr(
    features: ArrayLike, labels: ArrayLike, confounder: ArrayLike, c: float = 1.0, refits: int = 20, seed: int = 0
) -> Head:
    """The mean of ``refits`` L1 regressions, each on as many rows of every cell as the smallest has."""
    h, y, z = checked(features, labels, confounder)
    if refits < 1:
        raise InputError(f"refits = {refits} fits nothing. Give 1 or more, such as 20.")
    members, rng = cell_members(y, z), random_stream(seed, "DFR subsets")
    each = min(map(len, members))
    fits = []
    for _ in range(1 if len(members) * each == len(y) else refits):  # equal cells allow only one subset
        rows = np.concatenate([rng.choice(cell, each, replace=False) for cell in members])
        fits.append(logistic(h[rows], y[rows], c, sparse=True))
    weights, offsets = zip(*fits, strict=True)
    return linear_head(np.mean(weights, axis=0), np.mean(offsets, axis=0))


def cross_fitted_scores(
    features: ArrayLike, labels: ArrayLike, confounder: ArrayLike, c: float, refits: int = 5, seed: int = 0
) -> Floats:
    """Each row's scores under DFR fitted on the other half of the rows, so that ``c`` can be judged on them."""
    h, y, z = checked(features, labels, confounder)
    members, rng = cell_members(y, z), random_stream(seed, "DFR halves")
    if min(map(len, members)) < 2:
        raise InputError("DFR chooses C on half of its rows, and a cell has only one. Give more validation rows.")
    first, scores = np.zeros(len(y), dtype=bool), np.empty(len(y) if y.max() == 1 else (len(y), y.max() + 1))
    first[np.concatenate([rng.permutation(cell)[::2] for cell in members])] = True
    for half in (first, ~first):
        scores[~half] = fit_dfr(h[half], y[half], z[half], c, refits, seed).score(h[~half])
    return scores
