"""The prompt learner's language model and read-out, with no prompt and every weight tuned.

A task vector is as large as the model, so it is passed around as its stage and read only when needed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from unconfound.baselines.full_model import FullModel, Weights, add
from unconfound.evaluation.logits import Floats, as_logits
from unconfound.learners.base import Model, Saved, history_arrays
from unconfound.learners.prompt import Prompt
from unconfound.learners.store import Arrays, Stage
from unconfound.learners.task import Task, Texts
from unconfound.objectives import Objective

DEFAULT_RATE = 5e-5
_PREFIX = "vector."


def weight_vector(
    learner: Prompt, task: Task, objective: Objective | None = None, anchor: Stage | None = None
) -> Stage:
    """A task vector from θ0; with an ``anchor``, from θ0 + anchor in the linearised model."""
    learner.require_usable(objective)
    settings, held = learner.settings, task.validation
    training = settings.full or replace(settings.task, learning_rate=DEFAULT_RATE)
    rows, goal = learner.tokens(task.train.texts), objective or Objective(task.train.labels)
    held_out = learner.tokens(held.texts), held.labels

    def compute(_: Path | None) -> Arrays:
        at = WeightsModel(learner, [(anchor, 1.0)]).weights() if anchor else None
        how: Any = training, task.seed, held.weights, at
        vector, history = FullModel(learner.backbone).tune(rows, goal, *held_out, *how)
        if not anchor:
            learner.report("The tuned model", history, held, training.learning_rate)
        return {_PREFIX + name: value.cpu().numpy() for name, value in vector.items()} | history_arrays(history)

    inputs = {"data": [rows, held_out, held.weights], "objective": goal.identity(), "schedule": training}
    place = {"label_ids": learner.label_ids, "seed": task.seed, "anchor": anchor and anchor.key}
    return learner.stage("weight-vector", 1, inputs | place, compute)


@dataclass(frozen=True, eq=False)
class WeightsModel(Model):
    """θ0 + Σ λ τ over ``terms``, unless that ``total`` is at hand."""

    learner: Prompt
    terms: Sequence[tuple[Stage, float]]
    total: Weights | None = None

    @cached_property
    def network(self) -> FullModel:
        return FullModel(self.learner.backbone)

    def weights(self) -> Weights:
        weights = self.total or self.network.pretrained
        for arrays, strength in ((stage.arrays(), strength) for stage, strength in self.terms if strength):
            weights = add(weights, {name: torch.from_numpy(arrays[_PREFIX + name]) for name in weights}, strength)
        return weights

    def logits(self, texts: Texts) -> Floats:
        rows = self.learner.tokens(texts)
        if self.total:
            return as_logits(self.network.score(self.total, rows))
        inputs = {"terms": [(stage.key, strength) for stage, strength in self.terms if strength], "rows": rows}
        stage = self.learner.stage("scores", 1, inputs, lambda _: {"margins": self.network.score(self.weights(), rows)})
        return as_logits(stage.arrays()["margins"])

    @property
    def parameters(self) -> int:
        def count(_: Path | None) -> Arrays:
            return {"count": np.array([sum(value.numel() for value in self.network.pretrained.values())])}

        return int(self.learner.stage("parameters", 1, {}, count).arrays()["count"][0])

    def save(self, folder: Path) -> Saved:
        about = {"kind": "weights", "base_weight_sum": self.learner.weight_sum()}
        return about, {name: value.cpu().numpy() for name, value in self.weights().items()}

    @classmethod
    def restore(cls, learner: Prompt, about: Mapping[str, Any], arrays: Arrays, folder: Path) -> Self:
        saved = learner.saved_tensors(about, arrays, folder)
        return cls(
            learner, [], {name: learner.runtime.put(saved[name]) for name in FullModel(learner.backbone).pretrained}
        )

    def settled(self) -> Model:
        return replace(self, terms=[], total=self.weights())
