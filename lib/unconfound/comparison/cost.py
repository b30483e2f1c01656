"""How long each method will take here, from a few timed steps, and which of them fit a budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from unconfound.comparison.entrants import controls_of
from unconfound.comparison.split import Split
from unconfound.errors import warn
from unconfound.estimators.reading import reading_doubts, reading_of
from unconfound.estimators.robust import Learners, RobustClassifier
from unconfound.learners.registry import LEARNERS
from unconfound.methods.cost import Pieces, Rows

TIMED_ROWS = 200


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(2, round(seconds))} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def estimate_seconds(split: Split, estimators: Sequence[RobustClassifier], learners: Learners, shared: bool) -> float:
    """The time to fit and score methods of one learner, with their controls. What cannot work fails here.

    Features that are ``shared`` with another learner are free.
    """
    settings, fit = estimators[0]._checked_settings(), split.fit(1).rows
    texts = fit[np.random.default_rng(0).permutation(len(fit))[:TIMED_ROWS]].texts
    held = round(settings["validation_fraction"] * len(fit))
    rows = Rows(len(fit) - held, held, len(split.parts) - len(fit))
    learner = estimators[0]._ready(settings, rows.train, texts, learners)
    for doubt in reading_doubts(reading_of(learner, texts)):
        warn(f"It will not be recommended. {doubt}")
    rates, pieces = learner.store.keep("rates", lambda: learner.rates(texts)), Pieces()
    for estimator in (each for cure in estimators for each in [cure, *controls_of(cure)]):
        pieces |= estimator.recipe.method.cost.pieces(estimator.recipe.method.name, learner.settings, rows, rates)
    turns = split.folds if LEARNERS[estimators[0].recipe.learner].cheap else 1
    return sum(seconds * (not shared if name == "features" else turns) for name, seconds in pieces.items())


@dataclass(frozen=True)
class Plan:
    """``seconds`` is each method's estimated time, cheapest first. ``titles`` say more of what a name stands for."""

    seconds: dict[str, float]
    minutes: float
    titles: dict[str, str] = field(default_factory=dict)
    spent: float = 0.0  # seconds of the budget
    always: tuple[str, ...] = ()  # run whatever the budget

    @property
    def affordable(self) -> list[str]:
        totals = zip(self.seconds, accumulate(self.seconds.values()), strict=True)
        return [name for name, total in totals if self.spent + total <= 60 * self.minutes or name in self.always]

    def cure(self) -> str:
        needed = math.ceil(1.25 * (self.spent + sum(self.seconds.values())) / 60)
        return f"Give --minutes {needed}, or fewer rows with --max-rows."

    def lines(self, only_skipped: bool = False) -> list[str]:
        skipped = f", skipped: it would pass the budget of {self.minutes:g} minutes. {self.cure()}"
        return [
            f"{self.titles.get(name, f'{name} and its controls')}: about {duration(seconds)}"
            + ("." if name in self.affordable else skipped)
            for name, seconds in self.seconds.items()
            if not (only_skipped and name in self.affordable)
        ]
