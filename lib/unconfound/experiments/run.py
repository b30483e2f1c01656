"""What HyPA's and CFT's runs share: a profile, a seed, a device, cached stages and a record."""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from unconfound.data.corpora import load_corpus
from unconfound.data.corpora.prepared import find_prepared
from unconfound.errors import InputError
from unconfound.experiments.cache import Arrays, Stage, cached, fingerprint
from unconfound.experiments.profiles import load_profile
from unconfound.experiments.records import describe_machine, save_record
from unconfound.experiments.settings import CftSettings, HypaSettings, Training
from unconfound.experiments.tiny import locate_model
from unconfound.pretrained import load_tokenizer
from unconfound.runtime import choose_runtime
from unconfound.training import History, Schedule

Values = Mapping[tuple[str, str], Mapping[str, float]]  # {(method, selection): {metric: value}}


@lru_cache(maxsize=2)
def _read_corpus(name: str, _version: object) -> pd.DataFrame:
    return load_corpus(name)


def corpus_table(name: str) -> pd.DataFrame:
    """``load_corpus``, read once for all of a chapter's runs."""
    path = find_prepared(name)
    return _read_corpus(name, path and (path, path.stat().st_mtime_ns)).copy()


def schedule_of(training: Training) -> Schedule:
    return Schedule(**training.model_dump())


def history_arrays(history: History) -> Arrays:
    return {name: np.array(values) for name, values in asdict(history).items()}


def history_of(arrays: Arrays) -> History:
    return History(**{name: arrays[name].tolist() for name in asdict(History()) if name in arrays})


class Run:
    """Models are loaded only when a stage is missing from the cache."""

    SECTION: ClassVar[str]  # of the profile
    settings: HypaSettings | CftSettings
    corpus: pd.DataFrame

    def __init__(
        self,
        profile: str | None,
        seed: int,
        device: str,
        overrides: Mapping[str, Any] | None,
        benchmark: str | None = None,
    ) -> None:
        if not isinstance(seed, int) or seed < 0:
            raise InputError(f"seed = {seed!r} is impossible. Give a whole number, 0 or more.")
        self.profile = load_profile(profile, overrides, benchmark)
        self.seed, self.overrides = seed, dict(overrides or {})
        self._arguments: dict[str, Any] = {"profile": profile, "seed": seed, "device": device, "benchmark": benchmark}
        self.variation: dict[str, Any] = {}
        own_precision = self.profile.cft.precision if self.SECTION == "cft" else None
        self.runtime = choose_runtime(device, own_precision or self.profile.precision)
        self.stage_seconds: dict[str, float] = {}

    def vary(self, changes: Mapping[str, Any]) -> Self:
        """This run with some of its settings changed, such as ``{"rows.train": 400}``. Its results say which."""
        overrides = {**self.overrides, **{f"{self.SECTION}.{name}": value for name, value in changes.items()}}
        varied = type(self)(overrides=overrides, **self._arguments)
        varied.variation = {**self.variation, **changes}
        return varied

    @property
    def benchmark(self) -> str:
        """The name that results carry."""
        return self.settings.corpus

    @cached_property
    def data_hash(self) -> str:
        return fingerprint([self.corpus[column].tolist() for column in sorted(self.corpus)])

    @cached_property
    def model_path(self) -> str:
        return locate_model(self.settings.model)

    @cached_property
    def tokenizer(self) -> Any:
        return load_tokenizer(self.model_path)

    def stage(self, name: str, version: int, inputs: Mapping[str, Any], compute: Callable[[Path], Arrays]) -> Stage:
        """``cached``, keyed by the model and the runtime too, and counted in the run's seconds."""
        files = sorted(Path(self.settings.model).glob("*"))  # a folder's weights can change under the same name
        model = [self.settings.model, [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]]
        stage = cached(name, version, {"model": model, "runtime": str(self.runtime), **inputs}, compute)
        self.stage_seconds[stage.folder.name] = stage.seconds
        return stage

    @property
    def setting(self) -> str:
        """The training shift, as in ``alpha=0.2``."""
        raise NotImplementedError

    def tidy(self, study: str, values: Values, variation: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """``values`` as tidy rows, saved with a record if this is a job of ``reproduce``.

        ``study`` has no hyphen, and starts the run's name. The setting names what was varied, but for the model,
        which has a column of its own.
        """
        varied = {name: value for name, value in {**self.variation, **(variation or {})}.items() if name != "model"}
        setting = ",".join([self.setting, *(f"{name}={value}" for name, value in varied.items())])
        test_rows = {"test_rows": self.profile.test_rows}
        alike = fingerprint([self.settings.identity() | test_rows, self.data_hash, str(self.runtime.dtype)])[:8]
        name = re.sub(r"[^\w.,=+-]", "_", f"{study}-{self.benchmark}-{setting}-seed{self.seed}-{alike}")
        point = {"benchmark": self.benchmark, "setting": setting, "backbone": self.settings.model}
        rows = pd.DataFrame(
            {
                **point,
                "method": method,
                "selection": rule,
                "seed": self.seed,
                "metric": key,
                "value": value,
                "run": name,
            }
            for (method, rule), metrics in values.items()
            for key, value in metrics.items()
        )
        record = {
            "profile": self.profile.name,
            "overrides": self.overrides,
            "settings": self.settings.model_dump(mode="json") | test_rows,
            "seed": self.seed,
            "data_hash": self.data_hash,
            "seconds": round(sum(self.stage_seconds.values()), 1),
            "stage_seconds": self.stage_seconds,
            **describe_machine(self.runtime),
        }
        save_record(name, record, rows)
        return rows
