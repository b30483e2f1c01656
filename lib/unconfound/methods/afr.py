"""Automatic feature reweighting (Qiu et al. 2023). It is told no source.

The last layer is refitted on held-out rows, with more weight on those that the plain model finds hard. They are mostly
the rows on which a shortcut fails.
"""

from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from unconfound.baselines.regression import fit_regression
from unconfound.evaluation.logits import Floats
from unconfound.learners.base import Learner, Model
from unconfound.learners.composed import NewHead, head_of
from unconfound.learners.task import Rows, Task


def row_weights(logits: Floats, rows: Rows, gamma: float) -> Floats:
    """exp(-γ p), where p is the plain model's probability of the true class. Every class gets the same total."""
    weights = np.exp(-gamma * softmax(logits, axis=1)[np.arange(len(rows)), rows.labels])
    weights = weights if rows.weights is None else weights * rows.weights
    return weights / np.bincount(rows.labels, weights)[rows.labels]


def fit(learner: Learner, task: Task, gamma: float = 4.0, c: float = 1.0) -> Model:
    """The penalty, of inverse strength ``c``, pulls the layer towards the plain model's."""
    plain, held = learner.fit(task), task.validation
    h, logits = plain.features(held.texts), plain.logits(held.texts)
    spread = float(np.mean((h.multiply(h) if hasattr(h, "multiply") else (h - h.mean(axis=0)) ** 2).sum(axis=1)))
    data = h, held.labels, task.classes, c / (spread or 1), row_weights(logits, held, gamma), logits
    stage = learner.stage("head", 2, {"AFR": data}, lambda _: asdict(fit_regression(*data)))
    return NewHead(plain, head_of(stage.arrays()), added=True)
