"""A conditional adversary (after Li et al. 2018). It is told each text's class, and guesses the source from the
features. The encoder is tuned to make it fail.

Its batches have equal cells, so the paper's second adversary, which corrects for the classes' shares, is left out.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unconfound.backend.runtime import Runtime
from unconfound.cft.components import mlp
from unconfound.learners.base import Learner, Model
from unconfound.learners.task import Task
from unconfound.methods.strays import without_strays
from unconfound.objectives import Aligning
from unconfound.training import Rows


class Cdann(Aligning):
    def build(self, width: int) -> nn.Module:
        return mlp(width, width, len(self.members))

    def feature_loss(self, features: Tensor, rows: Rows) -> Tensor:
        """The adversary's cross-entropy among the cells of a row's class. The encoder gets its gradient reversed."""
        cells = torch.arange(len(rows), device=features.device) // (len(rows) // len(self.members))
        logits = self.network(features.detach() - self.strength * (features - features.detach()))
        possible = Runtime(features.device).put(self.same_class)[cells]
        return F.cross_entropy(logits.masked_fill(~possible, -torch.inf), cells)


def fit(learner: Learner, task: Task, strength: float = 1.0) -> Model:
    task = without_strays(task)
    return learner.fit(task.validated_evenly(), Cdann(*task.train.cells, strength, task.seed))
