"""The course of ``unconfound compare``: the cheap learners first, then the slow ones while the time lasts."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from torch import OutOfMemoryError

from unconfound.comparison import cost
from unconfound.comparison.methods import Estimator, Field, name_of, recipe_of
from unconfound.errors import UnconfoundError, UnconfoundWarning
from unconfound.learners.registry import LEARNERS


@contextmanager
def noting(notes: list[str], prefix: str = "") -> Iterator[None]:
    """Show each warning once as it comes, and keep ours for the report, which has its own place for doubts."""
    show = warnings.showwarning

    def keep(message: Any, category: Any, *place: Any) -> None:
        if not any(note.endswith(str(message)) for note in notes):
            show(f"{prefix}{message}", category, *place)
            notes.extend([f"{prefix}{message}"] if issubclass(category, UnconfoundWarning) else [])

    with warnings.catch_warnings():
        warnings.simplefilter("always", UnconfoundWarning)
        warnings.filterwarnings("ignore", "Do not rely on this model")
        warnings.showwarning = keep  # type: ignore[assignment]
        yield


def rounds(estimators: Sequence[Estimator]) -> list[dict[str, list[Estimator]]]:
    """What is planned and run together: each cheap learner with all its methods, and then each slow method."""
    cheap: dict[str, list[Estimator]] = {}
    slow = {}
    for estimator in estimators:
        if LEARNERS[learner := recipe_of(estimator).learner].cheap:
            cheap.setdefault(learner, []).append(estimator)
        else:
            slow[name_of(estimator)] = [estimator]
    return [teams for teams in (cheap, slow) if teams]


@dataclass
class Session:
    """``optional`` names what the user did not ask for. If that fails it is a note, and anything else a failure."""

    models: Field
    minutes: float
    optional: set[str]
    notes: list[str]
    failures: list[str] = field(default_factory=list)
    costly: list[Estimator] = field(default_factory=list)  # the slow methods' models, which are all kept
    started: float = field(default_factory=time.perf_counter)

    def _left_out(self, name: str, reason: object, optional: bool) -> None:
        if optional:
            with noting(self.notes):
                warnings.warn(f"{name} is left out. {reason}", UnconfoundWarning, stacklevel=1)
        else:
            self.failures.append(f"{name} is left out. {reason}")

    def plan(self, teams: dict[str, list[Estimator]], planned: float = 0.0) -> cost.Plan:
        """``planned`` seconds are taken as spent already. A model that was asked for and cannot work is an error."""
        seconds = {}
        for name, team in teams.items():
            try:
                with noting(self.notes, f"{name}: "):
                    seconds[name] = cost.estimate_seconds(self.models.split, team, self.models.learners)
            except UnconfoundError as error:
                optional = all(name_of(each) in self.optional for each in team)
                if not optional and not self.models.scores:
                    raise
                self._left_out(name, error, optional)
        titles = {n: f"{n}, with {', '.join(each.METHOD for each in teams[n])}" for n in seconds if n in LEARNERS}
        spent, cheapest_first = time.perf_counter() - self.started + planned, sorted(seconds, key=seconds.__getitem__)
        return cost.Plan({name: seconds[name] for name in cheapest_first}, self.minutes, titles, spent, ("words",))

    def train(self, teams: dict[str, list[Estimator]], plan: cost.Plan) -> None:
        """One method's failure stops no other."""
        self.notes += plan.lines(only_skipped=True)
        for team in (name for name in teams if name in plan.affordable):
            for estimator in teams[team]:
                name = name_of(estimator)
                try:
                    with noting(self.notes, f"{name}: "):
                        self.models.add(estimator)
                except UnconfoundError as error:
                    self._left_out(name, error, name in self.optional and team in LEARNERS)
                except OutOfMemoryError:
                    self._left_out(name, "It ran out of memory. Lower --batch-size or --max-length.", False)
                finally:
                    self.costly += [self.models.models[name]] if team == name and name in self.models.models else []
