"""One HyPA experiment (a corpus, an α and a seed), as stages that are each computed once."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from unconfound.data.cells import cell_counts, cell_weights, check_alpha
from unconfound.data.sampling import Splits, cap_cells, draw_splits
from unconfound.evaluation.fairness import fairness_gaps
from unconfound.evaluation.selection import Choice, auroc_within_groups, choose
from unconfound.evaluation.shift import ShiftReport, shift_report
from unconfound.experiments.cache import Arrays
from unconfound.experiments.results import CURVE_PREFIX
from unconfound.experiments.run import Run, corpus_table, history_arrays, history_of, schedule_of
from unconfound.experiments.settings import HypaSettings, Training
from unconfound.hypa.arithmetic import compose, shrink
from unconfound.hypa.backbone import Backbone
from unconfound.hypa.gradients import open_rows
from unconfound.hypa.loading import load_backbone
from unconfound.hypa.tangent import Tangent, linearise, tune_vector
from unconfound.hypa.tokens import encode, label_token_ids
from unconfound.hypa.tuning import Tuned, start_prompt, tune_prompt
from unconfound.objectives import Objective
from unconfound.progress import progress

Split = Literal["train", "confounder", "balanced", "validation", "test"]
Column = Literal["label", "confounder"]
Sweep = Callable[[Split], Mapping[float, NDArray[np.float32]]]  # a split's margins at each strength


class HypaRun(Run):
    """``tables`` holds the rows of each split; ``confounder`` is the part of ``train`` that Phase 2 uses, and
    ``balanced`` a part of at most that size with equal cells.
    """

    SECTION = "hypa"
    settings: HypaSettings

    def __init__(
        self,
        profile: str | None = None,
        alpha: float = 0.2,
        seed: int = 0,
        device: str = "auto",
        overrides: Mapping[str, Any] | None = None,
        benchmark: str | None = None,
    ) -> None:
        super().__init__(profile, seed, device, overrides, benchmark)
        self._arguments["alpha"] = alpha
        self.alpha, self.settings = check_alpha(alpha), self.profile.hypa
        self.label_ids = label_token_ids(self.tokenizer, self.settings.label_words)
        splits = self._draw()
        smallest = cell_counts(splits.train["label"], splits.train["confounder"]).min()
        per_cell = min(smallest, max(1, (self.settings.confounder_rows or len(splits.train)) // 4))
        self.tables: dict[Split, pd.DataFrame] = {
            "train": splits.train,
            "confounder": splits.train.iloc[: self.settings.confounder_rows],
            "balanced": cap_cells(splits.train, per_cell),
            "validation": cap_cells(splits.validation, self.settings.validation_per_cell),
            "test": splits.test,
        }
        shape = self.settings.template, self.settings.max_length, self.settings.keep
        self.tokens = {name: encode(self.tokenizer, rows["text"], *shape).rows for name, rows in self.tables.items()}
        self.validation_weights = self.weights_at(self.alpha)

    def _draw(self) -> Splits:
        self.corpus = corpus_table(self.settings.corpus)
        sizes, sizing = self.settings.rows.sizes(), self.settings.sizing
        return draw_splits(self.corpus, self.alpha, sizes, self.seed, self.profile.test_rows, sizing)

    @property
    def setting(self) -> str:
        return f"alpha={self.alpha:g}"

    def weights_at(self, alpha: float) -> NDArray[np.float64]:
        """Weights under which the validation rows stand for a sample at ``alpha``."""
        return cell_weights(self.column("validation", "label"), self.column("validation", "confounder"), alpha)

    @cached_property
    def backbone(self) -> Backbone:
        return load_backbone(self.model_path, self.settings.label_words, self.runtime)

    def column(self, split: Split, name: Column) -> NDArray[np.int64]:
        return self.tables[split][name].to_numpy(copy=True)

    @cached_property
    def start(self) -> Tensor:
        """P0."""
        length, instruction = self.settings.prompt_length, self.settings.instruction
        inputs = {"length": length, "instruction": instruction, "seed": self.seed if instruction is None else None}

        def compute(_: Path) -> Arrays:
            return {"value": start_prompt(self.backbone, length, instruction, self.seed).numpy()}

        return torch.tensor(self.stage("start-prompt", 1, inputs, compute).arrays()["value"])

    def _tuned(self, name: str, inputs: Mapping[str, Any], tune: Callable[[], Tuned]) -> Tuned:
        def compute(_: Path) -> Arrays:
            tuned = tune()
            return {"value": tuned.value.numpy(), **history_arrays(tuned.history)}

        shared = {"label_ids": self.label_ids, "seed": self.seed, "weights": self.validation_weights}
        arrays = self.stage(name, 1, {**shared, **inputs}, compute).arrays()
        return Tuned(torch.tensor(arrays["value"]), history_of(arrays))

    def tuned_prompt(self, target: Column, objective: Objective | None = None, swapped: bool = False) -> Tuned:
        """A prompt tuned from P0 through the whole model. With an ``objective``, validation cells weigh the same."""
        data = self.tokens["train"], self.column("train", target) ^ swapped
        held_out = self.tokens["validation"], self.column("validation", target) ^ swapped
        start, schedule = self.start, schedule_of(self.settings.task)
        weights = self.weights_at(1) if objective else self.validation_weights
        inputs = {"start": start, "data": [data, held_out], "schedule": self.settings.task, "weights": weights}
        return self._tuned(
            "task-prompt",
            inputs | ({"objective": objective.identity()} if objective else {}),
            lambda: tune_prompt(self.backbone, start, *data, *held_out, schedule, self.seed, weights, objective),
        )

    @cached_property
    def task(self) -> Tuned:
        """Phase 1: P_t."""
        return self.tuned_prompt("label")

    def tangent(self, anchor: Tensor, split: Split) -> Tangent:
        """The model linearised at ``anchor``, on one split."""
        rows = self.tokens[split]

        def compute(folder: Path) -> Arrays:
            return {"margins": linearise(self.backbone, anchor, rows, path=folder / "gradients.f32").anchor_margins}

        stage = self.stage("gradients", 1, {"label_ids": self.label_ids, "anchor": anchor, "rows": rows}, compute)
        gradients = open_rows(stage.folder / "gradients.f32", len(rows), anchor.numel())
        return Tangent(stage.arrays()["margins"], gradients, (anchor.shape[0], anchor.shape[1]))

    def linear_vector(
        self, anchor: Tensor, split: Split, target: Column, training: Training, swapped: bool = False
    ) -> Tuned:
        """τ tuned on ``split`` in the model linearised at ``anchor``. Validation rows are weighted to its α."""
        train, validation = self.tangent(anchor, split), self.tangent(anchor, "validation")
        t, validation_t = self.column(split, target) ^ swapped, self.column("validation", target) ^ swapped
        weights = self.weights_at(1) if split == "balanced" else self.validation_weights
        data = [self.tokens[split], t, self.tokens["validation"], validation_t]
        return self._tuned(
            "confounder-vector" if target == "confounder" else "label-vector",
            {"anchor": anchor, "data": data, "schedule": training, "weights": weights},
            lambda: tune_vector(train, t, validation, validation_t, schedule_of(training), self.seed, weights),
        )

    @cached_property
    def confounder(self) -> Tuned:
        """Phase 2: τ_c^lin, anchored at P_t unless the settings say otherwise."""
        settings = self.settings
        anchor = self.task.value if settings.anchor == "task" else self.start
        split: Split = "balanced" if settings.confounder_mix == "balanced" else "confounder"
        return self.linear_vector(anchor, split, "confounder", settings.confounder, settings.coding == "swapped")

    def states(self, prompt: Tensor, split: Split) -> NDArray[np.float32]:
        """The last layer's state at each row's read-out position, [rows, width]."""
        rows, prompt = self.tokens[split], prompt.detach().cpu()
        inputs = {"prompt": prompt, "rows": rows}
        return self.stage("states", 1, inputs, lambda _: {"h": self.backbone.represent(prompt, rows)}).arrays()["h"]

    @cached_property
    def direction(self) -> NDArray[np.float32]:
        """W_task, [width]."""

        def compute(_: Path) -> Arrays:
            return {"value": self.backbone.task_direction().cpu().numpy()}

        return self.stage("direction", 1, {"label_ids": self.label_ids}, compute).arrays()["value"]

    def scores(self, prompt: Tensor, split: Split) -> NDArray[np.float32]:
        """The margins of any prompt on one split. Equal prompts share one stage, however they were reached."""
        rows, prompt = self.tokens[split], prompt.detach().cpu()
        inputs = {"label_ids": self.label_ids, "prompt": prompt, "rows": rows}
        stage = self.stage("scores", 1, inputs, lambda _: {"margins": self.backbone.score(prompt, rows)})
        return stage.arrays()["margins"]

    def report(self, prompt: Tensor, split: Split = "test") -> ShiftReport:
        y, z = self.column(split, "label"), self.column(split, "confounder")
        return shift_report(y, self.scores(prompt, split), z, self.alpha)

    def hypa_prompts(self) -> dict[float, Tensor]:
        """P_t + λ τ_c for each λ of the grid, and for 0."""
        grid = sorted({0.0, *self.settings.lambdas})
        return {value: compose(self.task.value, self.confounder.value, value) for value in grid}

    def shrunk_prompts(self) -> dict[float, Tensor]:
        """P0 + κ τ_t for each κ of the grid, and for 0 and 1."""
        grid = sorted({0.0, 1.0, *self.settings.kappas})
        return {value: shrink(self.start, self.task.value, value) for value in grid}

    def sweep(self, prompts: Mapping[float, Tensor], split: Split) -> dict[float, NDArray[np.float32]]:
        with progress(prompts.items(), f"sweeping on {split} rows", unit="prompt") as bar:
            return {value: self.scores(prompt, split) for value, prompt in bar}

    def choose_strength(self, rule: str, sweep: Sweep, shrinking: bool = False) -> Choice:
        """Only the oracle sees test rows. When ``shrinking``, 1 changes nothing, and the grid's ends are real ones."""
        split: Split = "test" if rule == "oracle" else "validation"
        y, z = self.column(split, "label"), self.column(split, "confounder")
        return choose(rule, sweep(split), y, z, self.alpha, neutral=float(shrinking), warn_on_edge=not shrinking)

    def choose_lambda(self, rule: str) -> Choice:
        return self.choose_strength(rule, partial(self.sweep, self.hypa_prompts()))

    def choose_kappa(self, rule: str) -> Choice:
        return self.choose_strength(rule, partial(self.sweep, self.shrunk_prompts()), shrinking=True)

    def measure(self, margins: NDArray[np.floating], within_groups: bool = False) -> dict[str, float]:
        """Every recorded metric of these test margins."""
        y, z = self.column("test", "label"), self.column("test", "confounder")
        report = shift_report(y, margins, z, self.alpha)
        values = {**report.metrics(), "minimum": report.minimum, **fairness_gaps(y, margins, z, threshold=0).metrics()}
        values |= {f"{CURVE_PREFIX}{alpha:.3g}": auprc for alpha, auprc in report.curve.to_numpy()}
        if within_groups:
            values["auroc_z0"], values["auroc_z1"] = auroc_within_groups(y, margins, z)
        return values

    def record(
        self,
        prompts: Mapping[tuple[str, str], Tensor],
        extras: Mapping[tuple[str, str], Mapping[str, float]] | None = None,
    ) -> pd.DataFrame:
        """Test metrics of ``{(method, selection): prompt}`` as tidy rows, with any ``extras``, such as λ."""
        values = {
            key: {**self.measure(self.scores(prompt, "test"), key[0] == "task-only"), **(extras or {}).get(key, {})}
            for key, prompt in prompts.items()
        }
        return self.tidy("hypa", values)
