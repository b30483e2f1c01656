"""The figure of an audit: shift curves where there are any, and accuracy by cell."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unconfound.evaluation.audit import Audit
from unconfound.evaluation.fairness import FairnessGaps
from unconfound.plots.curves import colours_for, literal, plot_shift_curves
from unconfound.plots.fairness import plot_group_rates

MOST_CELLS = 40


def plot_cells(
    found: Audit, names: Mapping[str, str], classes: Sequence[str], sources: Sequence[str], ax: Axes
) -> None:
    """Each model's accuracy in each cell, with its interval. Of very many cells, the first model's worst are drawn."""
    cells = {model: found.cells(model) for model in names}
    first = next(iter(cells.values()))
    shown = sorted(sorted(first, key=lambda cell: first[cell].value)[:MOST_CELLS])
    colours = colours_for(names.values())
    for i, (model, name) in enumerate(names.items()):
        value, low, high = np.array([[(each := cells[model][cell]).value, each.low, each.high] for cell in shown]).T
        y = np.arange(len(shown)) + 0.6 * ((i + 0.5) / len(names) - 0.5)
        ax.errorbar(value, y, xerr=[value - low, high - value], fmt="o", ms=4, color=colours[name], label=literal(name))
    ax.axvline(1 / len(classes), color="#444444", linestyle=":", linewidth=1.2, label="guessing")
    ax.set_yticks(range(len(shown)), [literal(f"{classes[y]}, {sources[z]}") for y, z in shown], fontsize="small")
    which = f", in the worst {len(shown)} of {len(first):,} cells" if len(shown) < len(first) else ""
    ax.set(xlim=(-0.02, 1.02), ylim=(len(shown) - 0.5, -0.5), xlabel=f"accuracy, with its 95% interval{which}")
    ax.legend(fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def audit_figure(
    found: Audit,
    names: Mapping[str, str],
    classes: Sequence[str],
    sources: Sequence[str],
    gaps: Mapping[str, FairnessGaps],
) -> Figure:
    """``names`` says how to show each model, and ``classes`` and ``sources`` how to show each code."""
    reports = {names[model]: report for model, report in found.found.reports.items()}
    if not reports:
        cells = min(int(np.count_nonzero(found.counts)), MOST_CELLS)
        figure = Figure(figsize=(8, 1.6 + cells * (0.16 + 0.08 * min(len(names), 5))))
        plot_cells(found, names, classes, sources, figure.subplots())
        return figure
    figure = Figure(figsize=(10, 3.8))
    left, right = figure.subplots(1, 2)
    plot_shift_curves(reports, ax=left)
    if len(names) == 1:
        plot_group_rates(next(iter(gaps.values())), sources, ax=right)
    else:
        plot_cells(found, names, classes, sources, right)
    return figure
