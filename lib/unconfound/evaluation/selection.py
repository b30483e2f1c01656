"""The named rules that choose λ, or any other strength, from scored rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from unconfound.data.cells import cell_weights
from unconfound.errors import unknown, warn
from unconfound.evaluation.shift import shift_report

NEAR_CHANCE_AUROC = 0.6
Vector = NDArray[np.generic]


def worst_group(y: Vector, scores: Vector, z: Vector, alpha_train: float) -> float:
    """The paper's rule: AUPRC inside the group where positives were rare in training. For validation rows."""
    group = z == (1 if alpha_train < 1 else 0)
    weights = cell_weights(y, z, alpha_train)  # all equal, unless the large cells were capped
    return float(average_precision_score(y[group], scores[group], sample_weight=weights[group]))


def reweighted(y: Vector, scores: Vector, z: Vector, alpha_train: float) -> float:
    """Our rule: the AUSC of the validation rows, reweighted to every α."""
    return shift_report(y, scores, z, alpha_train).ausc


def oracle(y: Vector, scores: Vector, z: Vector, alpha_train: float) -> float:
    """The paper's Appendix B.1: the lowest adjusted integral on the **test** rows. A bound, not a method."""
    return -shift_report(y, scores, z, alpha_train).adjusted_integral


RULES: dict[str, Callable[[Vector, Vector, Vector, float], float]] = {
    "worst_group": worst_group,
    "reweighted": reweighted,
    "oracle": oracle,
}


@dataclass(frozen=True)
class Choice:
    """The chosen strength, and the rule's criterion (higher is better) for every candidate."""

    rule: str
    value: float
    criteria: dict[float, float]


def choose(
    rule: str,
    scores: Mapping[float, ArrayLike],
    labels: ArrayLike,
    confounder: ArrayLike,
    alpha_train: float,
    neutral: float = 0.0,
) -> Choice:
    """The candidate whose ``scores`` the rule likes best. Ties go to the one nearest ``neutral``."""
    if rule not in RULES:
        raise unknown("selection rule", rule, RULES)
    y, z = np.asarray(labels), np.asarray(confounder)
    criteria = {value: RULES[rule](y, np.asarray(s), z, alpha_train) for value, s in sorted(scores.items())}
    best = max(criteria, key=lambda value: (round(criteria[value], 12), -abs(value - neutral)))
    return Choice(rule, best, criteria)


def warn_if_on_edge(choice: Choice) -> None:
    """For λ, whose 0 is no correction and so no edge."""
    if choice.value != 0 and choice.value in (min(choice.criteria), max(choice.criteria)):
        chose = f"The {choice.rule} rule chose {choice.value:g}"
        warn(f"{chose}, the edge of its grid. A wider grid may hold a better value.")


def auroc_within_groups(
    labels: ArrayLike, scores: ArrayLike, confounder: ArrayLike, names: Sequence[object] = ("Z=0", "Z=1")
) -> tuple[float, float]:
    """AUROC inside Z=0 and inside Z=1: the task signal a shortcut cannot explain. Warns when it is near chance."""
    y, s, z = np.asarray(labels), np.asarray(scores), np.asarray(confounder)
    first, second = (float(roc_auc_score(y[z == group], s[z == group])) for group in (0, 1))
    if min(first, second) < NEAR_CHANCE_AUROC:
        warn(
            f"The task model is near chance inside a group (AUROC {first:.2f} in {names[0]}, {second:.2f} in "
            f"{names[1]}). Removing a shortcut cannot add task signal: train longer, or give a prompt an "
            "instruction, a template and label words that fit the task."
        )
    return first, second
