"""What ``unconfound audit`` prints: its doubts, its text and its JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from unconfound.cli.output import aligned
from unconfound.data.binary import classes_line
from unconfound.data.tables import Examples
from unconfound.evaluation.audit import Audit
from unconfound.evaluation.fairness import FairnessGaps
from unconfound.evaluation.statistics import Interval

BAR_WIDTH = 40
FEW_ROWS, FEW_GROUPS = 40, 10  # in a cell
BACKWARDS = 0.47  # chance is 0.5
TITLES = {
    "slope": "slope (0 is flat)",
    "ausc": "area under the curve (higher is better)",
    "adjusted_integral": "adjusted integral (lower is better)",
    "minimum": "lowest point of the curve",
    "mean_accuracy": "mean accuracy of the cells",
    "worst_accuracy": "accuracy in the worst cell",
    "accuracy": "accuracy at these rows' mix",
    "accuracy_unlinked": "accuracy if label and source were unlinked",
    "accuracy_trained": "accuracy at the training alpha",
    "accuracy_reversed": "accuracy if their link were reversed",
    "accuracy_best_mix": "accuracy at a strong link that suits the model",
    "accuracy_worst_mix": "accuracy at the reverse of that link",
    "auprc_lowest_alpha": "AUPRC at alpha 0.1",
    "auprc_highest_alpha": "AUPRC at alpha 10",
}


def shown(interval: Interval, sign: str = "") -> list[str]:
    return [f"{interval.value:{sign}.3f}", f"({interval.low:{sign}.3f} to {interval.high:{sign}.3f})"]


def bounds(interval: Interval) -> list[float]:
    return [interval.low, interval.high]


@dataclass(frozen=True, eq=False)
class AuditReport:
    """A model is a column. Those with scores have ``thresholds``, and with two sources also ``gaps``."""

    examples: Examples
    audit: Audit
    thresholds: dict[str, float]
    gaps: dict[str, FairnessGaps]
    classes: list[str]
    sources: list[str]
    resamples: int

    @property
    def models(self) -> list[str]:
        return list(self.audit.found.accuracy)

    @property
    def alpha_given(self) -> bool:
        return self.audit.trained is not None

    def doubts(self) -> Iterator[str]:
        examples, counts = self.examples, self.audit.counts
        if (smallest := counts[counts > 0].min()) < FEW_ROWS:
            yield f"The smallest cell has only {smallest} of the rows, so these figures are noisy."
        if len(examples.groups):
            fewest = pd.Series(examples.groups).groupby([examples.labels, examples.confounder]).nunique().min()
            if fewest < FEW_GROUPS:
                yield f"A cell has rows from only {fewest} of the groups, so the intervals may be too narrow."
        if empty := int((counts == 0).sum()):
            yield f"No rows are in {empty} of the {counts.size} cells, so the mean and the worst leave those out."
        for model, threshold in self.thresholds.items():
            scores, whose = examples.score_columns[model], f" in {model!r}" if len(self.models) > 1 else ""
            metric = "ausc" if model in self.audit.found.reports else "mean_accuracy"
            if self.audit.found.values(model, metric)[0] < BACKWARDS:
                yield (
                    f"The scores{whose} rank {examples.label_values[1]!r} low. "
                    "If they are for the other label, give --positive-label."
                )
            if not scores.min() <= threshold < scores.max():
                yield (
                    f"All scores{whose} are on one side of {threshold:g}, so the gaps and the accuracy say nothing. "
                    "Give --threshold."
                )
        for model, predicted in examples.predictions.items():
            if np.ptp(predicted) == 0:
                yield f"Column {model!r} has one answer for every row, so that model has learnt nothing."

    def _model_object(self, model: str) -> dict[str, Any]:
        metrics = self.audit.metrics(model)
        found: dict[str, Any] = {name: interval.value for name, interval in metrics.items()}
        if report := self.audit.found.reports.get(model):
            found |= {"alpha_train": report.alpha_train, **report.metrics(), "curve": report.curve.to_dict("records")}
        if gaps := self.gaps.get(model):
            found |= {"fpr": gaps.fpr, "tpr": gaps.tpr, **gaps.metrics()}
        ys, zs, counts = self.examples.label_values, self.examples.confounder_values, self.audit.counts
        cells = [
            {"label": ys[y], "confounder": zs[z], "rows": int(counts[y, z]), "accuracy": each.value}
            | {"interval": bounds(each)}
            for (y, z), each in self.audit.cells(model).items()
        ]
        intervals = {name: bounds(interval) for name, interval in metrics.items()}
        return found | {"threshold": self.thresholds.get(model), "cells": cells, "intervals": intervals}

    def as_object(self) -> dict[str, Any]:
        """The first model's figures are at the top level."""
        examples, models = self.examples, {model: self._model_object(model) for model in self.models}
        found = {
            "rows": len(examples.labels),
            "rows_left_out": examples.rows_left_out,
            "label_values": examples.label_values,
            "positive_label": examples.label_values[1] if len(self.classes) == 2 else None,
            "confounder_values": examples.confounder_values,
            "resamples": self.resamples,
            "rows_resampled": self.audit.rows_drawn,
            **models[self.models[0]],
        }
        differences = [
            {"column": model, "minus": self.models[0], "metric": name, "value": each.value, "interval": bounds(each)}
            for model, metrics in self.audit.differences().items()
            for name, each in metrics.items()
        ]
        return found | ({"columns": models, "differences": differences} if differences else {})

    def _curve_lines(self, model: str, metrics: dict[str, Interval]) -> list[str]:
        report, gaps = self.audit.found.reports[model], self.gaps[model]
        curve = report.curve.iloc[::2].itertuples(index=False)
        bars = [f"  {alpha:5.2f}  {auprc:.3f}  {'#' * round(BAR_WIDTH * auprc)}" for alpha, auprc in curve]
        titles = TITLES | {
            "in_distribution": f"in distribution (AUPRC at alpha {report.alpha_train:.3g})",
            "ood": f"out of distribution (at alpha {1 / report.alpha_train:.3g})",
        }
        ends = ["auprc_lowest_alpha", "auprc_highest_alpha", "slope", "ausc"]
        summary = [[titles[name], *shown(metrics[name])] for name in (report.metrics() if self.alpha_given else ends)]
        rates = [
            [f"score above {gaps.threshold:g}", *self.sources, "gap", ""],
            ["false positive rate", *(f"{rate:.3f}" for rate in gaps.fpr), *shown(metrics["delta_fpr"])],
            ["true positive rate", *(f"{rate:.3f}" for rate in gaps.tpr), *shown(metrics["delta_tpr"])],
        ]
        return ["  alpha  AUPRC", *bars, "", *aligned(summary), "", *aligned(rates), ""]

    def _model_lines(self, model: str) -> list[str]:
        metrics = self.audit.metrics(model)
        rule = f", predicting by a score above {self.thresholds[model]:g}" if model in self.thresholds else ""
        cells = [[f"cell{rule}", "rows", "accuracy", ""]]
        for (y, z), each in self.audit.cells(model).items():
            cells.append([f"{self.classes[y]}, {self.sources[z]}", f"{self.audit.counts[y, z]:,}", *shown(each)])
        titles = TITLES | {"mean_accuracy": f"{TITLES['mean_accuracy']} (guessing gets {1 / len(self.classes):.3f})"}
        if not self.alpha_given and not self.audit.linked:  # there is no link to reverse
            del metrics["accuracy_reversed"]
        summary = [[titles[name], *shown(each)] for name, each in metrics.items() if "accuracy" in name]
        return [
            *(["", f"Column {model!r}"] if len(self.models) > 1 else []),
            "",
            *(self._curve_lines(model, metrics) if model in self.gaps else []),
            *aligned(cells),
            "",
            *aligned(summary),
        ]

    def _difference_lines(self) -> Iterator[str]:
        for model, metrics in self.audit.differences().items():
            name, gain = next(iter(metrics.items()))
            verdict = "better than" if gain.low > 0 else "worse than" if gain.high < 0 else "not clearly different from"
            measure = TITLES[name].partition(" (")[0]
            yield f"\n{model!r} is {verdict} {self.models[0]!r} in the {measure}. The differences, on the same rows:"
            yield from aligned([[TITLES[metric], *shown(each, "+")] for metric, each in metrics.items()])

    def lines(self) -> list[str]:
        rows, values = len(self.examples.labels), self.examples.label_values
        opening = f"{rows:,} rows." + (f" A high score means {values[1]!r}" if self.thresholds else "")
        if self.gaps:
            opening += f"; alpha is its rate at {self.sources[1]} over {self.sources[0]}"
        lines = [opening.removesuffix(".") + ".", classes_line(values)]
        if self.gaps and not self.alpha_given:
            lines.append("The training alpha is unknown, so both ends of the curve are shown. --alpha-train gives it.")
        units = "whole groups" if len(self.examples.groups) else "the rows"
        lines.append(f"In brackets are 95% intervals, from {self.resamples:,} redraws of {units}.")
        if self.audit.rows_drawn < rows:
            lines.append(
                f"They rest on a sample of {self.audit.rows_drawn:,} rows, so they are wider than all rows would give."
            )
        return [
            *lines,
            *(line for model in self.models for line in self._model_lines(model)),
            *self._difference_lines(),
        ]
