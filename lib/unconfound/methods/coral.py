"""Correlation alignment (after Sun and Saenko 2016), inside each class.

The paper matches covariances. A marker of the source mostly shifts the features, so their means are matched too.
"""

import torch
from torch import Tensor

from unconfound.backend.runtime import Runtime
from unconfound.learners.base import Learner, Model
from unconfound.learners.task import Task
from unconfound.methods.strays import without_strays
from unconfound.objectives import Aligning
from unconfound.training import Rows


class Coral(Aligning):
    def feature_loss(self, features: Tensor, rows: Rows) -> Tensor:
        """The mean squared distance of a cell's mean and covariance from their averages over its class's cells."""
        by_cell = features.unflatten(0, (len(self.members), -1))  # [cells, rows, width]
        covariances = torch.stack([cell.T.cov().flatten() for cell in by_cell])
        same = Runtime(features.device).put(self.same_class).float()
        average = same / same.sum(dim=1, keepdim=True)
        mean_gap, covariance_gap = ((each - average @ each).square().mean() for each in (by_cell.mean(1), covariances))
        return self.strength * (mean_gap + covariance_gap)


def fit(learner: Learner, task: Task, strength: float = 10.0) -> Model:
    task = without_strays(task)
    return learner.fit(task.validated_evenly(), Coral(*task.train.cells, strength, task.seed))
