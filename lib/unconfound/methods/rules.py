"""Picking one of a method's candidates. A rule sees scores and rows, and knows nothing of the method."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from unconfound.errors import InputError, UnconfoundWarning, unknown
from unconfound.evaluation.accuracy import cell_report
from unconfound.evaluation.logits import predicted_classes
from unconfound.evaluation.selection import RULES, Choice, choose, warn_if_on_edge
from unconfound.learners.task import Rows, Task
from unconfound.methods.base import Candidates, Method
from unconfound.methods.strays import absorbed

if TYPE_CHECKING:
    from unconfound.learners.base import Model

VALIDATION_RULES = ("worst_group", "reweighted")
SOURCE_GAP = "source_gap"  # a rule that scores no candidate, and reads training rows only
LAMBDA_RULES = (*VALIDATION_RULES, SOURCE_GAP, "oracle")
NO_GAP = (
    f"The {SOURCE_GAP} rule is for HyPA and LinPA, whose vectors are tuned in a linearised model. "
    f"Use {' or '.join(VALIDATION_RULES)}."
)


@dataclass(frozen=True)
class Fitted:
    """A model with every choice made."""

    model: "Model"
    choice: Choice | None  # if there was anything to choose
    details: Mapping[str, float]  # with the chosen strength under its name

    @property
    def selection(self) -> str:
        return self.choice.rule if self.choice else "none"


def applies(rule: str | None, method: Method) -> bool:
    """A vector that was tuned in the real model, as PA's is, barely moves the linearised one, and so closes no gap."""
    return rule != SOURCE_GAP or method.cost.gradients is not None


def _closing_the_gap(found: Candidates) -> Choice:
    """The strength at which the linearised model's source gap is 0, or else the end of the grid that is nearest it."""
    if found.source_gap is None:
        raise InputError(NO_GAP)
    gap, slope = found.source_gap()
    value = min(max(round(-gap / slope, 4), found.grid[0]), found.grid[-1]) if slope else found.neutral
    return Choice(SOURCE_GAP, value, {at: -abs(gap + at * slope) for at in sorted({*found.grid, value})})


def _best_scored(found: Candidates, task: Task, rule: str, test: Rows | None) -> Choice:
    """With more than two classes or sources, ``reweighted`` is the cells' mean accuracy, ``worst_group`` the lowest."""
    if rule not in (RULES if test else VALIDATION_RULES):
        raise unknown("selection rule", rule, [*VALIDATION_RULES, SOURCE_GAP])
    rows, judged = absorbed(test or task.choice), None if test else found.judged
    scores, (y, z) = {at: judged(at) if judged else found.model(at).scores(rows.texts) for at in found.grid}, rows.cells
    if task.two_by_two:
        return choose(rule, scores, y, z, task.alpha or 1.0, found.neutral)
    reports = {at: cell_report(y, predicted_classes(each), z) for at, each in scores.items()}
    criteria = {at: r.mean_accuracy if rule == "reweighted" else r.worst_accuracy for at, r in reports.items()}
    return Choice(rule, max(criteria, key=lambda at: (criteria[at], -abs(at - found.neutral))), criteria)


def select(found: Candidates, task: Task, rule: str, test: Rows | None = None) -> Choice:
    """On the task's choice rows. Only the oracle is given ``test`` rows instead."""
    choice = _closing_the_gap(found) if rule == SOURCE_GAP else _best_scored(found, task, rule, test)
    if choice.value * found.sign < 0:
        warnings.warn(
            f"The {rule} rule chose λ = {choice.value:g}, and only a λ {'above' if found.sign > 0 else 'below'} 0 can "
            "remove this shortcut. The model may have learnt too little, or the rows be too few to choose on.",
            UnconfoundWarning,
            stacklevel=2,
        )
    elif found.sign:
        warn_if_on_edge(choice)
    return choice


def settle(found: Candidates, task: Task, rule: str = "reweighted", test: Rows | None = None) -> Fitted:
    if found.strength is None:
        return Fitted(found.model(0.0), None, found.details_at(0.0))
    choice = select(found, task, rule, test)
    return Fitted(found.model(choice.value), choice, found.details_at(choice.value))
