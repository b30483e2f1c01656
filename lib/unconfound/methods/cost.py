"""The one model of how long a method takes: rows, times passes over them, times what a row costs its learner."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from unconfound.backend.schedule import Schedule
from unconfound.learners.rates import Rates

Pieces = dict[str, float]  # the cost of each piece of work, if training runs to its last step
EARLY = 1 / 3  # of a schedule: the length of the training run named "early"


class Rows(NamedTuple):
    train: int
    validation: int
    scored: int  # once the model is chosen


@dataclass(frozen=True)
class Cost:
    """What a method asks of its learner. Methods that name the same training run share it."""

    trains: tuple[str, ...] = ("plain",)
    factor: float | Callable[[Any], float] = 1  # of its steps' cost over the plain model's; it may read the settings
    reads: str | None = None  # whose features of the training and validation rows it needs
    gradients: str | None = None  # where it linearises: at the "task" prompt on Phase 2's rows, or at the "start"
    grid: str | None = None  # the setting whose values each cost a pass over the validation rows

    def pieces(self, name: str, settings: Any, rows: Rows, rates: Rates) -> Pieces:
        if not settings.SCHEDULE:  # the features are made once, and a fit takes about as long whatever the cure
            fits = dict.fromkeys([*self.trains, name], rows.train * rates.step)
            return {"features": sum(rows) * rates.score, **fits}
        tries = len(getattr(settings, self.grid)) - 1 if self.grid else 0
        found = {f"{name} scores": (tries * rows.validation + rows.scored) * rates.score}
        if self.reads:
            found[f"{self.reads} features"] = (rows.train + rows.validation) * rates.score
        if self.gradients:
            phase_2 = min(rows.train, settings.confounder_rows or rows.train) + rows.validation
            found[f"{name} gradients"] = (phase_2 if self.gradients == "task" else sum(rows)) * rates.gradient
        factor = self.factor(settings) if callable(self.factor) else self.factor
        training = getattr(settings, settings.SCHEDULE)
        shared = {"plain": 1, "early": EARLY}
        return found | {run: _training(training, rows, rates, shared.get(run, factor)) for run in self.trains}


def _training(training: Schedule, rows: Rows, rates: Rates, factor: float) -> float:
    per_epoch, steps = math.ceil(rows.train / training.batch_size), training.steps(rows.train)
    evaluations = math.ceil(steps / (training.evaluate_every or per_epoch))
    return steps * factor * rates.step * rows.train / per_epoch + evaluations * rates.score * rows.validation
