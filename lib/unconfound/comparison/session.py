"""Training for a comparison: the cheap learners on every fold, and then the slow ones on one while the time lasts."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import clone

from unconfound.comparison import cost
from unconfound.comparison.entrants import JOINED, controls_of
from unconfound.comparison.split import TEST, Split
from unconfound.comparison.verdict import Comparison
from unconfound.errors import UnconfoundError, UnconfoundWarning, warn
from unconfound.estimators.reading import reading_doubts, reading_of
from unconfound.estimators.robust import Learners, RobustClassifier
from unconfound.evaluation.logits import Floats
from unconfound.evaluation.targets import Target, reached
from unconfound.learners.registry import LEARNERS
from unconfound.learners.store import NoStore
from unconfound.methods.registry import METHODS, plain_name


@contextmanager
def noting(notes: list[str], prefix: str = "") -> Iterator[None]:
    """Show each warning once as it comes, and keep ours for the report, but for doubts and private ones."""
    show = warnings.showwarning

    def keep(message: Any, category: Any, *place: Any) -> None:
        if not any(note.endswith(str(message)) for note in notes):
            show(f"{prefix}{message}", category, *place)
            notes.extend([f"{prefix}{message}"] if category is UnconfoundWarning else [])

    with warnings.catch_warnings():
        warnings.simplefilter("always", UnconfoundWarning)
        warnings.filterwarnings("ignore", "Do not rely on this model")
        warnings.showwarning = keep  # type: ignore[assignment]
        yield


def rounds(estimators: Sequence[RobustClassifier]) -> list[dict[str, list[RobustClassifier]]]:
    """What is planned and run together: each cheap learner with all its methods, and then each slow method."""
    cheap: dict[str, list[RobustClassifier]] = {}
    slow = {}
    for estimator in estimators:
        if LEARNERS[learner := estimator.recipe.learner].cheap:
            cheap.setdefault(learner, []).append(estimator)
        else:
            slow[estimator.recipe.name] = [estimator]
    return [teams for teams in (cheap, slow) if teams]


@dataclass
class Session:
    """``optional`` names what the user did not ask for. If that fails it is a note, and anything else a failure.

    ``logits`` has a line for every row: a choice row's from the model that did not see it, a test row's the mean of all
    the folds' models, and else NaN. The models share pretrained weights, embeddings and training runs.
    """

    split: Split
    minutes: float
    optional: set[str]
    notes: list[str]
    failures: list[str] = field(default_factory=list)
    models: dict[str, RobustClassifier] = field(default_factory=dict)  # the first fold's
    costly: list[RobustClassifier] = field(default_factory=list)  # the slow methods' models, which are all kept
    logits: dict[str, Floats] = field(default_factory=dict)
    rivals: dict[str, list[str]] = field(default_factory=dict)  # each cure's controls
    doubts: dict[str, list[str]] = field(default_factory=dict)
    penalties: dict[str, list[float]] = field(default_factory=dict)  # that a regression chose in each fold
    learners: Learners = field(default_factory=dict)
    started: float = field(default_factory=time.perf_counter)

    def _left_out(self, name: str, reason: object, optional: bool) -> None:
        with noting(self.notes):
            warn(f"{name} is left out. {reason}")
        self.failures += [] if optional else [f"{name} is left out. {reason}"]

    def plan(self, teams: dict[str, list[RobustClassifier]], planned: float = 0.0) -> cost.Plan:
        """``planned`` seconds are taken as spent already. A model that was asked for and cannot work is an error."""
        seconds = {}
        for name, team in teams.items():
            shared = name == JOINED and "embeddings" in seconds
            try:
                with noting(self.notes, f"{name}: "):
                    seconds[name] = cost.estimate_seconds(self.split, team, self.learners, shared)
            except UnconfoundError as error:
                optional = all(each.recipe.name in self.optional for each in team)
                if not optional and not self.logits:
                    raise
                self._left_out(name, error, optional)
        titles = {
            n: f"{n}, with {', '.join(each.recipe.method.name for each in teams[n])}" for n in seconds if n in LEARNERS
        }
        spent = time.perf_counter() - self.started + planned
        cheapest_first = sorted(seconds, key=lambda name: (name == JOINED, seconds[name]))
        return cost.Plan({name: seconds[name] for name in cheapest_first}, self.minutes, titles, spent, ("words",))

    def _score(self, estimator: RobustClassifier) -> str:
        if (name := estimator.recipe.name) in self.logits:
            return name
        split, rows, test = self.split, self.split.coded.rows, self.split.held(TEST)
        logits, on_test = np.full((len(rows), len(split.coded.classes)), np.nan), []
        cheap = LEARNERS[estimator.recipe.learner].cheap
        for fold in range(1, 1 + (split.folds if cheap else 1)):
            with warnings.catch_warnings(action="ignore" if fold > 1 else None, category=UnconfoundWarning):
                model = clone(estimator)._fit(split.fit(fold), self.learners, bare=cheap)
            self.models.setdefault(name, model)
            self.penalties.setdefault(name, []).extend(filter(None, [model._model.penalty]))
            logits[split.held(fold)] = model._model.logits(rows[split.held(fold)].texts)
            on_test.append(model._model.logits(rows[test].texts))
        logits[test] = np.mean(on_test, axis=0)
        self.logits[name], self.doubts[name] = logits, reading_doubts(reading_of(model._learner, rows[test].texts))
        return name

    def train(self, teams: dict[str, list[RobustClassifier]], plan: cost.Plan) -> None:
        """One method's failure stops no other."""
        self.notes += plan.lines(only_skipped=True)
        for team in (name for name in teams if name in plan.affordable):
            for estimator in teams[team]:
                name = estimator.recipe.name
                try:
                    with noting(self.notes, f"{name}: "):
                        self._score(estimator)
                        if controls := [self._score(control) for control in controls_of(estimator)]:
                            self.rivals[name] = controls
                except UnconfoundError as error:
                    self._left_out(name, error, name in self.optional and team in LEARNERS)
                except resolve_name("torch:OutOfMemoryError"):  # looked up late, since words needs no torch
                    self._left_out(name, "It ran out of memory. Lower --batch-size or --max-length.", False)
                finally:
                    self.costly += [self.models[name]] if team == name and name in self.models else []

    def judged(self) -> dict[str, Floats]:
        """The logits, controls first, without any cure whose controls did not finish."""
        plain = [name for name in self.logits if not self.models[name].recipe.method.cure]
        return {name: self.logits[name] for name in [*plain, *self.rivals]}

    def plain_of(self, model: RobustClassifier) -> str:
        """The name of its learner's plain model, or its own if that was not trained."""
        recipe = model.recipe
        name = replace(recipe, method=METHODS[plain_name(recipe.learner)]).name
        return name if name in self.logits else recipe.name

    def final(self, name: str, comparison: Comparison, target: Target) -> RobustClassifier:
        """The model to use, calibrated as it was judged. A cheap one is fitted again, on the whole table.

        It takes the strongest penalty that any fold chose, since ranking gains from more of it than the loss does.
        """
        model, split, logits = copy(self.models[name]), self.split, self.logits[name]
        if LEARNERS[model.recipe.learner].cheap:
            with warnings.catch_warnings(action="ignore", category=UnconfoundWarning):  # the folds have given them
                penalty = min(self.penalties[name], default=None)
                model = clone(model)._fit(whole := split.coded.oriented(), self.learners, penalty=penalty, bare=True)
            held = split.held(1)
            model._follow(whole.rows[np.flatnonzero(split.parts != 1)], whole.rows[held], logits[held], whole.sources)
        choice, test = split.chosen_on(logits), split.held(TEST)
        with noting(self.notes):
            found = model._set_calibration(
                comparison.calibrations[name], logits[choice], split.truth(choice, comparison.mix), target
            )
        model.details_ |= reached(found, logits[test], split.truth(test, comparison.mix))
        model.doubts_ = comparison.doubts[name]
        return model

    def forget_texts(self) -> None:
        for learner in self.learners.values():
            learner.store = NoStore()
