"""Just train twice (Liu et al. 2021): train again, with the rows that the plain model gets wrong counted more."""

import numpy as np
from numpy.typing import NDArray

from unconfound.learners.base import Learner
from unconfound.learners.task import Task
from unconfound.methods.base import Candidates
from unconfound.methods.strays import without_strays
from unconfound.objectives import Upweighted


def errors(learner: Learner, task: Task) -> NDArray[np.bool_]:
    return learner.fit(task).logits(task.train.texts).argmax(axis=1) != task.train.labels


def fit(learner: Learner, task: Task, weight: float = 6.0) -> Candidates:
    wrong = errors(learner, task)
    model = learner.fit(
        without_strays(task).validated_evenly(), Upweighted(task.train.labels, wrong, weight, task.seed)
    )
    return Candidates(lambda _: model, details={"upweighted_rows": float(wrong.sum())})
