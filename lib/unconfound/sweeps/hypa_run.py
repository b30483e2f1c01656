"""A run of the prompt learner, with the parts of HyPA by name for the chapters to look at."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from torch import Tensor

from unconfound.backend.progress import progress
from unconfound.data.cells import cell_weights
from unconfound.data.sampling import cap_cells
from unconfound.errors import InputError
from unconfound.evaluation.fairness import fairness_gaps
from unconfound.evaluation.logits import Floats
from unconfound.evaluation.selection import Choice, auroc_within_groups
from unconfound.evaluation.shift import CURVE_PREFIX, ShiftReport, shift_report
from unconfound.hypa.backbone import Backbone
from unconfound.hypa.tangent import Tangent
from unconfound.hypa.tuning import Tuned
from unconfound.learners.prompt import Margins, Prompt
from unconfound.learners.task import Rows, Task
from unconfound.methods.hypa import confounder_vector
from unconfound.objectives import Objective
from unconfound.sweeps.benchmarks import Benchmark, natural
from unconfound.sweeps.run import Run
from unconfound.sweeps.settings import HypaSettings


class HypaRun(Run):
    """Among the ``tables``, ``confounder`` is the part of ``train`` that Phase 2 uses, and ``balanced`` a part of at
    most that size with equal cells.
    """

    SECTION = "hypa"
    settings: HypaSettings
    learner: Prompt

    def __init__(
        self,
        profile: str | None = None,
        alpha: float = 0.2,
        seed: int = 0,
        device: str = "auto",
        overrides: Mapping[str, Any] | None = None,
        benchmark: str | None = None,
        rows: Benchmark | None = None,
    ) -> None:
        arguments = {"profile": profile, "alpha": alpha, "seed": seed, "device": device, "benchmark": benchmark}
        super().__init__({**arguments, "rows": rows}, overrides)
        self.tokenizer, self.label_ids = self.learner.tokenizer, self.learner.label_ids
        self.data = rows or natural(self.settings, alpha, seed, self.profile.test_rows)
        if self.data.alpha is None:
            raise InputError(f"The setting {self.setting} leaves two cells empty. Give a cft.ratio such as 0.9.")
        self.alpha, train, most = self.data.alpha, self.data.splits.train, self.settings.confounder_rows
        validation = cap_cells(self.data.splits.validation, self.settings.validation_per_cell)
        held_out = Rows.of(validation)
        self.validation_weights = cell_weights(*held_out.cells, self.alpha)
        self.problem = Task(Rows.of(train), replace(held_out, weights=self.validation_weights), seed, alpha=self.alpha)
        balanced = cap_cells(train, len(self.problem.train.equal_cells(most or len(train))) // 4)
        parts = {"confounder": train.iloc[:most], "balanced": balanced}
        self.tables = {"train": train, **parts, "validation": validation, "test": self.data.splits.test}
        self.tokens = {split: self.learner.tokens(self.texts(split)) for split in self.tables}
        self.learner.analysed = self.texts("test")

    @property
    def backbone(self) -> Backbone:
        return self.learner.backbone

    @cached_property
    def start(self) -> Tensor:
        """P0."""
        return self.learner.start(self.seed)

    def tuned_prompt(self, target: str, objective: Objective | None = None, swapped: bool = False) -> Tuned:
        """Tuned from P0 on the ``label`` or ``confounder``. With an ``objective``, validation cells weigh alike."""
        task = self.problem.validated_evenly() if objective else self.problem
        return self.learner.tuned_prompt(task if target == "label" else task.about_source(swapped), objective)

    @cached_property
    def task(self) -> Tuned:
        """Phase 1: P_t."""
        return self.tuned_prompt("label")

    @cached_property
    def confounder(self) -> Tuned:
        """Phase 2: τ_c^lin."""
        return confounder_vector(self.learner, self.problem)

    @cached_property
    def direction(self) -> Margins:
        """W_task, [width]."""
        return self.learner.direction()

    def tangent(self, anchor: Tensor, split: str) -> Tangent:
        return self.learner.tangent(anchor, self.texts(split))

    def states(self, prompt: Tensor, split: str) -> Margins:
        return self.learner.states(prompt, self.texts(split))

    def scores(self, prompt: Tensor, split: str) -> Margins:
        return self.learner.margins(prompt, self.texts(split))

    def report(self, prompt: Tensor, split: str = "test") -> ShiftReport:
        y, z = self.column(split, "label"), self.column(split, "confounder")
        return shift_report(y, self.scores(prompt, split), z, self.alpha)

    def _prompts(self, method: str) -> dict[float, Tensor]:
        found: Any = self.candidates(method)
        return {at: found.model(at).prompt for at in found.grid}

    def hypa_prompts(self) -> dict[float, Tensor]:
        """P_t + λ τ_c for each λ of the grid, and for 0."""
        return self._prompts("HyPA")

    def shrunk_prompts(self) -> dict[float, Tensor]:
        """P0 + κ τ_t for each κ of the grid, and for 0 and 1."""
        return self._prompts("shrunk-task")

    def sweep(self, prompts: Mapping[float, Tensor], split: str) -> dict[float, Margins]:
        with progress(prompts.items(), f"sweeping on {split} rows", unit="prompt") as bar:
            return {value: self.scores(prompt, split) for value, prompt in bar}

    def _choice(self, method: str, rule: str) -> Choice:
        choice = self.fit(method, rule).choice
        assert choice is not None
        return choice

    def choose_lambda(self, rule: str) -> Choice:
        return self._choice("HyPA", rule)

    def choose_kappa(self, rule: str) -> Choice:
        return self._choice("shrunk-task", rule)

    def measure(self, margins: Floats, within_groups: bool = False) -> dict[str, float]:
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
