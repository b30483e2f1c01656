"""A comparison's figures."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from unconfound.comparison.verdict import Comparison
from unconfound.evaluation.accuracy import TILTS
from unconfound.evaluation.bootstrap import PERCENTILES
from unconfound.plots.curves import colours_for, literal, plot_shift_curves
from unconfound.plots.theme import BLUE, GREY, RED

MOST_CURVES = 6


def _mark_chance(ax: Axes, level: float) -> None:
    ax.axhline(level, color=GREY, linestyle="--", linewidth=1.2, label="guessing")
    ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def plot_curves(comparison: Comparison, ax: Axes) -> None:
    """Test curves: every model's, or of many the leading ones'. The best model and its control have 95% bands."""
    test, advice = comparison.test, comparison.recommendation
    main = list(dict.fromkeys([advice.control, advice.best, *advice.leading]))
    reports = test.reports if len(test.reports) <= MOST_CURVES else {name: test.reports[name] for name in main}
    ax, colours = plot_shift_curves(reports, ax=ax), colours_for(reports)
    for name in main[:2]:
        ax.fill_between(reports[name].curve["alpha"], *test.band(name), color=colours[name], alpha=0.12, lw=0)
    _mark_chance(ax, 0.5)


def plot_mixes(comparison: Comparison, ax: Axes) -> None:
    """Test accuracy as the link between label and source fades and reverses, for the best model and its control."""
    advice = comparison.recommendation
    for name, colour in {advice.control: RED, advice.best: BLUE}.items():
        found = np.array([comparison.accuracy_at(name, mix) for mix in TILTS])
        ax.plot(TILTS, found[:, 0], color=colour, linewidth=2, label=literal(name))
        ax.fill_between(TILTS, *np.percentile(found[:, 1:], PERCENTILES, axis=1), color=colour, alpha=0.12, lw=0)
    ax.set_xticks([1, 0, -1], ["as in your table", "no link", "reversed"])
    ax.set(xlim=(1.05, -1.05), xlabel="link between label and source", ylabel="accuracy")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _mark_chance(ax, 1 / len(comparison.split.coded.classes))


def plot_reliability(comparison: Comparison, ax: Axes) -> None:
    """The best model's stated probabilities against what happened, on the test rows."""
    bins = comparison.reliability
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1.2, label="exactly right")
    ax.plot(bins["stated"], bins["observed"], "o-", color=BLUE, label=literal(comparison.recommendation.best))
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", xlabel="stated probability", ylabel="share that came true")
    ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def plot_gains(comparison: Comparison, ax: Axes) -> None:
    """Each cure's paired difference from its own control, on the choice rows and on the test rows."""
    advice = comparison.recommendation
    parts = {"choice rows": (advice.gains, -0.15, GREY), "test rows": (comparison.test_gains, 0.15, BLUE)}
    for part, (gains, shift, colour) in parts.items():
        places = np.arange(len(gains)) + shift
        ax.hlines(places, [gain.low for gain in gains.values()], [gain.high for gain in gains.values()], colour, lw=2)
        ax.plot([gain.value for gain in gains.values()], places, "o", color=colour, markersize=5, label=part)
    ax.axvline(0, color="#444444", linewidth=1)
    ax.set_yticks(range(len(advice.gains)), map(literal, advice.gains))
    ax.set(ylim=(len(advice.gains) - 0.5, -0.5), xlabel=f"{advice.metric} minus its control's, with 95% interval")
    ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def draw_result(result: Any, figure: Figure) -> None:
    figure.set_size_inches(8.6, 3.6)
    plot_mixes(result.comparison, ax=figure.subplots())
