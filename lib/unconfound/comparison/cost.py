"""How long each method will take here, from a few timed steps, and which of them fit a budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from unconfound.comparison.methods import Estimator, controls_of, name_of, recipe_of
from unconfound.comparison.split import Split
from unconfound.errors import InputError, warn
from unconfound.estimators.base import Learners
from unconfound.evaluation.usefulness import truncation_doubts
from unconfound.methods.cost import Pieces, Rows

TIMED_ROWS = 200


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(2, round(seconds))} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def estimate_seconds(split: Split, estimators: Sequence[Estimator], learners: Learners) -> float:
    """The time to fit and score methods of one learner, with their controls. What cannot work fails here."""
    settings, texts = estimators[0]._checked_settings(), tuple(split.fit["text"].iloc[:TIMED_ROWS])
    held = round(settings["validation_fraction"] * len(split.fit))
    rows = Rows(len(split.fit) - held, held, len(split.choice) + len(split.test))
    learner = estimators[0]._ready(settings, rows.train, texts, learners)
    for doubt in truncation_doubts(learner.truncated(texts), len(texts)):
        warn(f"It will not be recommended. {doubt}")
    rates, pieces = learner.store.keep("rates", lambda: learner.rates(texts)), Pieces()
    for estimator in (each for cure in estimators for each in [cure, *controls_of(cure)]):
        method = recipe_of(estimator).method
        pieces |= method.cost.pieces(method.name, learner.settings, rows, rates)
    return sum(longest for _, longest in pieces.values())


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


def check_budget(minutes: float) -> None:
    if not minutes > 0:
        raise InputError(f"A budget of {minutes} minutes allows nothing. Give a number above 0.")


def plan_methods(split: Split, estimators: Sequence[Estimator], minutes: float = 60) -> Plan:
    check_budget(minutes)
    seconds = {name_of(estimator): estimate_seconds(split, [estimator], {}) for estimator in estimators}
    return Plan(dict(sorted(seconds.items(), key=lambda item: item[1])), minutes)
