"""Signs that a model is of no use, whatever its other figures say."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score

from unconfound.evaluation.logits import as_logits, predicted_classes
from unconfound.evaluation.selection import NEAR_CHANCE_AUROC

FEW_OTHER_ANSWERS = 0.05  # as a share of the rows that do have another class than the commonest answer


def auroc_inside_sources(scores: ArrayLike, labels: ArrayLike, sources: ArrayLike | None = None) -> float:
    """The mean AUROC of one class against the rest, among texts of one source. Knowing the source cannot raise it."""
    logits, y = as_logits(scores).astype(np.float64), np.asarray(labels)
    z = np.zeros(len(y)) if sources is None else np.asarray(sources)
    found, weights = [], []
    for k in np.unique(y):
        odds = logits[:, k] - np.logaddexp.reduce(np.delete(logits, k, axis=1), axis=1)
        for inside in (z == source for source in np.unique(z)):
            if rarer := min(np.sum(y[inside] == k), np.sum(y[inside] != k)):
                found.append(roc_auc_score(y[inside] == k, odds[inside]))
                weights.append(rarer)
    return float(np.average(found, weights=weights)) if found else 0.5


def doubts(scores: ArrayLike, labels: ArrayLike, sources: ArrayLike | None = None) -> list[str]:
    """A sentence for each sign, from held-out rows."""
    found, answers, y = [], predicted_classes(scores), np.asarray(labels)
    if (auroc := auroc_inside_sources(scores, y, sources)) < NEAR_CHANCE_AUROC:
        where = "" if sources is None else " among texts of one source"
        found.append(
            f"It is near chance: its AUROC{where} is {auroc:.2f}, and guessing gets 0.50. Add rows, or try another "
            "learner."
        )
    usual = np.bincount(answers).argmax()
    if np.sum(answers != usual) <= FEW_OTHER_ANSWERS * np.sum(y != usual):
        found.append(f"It gives one answer for {np.mean(answers == usual):.0%} of the held-out rows.")
    return found
