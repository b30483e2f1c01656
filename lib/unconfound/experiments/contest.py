"""Head to head: both papers' methods and the cheap cures, on one set of rows and by one set of metrics."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import pandas as pd

from unconfound.errors import InputError, unknown
from unconfound.evaluation.spurious import f1_by_ratio
from unconfound.experiments.cft_run import CftRun
from unconfound.experiments.contest_cures import CURES
from unconfound.experiments.contest_runs import InjectedHypaRun, NaturalCftRun, NaturalHypaRun, texts_as_seen
from unconfound.experiments.contest_sides import EncoderSide, Floats, LanguageModelSide, Side
from unconfound.experiments.hypa_run import HypaRun
from unconfound.experiments.profiles import load_profile
from unconfound.experiments.settings import ContestSettings, EncoderEntrant, LanguageModelEntrant

Need = Literal["never", "validation", "training"]  # the rows whose Z a method must know; never a test row's
ENTRANTS: dict[str, tuple[str, ...]] = {
    "language_model": get_args(LanguageModelEntrant),
    "encoder": get_args(EncoderEntrant),
}
NEEDS_Z: dict[str, Need] = {
    "zero-shot": "never",
    "task-only": "never",
    "SFT": "never",
    "CFT": "never",
    "shrunk-task": "validation",
    "JTT": "validation",
    "DFR": "validation",
    "HyPA": "training",
    "balanced-tangent": "training",
    "balanced": "training",
    "back-door": "training",
    "LEACE": "training",
}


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
        return NEEDS_Z[self.method]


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
        self.settings = self.profile.contest
        self.injected = self.settings.rows_from == "cft"
        self.hypa: HypaRun
        self.cft: CftRun
        if self.injected:
            self.cft = CftRun(profile, seed, device, overrides, benchmark)
            self.hypa = InjectedHypaRun(self.cft, profile, seed, device, overrides, benchmark)
            validation = self.hypa.tables["validation"]
        else:
            lender = self.hypa = NaturalHypaRun(profile, alpha, seed, device, overrides, benchmark)
            self.cft = NaturalCftRun(lender, profile, seed, device, overrides, benchmark)
            validation = lender.tables["validation"].assign(text=texts_as_seen(lender, lender.tables["validation"]))
        self.alpha = self.hypa.alpha
        self.sides: dict[str, Side] = {
            "language_model": LanguageModelSide(self.hypa),
            "encoder": EncoderSide(self.cft, validation),
        }

    def entry(self, side: str, method: str) -> Entry:
        """Train the method, or find it in the cache, and then score the test rows."""
        if side not in ENTRANTS:
            raise unknown("backbone", side, ENTRANTS)
        if method not in ENTRANTS[side]:
            raise unknown(f"method of the {side}:", method, ENTRANTS[side])
        backbone = self.sides[side]
        with backbone.meter() as stages:
            fitted = CURES[method](backbone) if method in CURES else backbone.own(method)
        parameters = backbone.parameters(method) + fitted.head_parameters
        return Entry(side, method, fitted.selection, fitted.score(), parameters, stages, fitted.details)

    def entries(self, methods: Sequence[str] | None = None) -> list[Entry]:
        """The profile's methods, or each of ``methods`` on every backbone that has it."""
        for method in methods or ():
            if method not in NEEDS_Z:
                raise unknown("method", method, NEEDS_Z)
        wanted = [
            (side, method)
            for side, known in ENTRANTS.items()
            for method in known
            if method in (getattr(self.settings, side) if methods is None else methods)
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
