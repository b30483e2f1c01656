"""Automatic feature reweighting (Qiu et al. 2023). It is told no source.

The last layer is refitted on held-out rows, with more weight on those that the plain model finds hard. They are mostly
the rows on which a shortcut fails.
"""

from dataclasses import asdict

import numpy as np
from scipy.special import softmax

from unconfound.baselines.heads import Head
from unconfound.baselines.regression import fit_regression
from unconfound.evaluation.logits import Floats, as_logits, as_scores
from unconfound.learners.base import Learner
from unconfound.learners.composed import NewHead, head_of
from unconfound.learners.task import Codes, Rows, Task
from unconfound.methods.base import Candidates

FOLDS = 5


def row_weights(logits: Floats, rows: Rows, gamma: float) -> Floats:
    """exp(-γ p), where p is the plain model's probability of the true class. Every class gets the same total."""
    weights = np.exp(-gamma * softmax(logits, axis=1)[np.arange(len(rows)), rows.labels])
    weights = weights if rows.weights is None else weights * rows.weights
    return weights / np.bincount(rows.labels, weights)[rows.labels]


def fit(learner: Learner, task: Task, gamma: float = 4.0, c: float = 1.0) -> Candidates:
    """The penalty, of inverse strength ``c``, pulls the layer towards the plain model's."""
    plain, held = learner.fit(task), task.validation
    h, logits = plain.features(held.texts), plain.logits(held.texts)
    spread = float(np.mean((h.multiply(h) if hasattr(h, "multiply") else (h - h.mean(axis=0)) ** 2).sum(axis=1)))

    def correction(rows: Codes) -> Head:
        weights = row_weights(logits[rows], held[rows], gamma)
        data = h[rows], held.labels[rows], task.classes, c / (spread or 1), weights, logits[rows]
        return head_of(learner.stage("head", 2, {"AFR": data}, lambda _: asdict(fit_regression(*data))).arrays())

    def judged(_: float) -> Floats:
        """Each row's scores after a correction that was fitted on the other folds."""
        found, by_class = logits.astype(np.float64), np.argsort(held.labels, kind="stable")
        for fold in (by_class[first::FOLDS] for first in range(min(FOLDS, len(held)))):
            found[fold] += as_logits(correction(np.setdiff1d(by_class, fold)).score(h[fold]))
        return as_scores(found)

    model = NewHead(plain, correction(np.arange(len(held))), added=True)
    return Candidates(lambda _: model, judged=judged)
