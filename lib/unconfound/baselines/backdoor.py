"""Back-door adjustment (Landeiro and Culotta 2016): fit p(y | h, z), and predict Σ_z p(y | h, z) P(z)."""

import numpy as np
from numpy.typing import ArrayLike

from unconfound.baselines.heads import Head, checked, logistic
from unconfound.errors import InputError


def fit_backdoor(
    features: ArrayLike, labels: ArrayLike, confounder: ArrayLike, c: float = 1.0, scale: float = 10.0
) -> Head:
    """Z joins the features as one-hot columns times ``scale``.

    An effect then costs ``scale``² times less penalty there, so Z's own columns take it from the features that
    merely betray Z.
    """
    h, y, z = checked(features, labels, confounder)
    if not 0 <= scale < np.inf:
        raise InputError(f"A scale of {scale!r} is impossible. Give 0 or more, such as 10.")
    one_hot = np.eye(sources := z.max() + 1)[z]
    weight, offset = logistic(h, y, c, unscaled=scale * one_hot)
    return Head(weight[:-sources], offset + scale * weight[-sources:], one_hot.mean(axis=0))
