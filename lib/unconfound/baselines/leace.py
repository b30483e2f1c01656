"""Least-squares concept erasure (Belrose et al. 2023): remove Z from the features, then fit a head on what is left."""

import numpy as np
import torch
from concept_erasure import LeaceEraser
from numpy.typing import ArrayLike

from unconfound.baselines.heads import Floats, Head, cell_members, checked, linear_head, logistic

DEAD = 1e-6  # a feature with under this share of the widest one's spread; all-MiniLM-L6-v2 has three


def fit_eraser(
    features: ArrayLike, labels: ArrayLike, confounder: ArrayLike, balance: bool = True
) -> tuple[Floats, Floats]:
    """``matrix`` and ``shift`` such that ``h @ matrix + shift`` has the same mean for every value of Z.

    With ``balance``, each cell's rows are repeated up to the size of the largest. Without it the means also
    differ by the label, which is then erased too.
    """
    h, y, z = checked(features, labels, confounder)
    if balance:
        members = cell_members(y, z)
        rows = np.concatenate([np.resize(cell, max(map(len, members))) for cell in members])
        h, z = h[rows], z[rows]
    # The limit on the trace serves features that go back into a network, and these do not.
    concept = z if z.max() == 1 else np.eye(z.max() + 1)[z]
    eraser = LeaceEraser.fit(torch.tensor(h), torch.tensor(concept), constrain_cov_trace=False)
    matrix = (torch.eye(h.shape[1], dtype=torch.float64) - eraser.proj_left @ eraser.proj_right).T.numpy()
    return matrix, h.mean(axis=0) - h.mean(axis=0) @ matrix


def fit_leace(
    features: ArrayLike, labels: ArrayLike, confounder: ArrayLike, c: float = 1.0, balance: bool = True
) -> Head:
    """The eraser, then an L2 regression on all the rows as they come. Both are affine, so they fold into one head."""
    h, y, z = checked(features, labels, confounder)
    # Erasing writes Z into every feature as rounding error, and standardising would magnify that in a dead one.
    live = h.std(axis=0) >= DEAD * h.std(axis=0).max()
    matrix, shift = fit_eraser(h[:, live], y, z, balance)
    weight, offset = logistic(h[:, live] @ matrix + shift, y, c)
    folded = np.zeros((len(live), *weight.shape[1:]))
    folded[live] = matrix @ weight
    return linear_head(folded, offset + shift @ weight)
