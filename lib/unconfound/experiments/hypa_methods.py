"""Methods as functions from a run to scores by split, over the registry's."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from torch import Tensor

from unconfound.errors import unknown
from unconfound.evaluation.logits import Floats, as_logits
from unconfound.evaluation.selection import RULES, Choice
from unconfound.learners.base import Model, Saved
from unconfound.learners.task import Texts
from unconfound.methods import base, linpa, pa, registry
from unconfound.methods.rules import VALIDATION_RULES
from unconfound.sweeps import hypa_tables
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.hypa_tables import CONTROLS, main_results


@dataclass(frozen=True)
class Candidates:
    """``score(strength, split)`` gives margins. A method with nothing to choose has the one strength 0."""

    score: Callable[[float, str], Floats]
    parameters: int
    grid: tuple[float, ...] = (0.0,)
    strength: str | None = None


@dataclass(frozen=True)
class _BySplit(Model):
    run: HypaRun
    found: Candidates
    at: float

    def logits(self, texts: Texts) -> Floats:
        return as_logits(self.found.score(self.at, next(s for s in self.run.tables if self.run.texts(s) == texts)))

    @property
    def parameters(self) -> int:
        return self.found.parameters

    def save(self, folder: Path) -> Saved:
        raise TypeError("Scores by split are no model. Register the method to save it.")


def _as_models(run: HypaRun, found: Candidates) -> base.Candidates:
    return base.Candidates(partial(_BySplit, run, found), found.grid, found.strength, float(found.strength == "kappa"))


def _registered(method: str, run: HypaRun) -> Candidates:
    found = run.candidates(method)
    size = found.model(found.grid[0]).parameters
    return Candidates(lambda at, split: run.margins(found.model(at), split), size, found.grid, found.strength)


METHODS: dict[str, Callable[[HypaRun], Candidates]] = {
    name: partial(_registered, name) for name, method in registry.METHODS.items() if method.learners == ("prompt",)
}


def of_prompt(run: HypaRun, prompt: Tensor, tuned: bool = True) -> Candidates:
    return Candidates(lambda _, split: run.scores(prompt, split), prompt.numel() * tuned)


def pa_vector(run: HypaRun) -> Tensor:
    return pa.vector(run.learner, run.problem)


def linpa_vectors(run: HypaRun) -> tuple[Tensor, Tensor]:
    return linpa.vectors(run.learner, run.problem)


def candidates(run: HypaRun, method: str) -> Candidates:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    return METHODS[method](run)


def select(run: HypaRun, found: Candidates, rule: str) -> Choice | None:
    return run.fit(_as_models(run, found), rule).choice


def evaluate(
    run: HypaRun, methods: Iterable[str], rules: Iterable[str] = tuple(RULES)
) -> dict[tuple[str, str], dict[str, float]]:
    return hypa_tables.evaluate(run, methods, rules, lambda _, method: _as_models(run, candidates(run, method)))
