"""One experiment: a learner, a benchmark's rows and a seed. Every table's numbers come through ``Run.fit``."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.backend.pretrained import with_commit
from unconfound.backend.runtime import choose_runtime
from unconfound.errors import InputError
from unconfound.evaluation.logits import Floats
from unconfound.learners.base import Model
from unconfound.learners.registry import LEARNERS
from unconfound.learners.settings import Training
from unconfound.learners.store import Compute, Stage
from unconfound.learners.task import Rows, Task
from unconfound.methods.base import Candidates
from unconfound.methods.registry import METHODS
from unconfound.methods.rules import Fitted, settle
from unconfound.sweeps.benchmarks import Benchmark
from unconfound.sweeps.cache import DiskStore
from unconfound.sweeps.profiles import load_profile
from unconfound.sweeps.records import Values, tidy
from unconfound.sweeps.settings import ContestSettings, Profile, method_of
from unconfound.sweeps.tiny import locate_model
from unconfound.training import Schedule


def schedule_of(training: Training) -> Schedule:
    return training.schedule()


def model_source(profile: Profile, model: str) -> str:
    """A folder, or a Hub name with the commit that the profile pins, or else the newest."""
    pinned = profile.revisions.get(model)
    return with_commit(f"{model}@{pinned}" if pinned and not Path(model).is_dir() else locate_model(model))


class Run:
    """``tables`` holds the rows of each split, and ``problem`` is the task that methods are given."""

    SECTION: ClassVar[str]  # of the profile
    tables: dict[str, pd.DataFrame]
    problem: Task
    data: Benchmark

    def __init__(self, arguments: dict[str, Any], overrides: Mapping[str, Any] | None) -> None:
        """``arguments`` are the subclass's. Among them ``rows`` is a benchmark to use instead of the section's own."""
        self._arguments, self.overrides, self.seed = arguments, dict(overrides or {}), arguments["seed"]
        if not isinstance(self.seed, int) or self.seed < 0:
            raise InputError(f"seed = {self.seed!r} is impossible. Give a whole number, 0 or more.")
        self.profile = load_profile(arguments["profile"], overrides, arguments["benchmark"])
        borrowed = arguments["rows"].borrowed if arguments["rows"] else {}
        self.settings: Any = getattr(self.profile, self.SECTION).model_copy(update=borrowed)
        self.precision = getattr(self.settings, "precision", None) or self.profile.precision
        self.runtime, self.variation = choose_runtime(arguments["device"], self.precision), dict[str, Any]()
        self.model_path = model_source(self.profile, self.settings.model)
        self.learner: Any = LEARNERS[self.settings.LEARNER](self.settings, DiskStore(), self.runtime, self.model_path)

    def vary(self, changes: Mapping[str, Any]) -> Self:
        """This run with some of its settings changed, such as ``{"rows.train": 400}``. Its results say which."""
        overrides = {**self.overrides, **{f"{self.SECTION}.{name}": value for name, value in changes.items()}}
        varied = type(self)(overrides=overrides, **self._arguments)
        varied.variation = {**self.variation, **changes}
        return varied

    @property
    def benchmark(self) -> str:
        """The name that results carry."""
        return self.data.name

    @property
    def setting(self) -> str:
        """The training shift, as in ``alpha=0.2``."""
        return self.data.setting

    @property
    def stage_seconds(self) -> dict[str, float]:
        return self.learner.store.seconds

    def stage(self, name: str, version: int, inputs: Mapping[str, Any], compute: Compute) -> Stage:
        return self.learner.stage(name, version, inputs, compute)

    def texts(self, split: str) -> tuple[str, ...]:
        return tuple(self.tables[split]["text"])

    def column(self, split: str, name: str) -> NDArray[np.int64]:
        return self.tables[split][name].to_numpy(copy=True)

    def candidates(self, method: str) -> Candidates:
        """Train the method, or find it in the cache."""
        weight = self.profile.contest.jtt_weight
        options = {"weight": weight} if method == "JTT" and weight != ContestSettings().jtt_weight else {}
        return METHODS[method_of(self.learner.NAME, method)].fit(self.learner, self.problem, **options)

    def fit(self, method: str | Candidates, rule: str = "reweighted") -> Fitted:
        """Only the oracle sees test rows."""
        found = self.candidates(method) if isinstance(method, str) else method
        return settle(found, self.problem, rule, Rows.of(self.tables["test"]) if rule == "oracle" else None)

    def margins(self, model: Model, split: str = "test") -> Floats:
        return model.scores(self.texts(split))

    def tidy(self, study: str, values: Values, variation: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """``values`` as tidy rows, saved with a record if this is a job of ``reproduce``.

        ``study`` has no hyphen, and starts the run's name. The setting names what was varied, but for the model,
        which has a column of its own.
        """
        varied = {name: value for name, value in {**self.variation, **(variation or {})}.items() if name != "model"}
        setting = ",".join([self.setting, *(f"{name}={value}" for name, value in varied.items())])
        record = {"profile": self.profile.name, "overrides": self.overrides, "data_hash": self.data.data_hash}
        about = self.settings.identity(), self.profile.test_rows, record, self.precision == "fastest"
        return tidy(study, (self.benchmark, setting), self.learner, self.seed, values, *about)
