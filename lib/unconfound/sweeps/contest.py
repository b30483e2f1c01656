"""Head to head: both papers' methods and the cheap cures, on one set of rows and by one set of metrics."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.data.injection import SUFFIXES
from unconfound.data.sources import TAGS
from unconfound.errors import InputError, UnconfoundWarning, unknown
from unconfound.evaluation.logits import Floats
from unconfound.evaluation.spurious import f1_by_ratio
from unconfound.learners.task import Rows
from unconfound.methods import jtt
from unconfound.methods.base import Need
from unconfound.methods.registry import METHODS, plain_name
from unconfound.sweeps.borrowing import for_encoder, for_language_model, texts_as_seen
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.profiles import load_profile
from unconfound.sweeps.run import Run
from unconfound.sweeps.settings import ContestSettings

LEAST_SHARE = 0.9  # of the training rows, in which a backbone must see what the other is shown


@dataclass(frozen=True, eq=False)
class Entry:
    """One method on one backbone. ``stages`` are the seconds of all it rests on, scoring the test rows aside."""

    side: str
    method: str
    selection: str
    margins: Floats  # of the test rows
    parameters: int
    stages: Mapping[str, float]
    details: Mapping[str, float]

    @property
    def seconds(self) -> float:
        return round(sum(self.stages.values()), 2)

    @property
    def needs_z(self) -> Need:
        return METHODS[self.method].needs


class Side:
    """One backbone. ``tables["validation"]`` are the rows on which a cure that knows Z makes its choices."""

    def __init__(self, run: Run, validation: pd.DataFrame) -> None:
        self.run, self.PLAIN = run, plain_name(run.learner.NAME)
        self.tables = {"train": run.tables["train"], "validation": validation, "test": run.tables["test"]}

    def columns(self, split: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Y and Z."""
        return Rows.of(self.tables[split]).cells

    def errors(self) -> NDArray[np.bool_]:
        """Which training rows the plain model gets wrong."""
        return jtt.errors(self.run.learner, self.run.problem)


class Contest:
    """``sides`` holds the ``language_model`` and the ``encoder``. The one named by ``contest.rows_from`` draws the
    rows as its own chapters do, and shares their stages. On injected rows ``alpha`` follows from ``cft.ratio``.
    """

    def __init__(
        self,
        profile: str | None = None,
        alpha: float = 0.2,
        seed: int = 0,
        device: str = "auto",
        overrides: Mapping[str, Any] | None = None,
        benchmark: str | None = None,
    ) -> None:
        self.profile, self.seed = load_profile(profile, overrides, benchmark), seed
        self.settings, how = self.profile.contest, (seed, device, overrides, benchmark)
        self.injected = self.settings.rows_from == "cft"
        if self.injected:
            self.cft = CftRun(profile, *how)
            self.hypa = HypaRun(profile, alpha, *how, for_language_model(self.cft))
            known = self.hypa.tables["validation"]
        else:
            self.hypa = HypaRun(profile, alpha, *how)
            self.cft = CftRun(profile, *how, for_encoder(self.hypa))
            known = self.hypa.tables["validation"].assign(text=texts_as_seen(self.hypa, self.hypa.tables["validation"]))
        self._require_like_views()
        self.alpha, self.cft.problem = self.hypa.alpha, replace(self.cft.problem, known=Rows.of(known))
        self.sides = {
            "language_model": Side(self.hypa, self.hypa.tables["validation"]),
            "encoder": Side(self.cft, known),
        }

    def _require_like_views(self) -> None:
        train = self.hypa.tables["train"]
        if self.injected:
            markers = TAGS if self.cft.settings.second_corpus else SUFFIXES
            seen = np.mean([any(mark in text for mark in markers) for text in texts_as_seen(self.hypa, train)])
            if seen < LEAST_SHARE:
                raise InputError(
                    f"The language model would see the injected marker in only {seen:.0%} of the training texts, and "
                    "so face a weaker shortcut than the encoder. Set hypa.keep=first, and raise hypa.max_length."
                )
        elif (cut := self.cft.tokens["train"].truncated / len(train)) > 1 - LEAST_SHARE:
            message = f"The encoder sees less than the language model of {cut:.0%} of the texts. Raise cft.max_length."
            warnings.warn(message, UnconfoundWarning, stacklevel=3)

    def entry(self, side: str, method: str) -> Entry:
        """Train the method, or find it in the cache, and then score the test rows."""
        if side not in self.sides:
            raise unknown("backbone", side, self.sides)
        run = self.sides[side].run
        with run.learner.store.meter() as stages:
            fitted = run.fit(method)
        model = fitted.model
        return Entry(side, method, fitted.selection, run.margins(model), model.parameters, stages, fitted.details)

    def entries(self, methods: Sequence[str] | None = None) -> list[Entry]:
        """The profile's methods, or each of ``methods`` on every backbone that has it."""
        for method in set(methods or ()) - METHODS.keys():
            raise unknown("method", method, METHODS)
        wanted = [
            (name, method.name)
            for name, side in self.sides.items()
            for method in METHODS.values()
            if side.run.learner.NAME in method.learners
            and method.name in (getattr(self.settings, name) if methods is None else methods)
        ]
        if not wanted:
            raise InputError("The contest has no methods. Name some in contest.language_model or contest.encoder.")
        return [self.entry(side, method) for side, method in wanted]

    def measure(self, entry: Entry) -> dict[str, float]:
        """Every recorded metric of an entry."""
        values = self.hypa.measure(entry.margins, within_groups=entry.method == self.sides[entry.side].PLAIN)
        values |= f1_by_ratio(self.cft.labels("test"), entry.margins, self.cft.splits.test_rows)
        needs = {"needs_z": float(entry.needs_z != "never"), "needs_z_in_training": float(entry.needs_z == "training")}
        return {**values, **entry.details, "parameters": float(entry.parameters), "seconds": entry.seconds, **needs}

    def record(self, entries: Iterable[Entry]) -> pd.DataFrame:
        """Tidy rows, with one record for each backbone."""
        weight, by_side = self.settings.jtt_weight, dict[str, dict[tuple[str, str], dict[str, float]]]()
        variation = {} if weight == ContestSettings().jtt_weight else {"jtt_weight": weight}
        for entry in entries:
            by_side.setdefault(entry.side, {})[entry.method, entry.selection] = self.measure(entry)
        found = [self.sides[side].run.tidy("contest", values, variation) for side, values in by_side.items()]
        return pd.concat(found, ignore_index=True)


def contest_results(
    profile: str | None = None,
    alpha: float = 0.2,
    seed: int = 0,
    device: str = "auto",
    overrides: Mapping[str, Any] | None = None,
    benchmark: str | None = None,
    methods: Sequence[str] | None = None,
) -> pd.DataFrame:
    """One whole contest as tidy rows."""
    contest = Contest(profile, alpha, seed, device, overrides, benchmark)
    return contest.record(contest.entries(methods))
