"""The prompt learner's language model and read-out, with no prompt and every weight tuned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from unconfound.baselines.full_model import FullModel, Weights, add
from unconfound.evaluation.logits import Floats, as_logits
from unconfound.learners.base import Model, Saved, history_arrays
from unconfound.learners.store import Arrays, Stage
from unconfound.learners.task import Task, Texts
from unconfound.objectives import Objective

if TYPE_CHECKING:
    from unconfound.learners.prompt import Prompt

DEFAULT_RATE = 5e-5
_PREFIX = "vector."
Terms = Sequence[tuple[Stage, float]]


class AllWeights:
    """A task vector is as large as the model, so it is passed around as its stage and read only when needed."""

    def __init__(self, learner: "Prompt") -> None:
        self.learner = learner

    @cached_property
    def model(self) -> FullModel:
        return FullModel(self.learner.backbone)

    def weights(self, terms: Terms) -> Weights:
        """θ0 + Σ λ τ."""
        weights = self.model.pretrained
        for stage, strength in terms:
            arrays = stage.arrays()
            weights = add(weights, {name: torch.from_numpy(arrays[_PREFIX + name]) for name in weights}, strength)
        return weights

    def vector(self, task: Task, objective: Objective | None = None, anchor: Stage | None = None) -> Stage:
        """A task vector from θ0; with an ``anchor``, from θ0 + anchor in the linearised model."""
        learner, settings, held = self.learner, self.learner.settings, task.validation
        training = settings.full or settings.task.model_copy(update={"learning_rate": DEFAULT_RATE})
        rows, goal = learner.tokens(task.train.texts), objective or Objective(task.train.labels)
        held_out = learner.tokens(held.texts), held.labels

        def compute(_: Path | None) -> Arrays:
            at = self.weights([(anchor, 1.0)]) if anchor else None
            vector, history = self.model.tune(rows, goal, *held_out, training.schedule(), task.seed, held.weights, at)
            if not anchor:
                learner.report("The tuned model", history, held, training.learning_rate)
            return {_PREFIX + name: value.cpu().numpy() for name, value in vector.items()} | history_arrays(history)

        inputs = {"data": [rows, held_out, held.weights], "objective": goal.identity(), "schedule": training}
        place = {"label_ids": learner.label_ids, "seed": task.seed, "anchor": anchor and anchor.key}
        return learner.stage("weight-vector", 1, inputs | place, compute)

    def fit(self, task: Task, objective: Objective | None = None) -> "WeightsModel":
        return WeightsModel(self, [(self.vector(task, objective), 1.0)])

    def restore(self, weights: Weights) -> "WeightsModel":
        return WeightsModel(self, [], {name: self.learner.runtime.put(weights[name]) for name in self.model.pretrained})


@dataclass(frozen=True, eq=False)
class WeightsModel(Model):
    """θ0 + Σ λ τ over ``terms``, unless that ``total`` is at hand."""

    owner: AllWeights
    terms: Terms
    total: Weights | None = None

    def _weights(self) -> Weights:
        return self.total or self.owner.weights([term for term in self.terms if term[1]])

    def logits(self, texts: Texts) -> Floats:
        learner, rows = self.owner.learner, self.owner.learner.tokens(texts)
        if self.total:
            return as_logits(self.owner.model.score(self.total, rows))
        inputs = {"terms": [(stage.key, strength) for stage, strength in self.terms if strength], "rows": rows}
        stage = learner.stage("scores", 1, inputs, lambda _: {"margins": self.owner.model.score(self._weights(), rows)})
        return as_logits(stage.arrays()["margins"])

    @property
    def parameters(self) -> int:
        def count(_: Path | None) -> Arrays:
            return {"count": np.array([sum(value.numel() for value in self.owner.model.pretrained.values())])}

        return int(self.owner.learner.stage("parameters", 1, {}, count).arrays()["count"][0])

    def save(self, folder: Path) -> Saved:
        about = {"kind": "weights", "base_weight_sum": self.owner.learner.weight_sum()}
        return about, {name: value.cpu().numpy() for name, value in self._weights().items()}

    def settled(self) -> Model:
        return replace(self, terms=[], total=self._weights())
