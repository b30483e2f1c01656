"""Any models' outputs on the same rows: their shift curves and accuracy by cell, with intervals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.backend.seeds import random_stream
from unconfound.data.cells import cell_numbers, cell_shares, cell_table
from unconfound.data.link import measure_link
from unconfound.errors import InputError
from unconfound.evaluation.accuracy import tilted_shares
from unconfound.evaluation.advice import joint_intervals
from unconfound.evaluation.bootstrap import ACCURACIES, METRICS, Resampled, interval_of, resample
from unconfound.evaluation.shift import ALPHA_GRID, ShiftReport, shift_report
from unconfound.evaluation.statistics import Interval

MOST_ROWS_DRAWN = 20_000  # shared evenly among the cells,
LEAST_ROWS_DRAWN = 1_000  # but a cell is not thinned below this
Codes = NDArray[np.int64]
Floats = NDArray[np.float64]


def around(values: Floats) -> Interval:
    """``interval_of``, stretched to hold the value: the worst of many cells is lower in nearly every draw."""
    found = interval_of(values)
    return Interval(found.value, min(found.low, found.value), max(found.high, found.value))


def size_of(values: Floats) -> Interval:
    """The interval of an absolute value, which reaches 0 if the sign is in doubt."""
    found = around(values)
    low, high = sorted([abs(found.low), abs(found.high)])
    return Interval(abs(found.value), 0.0 if found.low <= 0 <= found.high else low, high)


def curve_of(report: ShiftReport) -> Floats:
    """A report's points, in the order of a draw's."""
    return np.array([*report.curve["auprc"], report.in_distribution, report.ood])


@dataclass(frozen=True, eq=False)
class Audit:
    """``counts`` is [class, source]. The intervals come from ``rows_drawn`` of the rows, and the values from all.

    ``trained`` is the mix of the training rows, if that is known, and ``linked`` whether these rows have a clear link.
    """

    found: Resampled
    counts: Codes
    rows_drawn: int
    trained: Floats | None
    linked: bool

    def _mixes(self, model: str) -> dict[str, Floats]:
        """The cells' shares behind each accuracy. The ends have a link as strong as those of the shift curve."""
        accuracy, judged = np.full(self.counts.shape, np.nan), self.counts > 0
        accuracy[judged] = self.found.accuracy[model][0]
        for axis in (0, 1):  # what is left is how well it does in a cell, beyond what its class and source explain
            accuracy -= np.nanmean(accuracy, axis, keepdims=True)
        suited = np.where(accuracy > 0, ALPHA_GRID[-1], 1) * judged
        ends = {name: tilted_shares(self.counts, tilt, suited) for name, tilt in (("best", 1), ("worst", -1))}
        found = {"accuracy": self.counts.astype(float), "accuracy_unlinked": tilted_shares(self.counts, 0)}
        if self.trained is not None:
            return found | {"accuracy_trained": self.trained, "accuracy_reversed": tilted_shares(self.trained, -1)}
        found["accuracy_reversed"] = tilted_shares(self.counts, -1) if self.linked else ends["worst"]
        return found | {f"accuracy_{name}_mix": shares for name, shares in ends.items()}

    def cells(self, model: str) -> dict[tuple[int, int], Interval]:
        """The accuracy in each (class, source) that has rows."""
        places = np.argwhere(self.counts).tolist()
        return {(y, z): around(each) for (y, z), each in zip(places, self.found.accuracy[model].T, strict=True)}

    def metrics(self, model: str) -> dict[str, Interval]:
        """Accuracy; with two classes and two sources the gaps in error rates; and with scores too, the curve's."""
        accuracy, found = self.found.accuracy[model], {}
        if model in self.found.reports:
            points = np.vstack([curve_of(self.found.reports[model]), self.found.draws[model]])  # [1 + draw, α]
            curves, trained, x = points[:, :-2], points[:, -2], np.log10(ALPHA_GRID)
            found = {metric: around(self.found.values(model, metric)) for metric in METRICS}
            found |= {"auprc_lowest_alpha": around(curves[:, 0]), "auprc_highest_alpha": around(curves[:, -1])}
            found["slope"] = size_of(np.polyfit(x, curves.T, 1)[0])
            found["adjusted_integral"] = around(
                np.trapezoid(abs(curves - trained[:, None]), x) / np.ptp(x) + 1 - trained
            )
        if self.counts.shape == (2, 2):
            found["delta_fpr"] = size_of(accuracy[:, 1] - accuracy[:, 0])
            found["delta_tpr"] = size_of(accuracy[:, 3] - accuracy[:, 2])
        found |= {metric: around(self.found.values(model, metric)) for metric in ACCURACIES}
        mixes = {name: shares[self.counts > 0] for name, shares in self._mixes(model).items()}
        return found | {name: around(accuracy @ shares / shares.sum()) for name, shares in mixes.items()}

    def differences(self) -> dict[str, dict[str, Interval]]:
        """Each later model less the first, on the same draws. The first metric's intervals all hold together."""
        first, *others = self.found.accuracy
        ranked = len(self.found.reports) == len(self.found.accuracy)
        found = self.found if ranked else Resampled({}, {}, self.found.accuracy)
        headline, *rest = dict.fromkeys([*found.headline, *ACCURACIES])
        return {
            model: {headline: gain, **{metric: around(found.values(model, metric, first)) for metric in rest}}
            for model, gain in joint_intervals(found, dict.fromkeys(others, first)).items()
        }


def margins(scores: Floats, threshold: float) -> Floats:
    """Ranks that are above 0 where the score is above ``threshold``. Subtracting it would tie the smallest scores."""
    values, ranks = np.unique(scores, return_inverse=True)
    return ranks + 0.5 - np.searchsorted(values, threshold, side="right")


def votes(predicted: Codes, labels: Codes) -> NDArray[np.int8]:
    """Scores that give these predictions. One that is no label becomes a wrong label."""
    classes = labels.max() + 1
    predicted = np.where(predicted < 0, (labels + 1) % classes, predicted)
    return (2 * predicted - 1).astype(np.int8) if classes == 2 else np.eye(classes, dtype=np.int8)[predicted]


def recentred(part: Resampled, whole: Resampled) -> Resampled:
    """The draws of some rows, moved to lie around the values of all."""
    shifts = {name: curve_of(report) - curve_of(part.reports[name]) for name, report in whole.reports.items()}
    accuracy = {name: (draws - draws[0] + whole.accuracy[name]).clip(0, 1) for name, draws in part.accuracy.items()}
    return Resampled(whole.reports, {name: (part.draws[name] + by).clip(0, 1) for name, by in shifts.items()}, accuracy)


def _shares_at(alpha: float, counts: Codes) -> Floats:
    """With these rows' shares of each class and source, or with halves where α is impossible with those."""
    try:
        return cell_shares(alpha, counts[1].sum() / counts.sum(), counts[:, 1].sum() / counts.sum()).reshape(2, 2)
    except InputError:
        return cell_shares(alpha).reshape(2, 2)


def threshold_behind(scores: Floats, predicted: Codes) -> float | None:
    """A cut of ``scores`` that gives these 0/1 predictions, or None if there is none."""
    highest, lowest = scores[predicted == 0].max(initial=-np.inf), scores[predicted == 1].min(initial=np.inf)
    if (predicted < 0).any() or highest >= lowest:
        return None
    return float(highest if highest > -np.inf else np.nextafter(lowest, -np.inf))


def audit(
    rows: pd.DataFrame,
    scores: Mapping[str, tuple[Floats, float]],
    predictions: Mapping[str, Codes],
    alpha: float | None,
    resamples: int,
    seed: int,
) -> Audit:
    """``rows`` is as for ``resample``. Each of the ``scores`` comes with its threshold.

    Only a sample of a large cell is redrawn, so its intervals are wider than all its rows would give.
    """
    y, z = rows["label"].to_numpy(), rows["confounder"].to_numpy()
    outputs: dict[str, NDArray[np.number]] = {name: margins(*each) for name, each in scores.items()}
    outputs |= {name: votes(predicted, y) for name, predicted in predictions.items()}
    counts, linked = cell_table(y, z), measure_link(y, z, rows["group"].to_numpy() if "group" in rows else None).clear
    trained = None if alpha is None else _shares_at(alpha, counts)
    if alpha is None and not linked and scores and counts.shape == (2, 2):  # the end that suits the first model
        curve = shift_report(y, next(iter(outputs.values())), z).curve["auprc"]
        alpha = float(ALPHA_GRID[0 if curve.iloc[0] > curve.iloc[-1] else -1])
    cells, order = cell_numbers(y, z), random_stream(seed, "audit rows").permutation(len(rows))
    most = max(LEAST_ROWS_DRAWN, MOST_ROWS_DRAWN // (cells.max() + 1)) if len(rows) > MOST_ROWS_DRAWN else len(rows)
    drawn = np.sort(pd.Series(order).groupby(cells[order]).head(most).to_numpy())
    if len(drawn) == len(rows):
        found = resample(rows, outputs, alpha, resamples, seed)
    else:
        whole = resample(rows[["label", "confounder"]], outputs, alpha, 0, seed)
        alpha = next((report.alpha_train for report in whole.reports.values()), None)
        part = resample(rows.iloc[drawn], {name: each[drawn] for name, each in outputs.items()}, alpha, resamples, seed)
        found = recentred(part, whole)
    reports = {name: report for name, report in found.reports.items() if name in scores}  # labels rank nothing
    return Audit(Resampled(reports, found.draws, found.accuracy), counts, len(drawn), trained, linked)
