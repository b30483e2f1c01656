"""HyPA: tune a task prompt, find the source's direction in the model linearised there, and move along it."""

from dataclasses import replace

from torch import Tensor

from unconfound.data.cells import cell_counts, cell_of, require_all_cells
from unconfound.evaluation.fairness import margin_gaps
from unconfound.evaluation.logits import Floats
from unconfound.hypa.arithmetic import compose
from unconfound.hypa.tuning import Tuned
from unconfound.learners.prompt import Prompt, PromptModel
from unconfound.learners.task import Rows, Task
from unconfound.methods.base import Candidates


def phase_2_rows(learner: Prompt, task: Task, balanced: bool = False) -> Task:
    """The first ``confounder_rows`` training rows, or at most as many with equal cells."""
    most, task = learner.settings.confounder_rows or len(task.train), task.validated_evenly() if balanced else task
    train = task.train.equal_cells(most) if balanced else task.train[:most]
    return replace(task, train=train, validation=task.validation[: learner.settings.confounder_validation_rows])


def about_source(learner: Prompt, task: Task) -> Task:
    return task.about_source(swapped=learner.settings.coding == "swapped")


def source_gap(at_zero: Floats, at_one: Floats, rows: Rows) -> tuple[float, float]:
    """The source gap at λ = 0 and its slope, from a linearised model's margins at λ = 0 and λ = 1."""
    require_all_cells(cell_counts(*rows.cells))
    first, second = (margin_gaps(margins, cell_of(*rows.cells))["source_gap"] for margins in (at_zero, at_one))
    return first, second - first


def confounder_vector(learner: Prompt, task: Task) -> Tuned:
    """Phase 2: τ_c^lin, anchored at P_t unless the settings say otherwise."""
    settings = learner.settings
    anchor = learner.fit(task).prompt if settings.anchor == "task" else learner.start(task.seed)
    rows = phase_2_rows(learner, task, balanced=settings.confounder_mix == "balanced")
    return learner.linear_vector(anchor, about_source(learner, rows), settings.confounder)


def over_lambdas(learner: Prompt, task: Task, found: Candidates) -> Candidates:
    """``found`` with the grid of λ. The source coded 1 needs raising, by a λ above 0, if positives were rare in it."""
    rare_in_1 = ((task.alpha or 1) < 1) != (learner.settings.coding == "swapped")
    grid = tuple(sorted({0.0, *learner.settings.lambdas}))
    return replace(found, grid=grid, strength="lambda", sign=1 if rare_in_1 else -1)


def along(learner: Prompt, task: Task, vector: Tensor) -> Candidates:
    """P_t + λ ``vector``."""
    tuned = learner.fit(task).prompt
    return over_lambdas(learner, task, Candidates(lambda at: PromptModel(learner, compose(tuned, vector, at))))


def fit(learner: Prompt, task: Task) -> Candidates:
    vector = confounder_vector(learner, task).value

    def gap() -> tuple[float, float]:
        rows = phase_2_rows(learner, task, balanced=learner.settings.confounder_mix == "balanced").train
        at_zero, at_one = learner.linear_margins(learner.fit(task).prompt, vector[None], rows.texts)
        return source_gap(at_zero, at_one, rows)

    return replace(along(learner, task, vector), source_gap=gap)
