"""The cached stages of the methods that tune every weight, on a HyPA run's rows."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from unconfound.baselines.full_model import FullModel, Weights, add
from unconfound.experiments.cache import Arrays, Stage
from unconfound.experiments.hypa_run import Column, HypaRun, Split
from unconfound.experiments.run import history_arrays, schedule_of
from unconfound.objectives import Objective

DEFAULT_RATE = 5e-5
_PREFIX = "vector."


class FullRun:
    """A task vector is as large as the model, so it is passed around as its stage and read only when needed."""

    def __init__(self, run: HypaRun) -> None:
        self.run = run

    @cached_property
    def model(self) -> FullModel:
        return FullModel(self.run.backbone)

    @property
    def parameters(self) -> int:
        def count(_: Path) -> Arrays:
            return {"count": np.array([sum(value.numel() for value in self.model.pretrained.values())])}

        return int(self.run.stage("parameters", 1, {}, count).arrays()["count"][0])

    def weights(self, terms: Sequence[tuple[Stage, float]]) -> Weights:
        """θ0 + Σ λ τ."""
        weights = self.model.pretrained
        for stage, strength in terms:
            arrays = stage.arrays()
            weights = add(weights, {name: torch.from_numpy(arrays[_PREFIX + name]) for name in weights}, strength)
        return weights

    def vector(self, target: Column, objective: Objective | None = None, anchor: Stage | None = None) -> Stage:
        """A task vector from θ0; with an ``anchor``, from θ0 + anchor in the linearised model, on Phase 2's rows.

        With an ``objective``, validation cells weigh the same.
        """
        run = self.run
        training = run.settings.full or run.settings.task.model_copy(update={"learning_rate": DEFAULT_RATE})
        split: Split = "confounder" if anchor else "train"
        rows, goal = run.tokens[split], objective or Objective(run.column(split, target))
        held_out = run.tokens["validation"], run.column("validation", target)
        weights = run.weights_at(1) if objective else run.validation_weights

        def compute(_: Path) -> Arrays:
            at = self.weights([(anchor, 1.0)]) if anchor else None
            vector, history = self.model.tune(rows, goal, *held_out, schedule_of(training), run.seed, weights, at)
            return {_PREFIX + name: value.cpu().numpy() for name, value in vector.items()} | history_arrays(history)

        inputs = {"data": [rows, held_out, weights], "objective": goal.identity(), "schedule": training}
        place = {"label_ids": run.label_ids, "seed": run.seed, "anchor": anchor and anchor.folder.name}
        return run.stage("weight-vector", 1, inputs | place, compute)

    def scores(self, terms: Sequence[tuple[Stage, float]], split: Split) -> NDArray[np.float32]:
        rows, terms = self.run.tokens[split], [(stage, strength) for stage, strength in terms if strength]
        inputs = {"terms": [(stage.folder.name, strength) for stage, strength in terms], "rows": rows}
        stage = self.run.stage("scores", 1, inputs, lambda _: {"margins": self.model.score(self.weights(terms), rows)})
        return stage.arrays()["margins"]
