"""Picking one of a method's candidates. A rule sees scores and rows, and knows nothing of the method."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from unconfound.errors import UnconfoundWarning, unknown
from unconfound.evaluation.accuracy import cell_report
from unconfound.evaluation.logits import predicted_classes
from unconfound.evaluation.selection import RULES, Choice, choose, warn_if_on_edge
from unconfound.learners.task import Rows, Task
from unconfound.methods.base import Candidates

if TYPE_CHECKING:
    from unconfound.learners.base import Model

VALIDATION_RULES = ("worst_group", "reweighted")


@dataclass(frozen=True)
class Fitted:
    """A model with every choice made."""

    model: "Model"
    choice: Choice | None  # if there was anything to choose
    details: Mapping[str, float]  # with the chosen strength under its name

    @property
    def selection(self) -> str:
        return self.choice.rule if self.choice else "none"


def select(found: Candidates, task: Task, rule: str, test: Rows | None = None) -> Choice:
    """On the task's choice rows. Only the oracle is given ``test`` rows instead.

    With more than two classes or sources, ``reweighted`` is the cells' mean accuracy, and ``worst_group`` the lowest.
    """
    if rule not in (RULES if test else VALIDATION_RULES):
        raise unknown("selection rule", rule, VALIDATION_RULES)
    rows, judged = test or task.choice, None if test else found.judged
    scores, (y, z) = {at: judged(at) if judged else found.model(at).scores(rows.texts) for at in found.grid}, rows.cells
    if task.two_by_two:
        choice = choose(rule, scores, y, z, task.alpha or 1.0, found.neutral, warn_on_edge=False)
    else:
        reports = {at: cell_report(y, predicted_classes(each), z) for at, each in scores.items()}
        criteria = {at: r.mean_accuracy if rule == "reweighted" else r.worst_accuracy for at, r in reports.items()}
        choice = Choice(rule, max(criteria, key=lambda at: (criteria[at], -abs(at - found.neutral))), criteria)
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
        return Fitted(found.model(0.0), None, found.details)
    choice = select(found, task, rule, test)
    return Fitted(found.model(choice.value), choice, {found.strength: choice.value, **found.details})
