"""The recommendation, made on the choice rows alone, and what the test rows then say of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from unconfound.comparison.split import Split
from unconfound.data.binary import require_same_length, to_scores
from unconfound.errors import InputError
from unconfound.estimators.inputs import whole_number
from unconfound.evaluation import usefulness
from unconfound.evaluation.accuracy import tilted_shares
from unconfound.evaluation.advice import recommend
from unconfound.evaluation.bootstrap import ACCURACIES, LEAST_RESAMPLES, METRICS, Interval, Resampled, resample
from unconfound.evaluation.calibration import calibrate, mix_weights, reliability
from unconfound.evaluation.fairness import FairnessGaps, fairness_gaps
from unconfound.evaluation.logits import Floats, as_scores

REMEDIES = ("HyPA", "CFT")  # unless ``judge`` is told the rivals, every other name is a control
LEAST_TO_RECOMMEND = (
    5  # choice rows in each of four cells, or in half of more: with fewer, the intervals are far too narrow
)
SHOWN = 3  # cures that a sentence names


def in_words(gain: Interval) -> str:
    return f"{gain.value:+.3f} (95% interval {gain.low:+.3f} to {gain.high:+.3f})"


@dataclass(frozen=True)
class Recommendation:
    """``method`` is the cure to use, and ``control`` the best of its controls. If no cure is the best model,
    ``method`` is None and ``control`` is that model. ``gains`` are each cure's over its own entry in ``controls``.
    """

    method: str | None
    control: str
    gains: dict[str, Interval]
    enough_rows: bool
    controls: dict[str, str] = field(default_factory=dict)
    helped: tuple[str, ...] = ()
    metric: str = "AUSC"

    @property
    def best(self) -> str:
        return self.method or self.control

    @property
    def headline(self) -> str:
        if self.helped and not self.method:
            return f"Use {self.control}: it beats every cure that helped its own learner."
        return f"Use {self.method}." if self.method else "No method helped."

    @property
    def leading(self) -> list[str]:
        """The recommended cure, and those with the largest gains."""
        return sorted(self.gains, key=lambda name: (name != self.method, -self.gains[name].value))[:SHOWN]

    @property
    def reason(self) -> str:
        parts = ["The choice rows decided it." if self.method else f"On the choice rows, {self.control} did best."]
        if not self.enough_rows:
            return f"{parts[0]} A cell has fewer than {LEAST_TO_RECOMMEND} of those rows, too few to show any gain."
        for name in self.leading:
            gain = self.gains[name]
            outcome = "is a clear loss" if gain.high < 0 else "cannot be told from noise"
            if gain.low > 0:
                outcome = (
                    "is a clear gain" if name in self.helped else "is a gain, but its worst case is lower or in doubt"
                )
            parts.append(
                f"Against {self.controls[name]}, {name} moves {self.metric} by {in_words(gain)}, which {outcome}."
            )
        return " ".join(parts)


@dataclass(frozen=True, eq=False)
class Comparison:
    """``test``, ``gaps`` and ``reliability`` are measured on the test rows, which have no say in ``recommendation``.

    ``doubts`` has the signs that a model is of no use, and ``mix`` is the one that the models were calibrated for.
    """

    split: Split
    recommendation: Recommendation
    test: Resampled
    gaps: dict[str, FairnessGaps]
    resamples: int
    doubts: dict[str, list[str]]
    reliability: pd.DataFrame  # of the best model
    mix: float | None

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*METRICS, *ACCURACIES) if self.test.reports else ACCURACIES

    @property
    def test_gains(self) -> dict[str, Interval]:
        return {name: self.test.interval(name, minus=control) for name, control in self.recommendation.controls.items()}

    @property
    def check(self) -> str:
        """Whether the test rows bear the recommendation out."""
        method, gains = (
            self.recommendation.method,
            {name: self.test_gains[name] for name in self.recommendation.leading},
        )
        figures = "; ".join(f"{name} {in_words(gain)}" for name, gain in gains.items()) or "no cure was tried"
        if method:
            outcome = "confirm the gain" if gains[method].low > 0 else "do not confirm the gain, so treat it as a lead"
        elif ahead := [name for name, gain in gains.items() if gain.low > 0 and not self.doubts[name]]:
            outcome = f"favour {' and '.join(ahead)}, which is a lead to check on more rows"
        else:
            outcome = "show no clear gain either"
        return f"The test rows, which had no part in this choice, {outcome}: {figures}."

    def accuracy_at(self, name: str, mix: float) -> Floats:
        """On the test rows and then on each draw, with every class counting equally, when the link between label and
        source is as in training (``mix`` = 1), absent (0) or reversed (-1).
        """
        judged = self.split.counts(self.split.test) > 0
        shares = tilted_shares(self.split.counts(self.split.fit), mix) * judged
        return self.test.accuracy[name] @ (shares / shares.sum(axis=1, keepdims=True))[judged] / len(shares)

    def table(self) -> pd.DataFrame:
        """Test metrics, one row per method."""
        lines = {
            name: {metric: self.test.values(name, metric)[0] for metric in METRICS if self.test.reports}
            | (self.gaps[name].metrics() if self.gaps else {})
            | {metric: self.test.values(name, metric)[0] for metric in ACCURACIES}
            for name in self.test.accuracy
        }
        return pd.DataFrame.from_dict(lines, orient="index")


def _checked(split: Split, name: str, values: ArrayLike) -> Floats:
    classes = split.shape[0]
    if classes > 2 and np.shape(values)[1:] != (classes,):
        raise InputError(f"{name}'s scores need a column for each of the {classes} classes. Give its logits.")
    scores = to_scores(np.ravel(values) if classes > 2 else values, f"{name}'s scores")
    scores = scores.reshape(-1, classes) if classes > 2 else scores
    require_same_length(held_out_texts=split.held_out_texts, scores=scores)
    return scores


def judge(
    split: Split,
    scores: Mapping[str, ArrayLike],
    resamples: int = 1000,
    seed: int = 0,
    *,
    rivals: Mapping[str, Sequence[str]] | None = None,
    doubts: Mapping[str, Sequence[str]] | None = None,
    mix: float | None = None,
) -> Comparison:
    """``scores`` holds each model's margins, or logits, on ``split.held_out_texts``. Add any of your own as a control.

    ``rivals`` names the cures, each with its controls. With a ``mix``, each model is first calibrated for it on the
    choice rows. ``doubts`` adds to those that the choice rows raise.
    """
    whole_number("resamples", resamples, LEAST_RESAMPLES)
    plain = [name for name in scores if name not in (REMEDIES if rivals is None else rivals)]
    if not plain or (rivals is None and len(plain) == len(scores)):
        raise InputError(f"There is nothing to compare. Give scores for {' or '.join(REMEDIES)}, and for a control.")
    rivals = {name: plain for name in scores if name in REMEDIES} if rivals is None else rivals
    (y, z), (test_y, test_z) = ((part["label"], part["confounder"]) for part in (split.choice, split.test))
    choice, test, stated, found = {}, {}, {}, {}
    for name, values in scores.items():
        choice[name], test[name] = np.split(_checked(split, name, values), [len(y)])
        stated[name] = test[name]
        if mix is not None:
            fitted = calibrate(choice[name], y, mix_weights(y, z, mix))
            stated[name] = fitted.logits(test[name])
            choice[name], test[name] = (as_scores(fitted.evidence(part[name])) for part in (choice, test))
        found[name] = [*usefulness.doubts(choice[name], y, z), *(doubts or {}).get(name, ())]

    counts, resampled = split.counts(split.choice), resample(split.choice, choice, split.alpha, resamples, seed)
    enough = bool((np.min if split.alpha else np.median)(counts[counts > 0]) >= LEAST_TO_RECOMMEND)
    verdict = recommend(
        resampled, rivals, plain, barred=[n for n in scores if found[n] or (n in rivals and not enough)]
    )
    use, metric = verdict.use, "AUSC" if resampled.reports else "mean accuracy by cell"
    cure, control = use if use in rivals else None, verdict.controls.get(use, use)
    advice = Recommendation(cure, control, verdict.gains, enough, verdict.controls, tuple(verdict.helped), metric)

    gaps = {name: fairness_gaps(test_y, each, test_z, threshold=0) for name, each in test.items() if split.alpha}
    bins = reliability(stated[use], test_y, mix_weights(test_y, test_z, mix or 0))
    return Comparison(
        split, advice, resample(split.test, test, split.alpha, resamples, seed), gaps, resamples, found, bins, mix
    )
