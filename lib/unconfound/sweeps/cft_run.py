"""A run of the encoder learner, measured as the CFT paper measures it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from torch import Tensor

from unconfound.cft.encoder import Encoder
from unconfound.cft.tuning import TRACED
from unconfound.data.sources import both_tags
from unconfound.errors import InputError
from unconfound.evaluation.depth import at_equal_fit
from unconfound.evaluation.logits import Floats
from unconfound.evaluation.selection import auroc_within_groups
from unconfound.evaluation.spurious import f1_by_ratio, macro_f1
from unconfound.learners.encoder import TunedEncoder
from unconfound.learners.store import Stage
from unconfound.learners.task import Rows, Task
from unconfound.sweeps.benchmarks import Benchmark, injected
from unconfound.sweeps.run import Run
from unconfound.sweeps.settings import CftSettings
from unconfound.training import History

FOLLOWED = ("SFT", "CFT")  # under ``follow_fit``


class CftRun(Run):
    """Among the ``tables``, ``test`` is the pool that every ratio draws on, ``clean`` has no markers, ``paired`` has
    those texts with each marker, and ``seen`` is as many training rows as ``validation`` has.
    """

    SECTION = "cft"
    settings: CftSettings
    learner: TunedEncoder

    def __init__(
        self,
        profile: str | None = None,
        seed: int = 0,
        device: str = "auto",
        overrides: Mapping[str, Any] | None = None,
        benchmark: str | None = None,
        rows: Benchmark | None = None,
    ) -> None:
        super().__init__(
            {"profile": profile, "seed": seed, "device": device, "benchmark": benchmark, "rows": rows}, overrides
        )
        self.data = rows or injected(self.settings, seed, self.profile.test_rows)
        splits = self.splits = self.data.splits
        self.tables = {
            "train": splits.train,
            "validation": splits.validation,
            "test": splits.test,
            "clean": splits.clean_test,
            "paired": both_tags(splits.clean_test, self.settings.boundaries)
            if self.settings.second_corpus
            else splits.test,
            "seen": splits.train.iloc[: len(splits.validation)],
        }
        self.tokenizer, self._scorer = self.learner.saveable.tokenizer, dict[str, Any]()
        self.tokens = {split: self.learner.tokens(self.texts(split)) for split in self.tables}
        self.problem = Task(Rows.of(splits.train), Rows.of(splits.validation), seed, alpha=self.data.alpha)
        if self.settings.follow_fit:  # the rows that ``f1_train`` and ``f1_10`` read
            hardest = splits.test_rows.get(0.1, np.arange(len(splits.test)))
            self.learner.watched = Rows.of(self.tables["seen"]), Rows.of(splits.test)[hardest]

    def labels(self, split: str) -> NDArray[np.int64]:
        return self.column(split, "label")

    def pretrained(self) -> Encoder:
        return self.learner.pretrained()

    def r0(self, split: str) -> Tensor:
        return self.learner.r0(self.texts(split))

    def _model(self, method: str) -> Any:
        return self.fit(method).model

    def trained(self, method: str) -> Stage:
        """The history, and the best weights under ``weights.*``. SFT also has ``last.*`` and ``average.*``."""
        return self._model(method).trained

    def history(self, method: str) -> History:
        return self._model(method).history

    def model(self, method: str) -> Any:
        """The trained network: a linear layer on r0 for SFT0, else an ``SftModel`` or a ``CftModel``."""
        found = self._model(method)
        return found.network.classifier if found.frozen else found.network

    def trace(self, method: str = "CFT") -> pd.DataFrame:
        """A CFT variant's three losses and the variance of C, at each step."""
        return pd.DataFrame(self.trained(method).arrays()["trace"], columns=TRACED)

    def fit_curve(self, method: str) -> pd.DataFrame:
        """By epoch, a model's F1 on training rows and at a ratio of 10%. No choice is made from the second."""
        if not self.settings.follow_fit or method not in FOLLOWED:
            raise InputError(f"The fit of {method} was not followed. Set cft.follow_fit=true, and ask for SFT or CFT.")
        history = self.history(method)
        epochs = pd.Index(np.array(history.evaluated_at) / self._steps_per_epoch(), name="epoch")
        return pd.DataFrame(history.watched, epochs, ["f1_train", "f1_10"])

    def _steps_per_epoch(self) -> int:
        return math.ceil(len(self.tables["train"]) / self.settings.tuning.batch_size)

    def scores(self, method: str, split: str = "test") -> Floats:
        """The last method's model is kept, so that its network is built once for all the splits."""
        if method not in self._scorer:
            self._scorer = {method: self._model(method)}
        return self.margins(self._scorer[method], split)

    def _f1_on(self, method: str, split: str) -> float:
        return macro_f1(self.labels(split), self.scores(method, split))

    def f1(self, method: str) -> dict[str, float]:
        """Macro-F1 at each spurious ratio, and on texts with no marker."""
        by_ratio = f1_by_ratio(self.labels("test"), self.scores(method), self.splits.test_rows)
        return {**by_ratio, "f1_clean": self._f1_on(method, "clean")}

    def measure_pool(self, method: str) -> dict[str, float]:
        """The metrics that need only the test pool. ``auroc_10`` tells a bad ranking from a bad threshold."""
        y, margins, hardest = self.labels("test"), self.scores(method), self.splits.test_rows[0.1]
        values = f1_by_ratio(y, margins, self.splits.test_rows)
        values["auroc_10"] = float(roc_auc_score(y[hardest], margins[hardest]))
        if method == "SFT":
            values["auroc_z0"], values["auroc_z1"] = auroc_within_groups(y, margins, self.tables["test"]["confounder"])
        return values

    def measure(self, method: str) -> dict[str, float]:
        """Every recorded metric of a method."""
        values = {"f1_train": self._f1_on(method, "seen"), **self.measure_pool(method)}
        values["f1_clean"] = self._f1_on(method, "clean")
        if self.settings.follow_fit and method in FOLLOWED:
            curve = self.fit_curve(method)
            values |= {f"{metric}_at_{at:.3g}": value for metric in curve for at, value in curve[metric].items()}
            values["kept_epoch"] = self.history(method).best_step / self._steps_per_epoch()
        return values

    def matched_sft(self) -> dict[str, float]:
        """SFT where it fits the training rows as well as the CFT that was kept: the control for depth of fit."""
        curve, depth = self.fit_curve("SFT"), self._f1_on("CFT", "seen")
        return {metric: at_equal_fit(curve["f1_train"], curve[metric], depth) for metric in curve}

    def record(self, methods: Sequence[str] | None = None) -> pd.DataFrame:
        """The metrics of ``methods``, by default the profile's, as tidy rows."""
        methods = methods or self.settings.methods
        values = {(method, self.fit(method).selection): self.measure(method) for method in methods}
        if self.settings.follow_fit and set(FOLLOWED) <= set(methods):
            values["SFT-matched", "none"] = self.matched_sft()
        return self.tidy("cft", values)

    def cure_results(self, methods: Sequence[str] | None = None) -> list[pd.DataFrame]:
        """The tidy rows of each of the profile's ``cures``, or of those among ``methods``, under its own settings."""
        cures = (self.settings.cures or {}).items()
        wanted = {method: changes for method, changes in cures if methods is None or method in methods}
        return [self.vary(changes).record([method]) for method, changes in wanted.items()]
