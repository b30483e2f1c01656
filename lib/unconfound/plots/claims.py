"""The verdicts, and our results beside the published ones."""

import textwrap
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D

from unconfound.plots.curves import colours_for, literal
from unconfound.plots.names import corpus_name, seed_count
from unconfound.plots.theme import BLUE, GREY, RED

VERDICT_STYLES = {"supported": (BLUE, "o"), "contradicted": (RED, "X"), "inconclusive": (GREY, "s")}
SHADE = "#CFE6F5"
_LOOKS_LIKE = {"holds": "supported", "fails": "contradicted"}  # a part's outcome, and the verdict whose style it takes
Decision = Any  # these two are from ``findings.claims``, which is a layer above this
Measured = Any


def _draw_part(measured: Measured, y: float, ax: Axes) -> None:
    colour, marker = VERDICT_STYLES[_LOOKS_LIKE.get(measured.outcome, "inconclusive")]
    ax.plot([measured.interval.low, measured.interval.high], [y, y], color=colour, linewidth=1.5)
    ax.plot(measured.interval.value, y, marker, color=colour, markersize=4.5)
    ax.update_datalim([(measured.part.test.margin, y)])


def _shade_where_it_holds(measured: Measured, edges: Sequence[float], ax: Axes) -> None:
    test, (left, right) = measured.part.test, ax.get_xlim()
    spans = {"above": (0, right), "at least": (test.margin, right), "within": (-test.margin, test.margin)}
    start, end = np.clip(spans[test.kind], left, right)
    ax.fill_betweenx(edges, start, end, color=SHADE, linewidth=0, antialiased=False, zorder=0)


def _bands(decisions: Sequence[Decision]) -> list[tuple[Measured, tuple[float, float]]]:
    """Each part that was run, with the top and bottom of its share of its claim's line."""
    return [
        band
        for y, each in enumerate(decisions)
        for band in zip(each.parts, pairwise(np.linspace(y - 0.4, y + 0.4, len(each.parts) + 1)), strict=True)
    ]


def _wording(decision: Decision) -> str:
    text = decision.claim.text.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return literal(textwrap.fill(text + " †" * decision.claim.consistently, 44))


def _evidence(decision: Decision) -> str:
    seeds = seed_count([each.seeds for each in decision.parts])
    return f"{decision.verdict}: {decision.scale}, {seeds}\n{'; '.join(decision.caveats)}".strip()


def plot_verdicts(decisions: Sequence[Decision], ax: Axes, unit: str) -> Axes:
    """For each claim, every part's effect and 95% interval, over the range in which that part would hold."""
    bands = _bands(decisions)
    ax.axvline(0, color="#444444", linewidth=1)
    for measured, edges in bands:
        _draw_part(measured, sum(edges) / 2, ax)
    ax.autoscale()
    ax.set(xlim=ax.get_xlim(), ylim=(len(decisions) - 0.4, -0.6), xlabel=f"effect ({unit})")
    for measured, edges in bands:
        _shade_where_it_holds(measured, edges, ax)
    ax.set_yticks(range(len(decisions)), map(_wording, decisions), size="small", linespacing=1)
    ax.grid(False, axis="y")
    for y, each in enumerate(decisions):
        text = _evidence(each) if each.parts else each.verdict
        colour, beside = VERDICT_STYLES.get(each.verdict, ("#A0A0A0",))[0], ax.get_yaxis_transform()
        ax.text(1.02, y, text, color=colour, va="center", size="small", linespacing=1, transform=beside)
    return ax


def plot_all_verdicts(decisions: Sequence[Decision], figure: FigureBase) -> None:
    """A panel for each paper. A whole figure is made as tall as the claims need."""
    if isinstance(figure, Figure):
        figure.set_size_inches(11, 2 + 0.39 * len(decisions))
    units = {"HyPA": "mostly AUPRC", "CFT": "points of F1"}
    papers = {name: [each for each in decisions if each.claim.paper.name == name] for name in units}
    axes = figure.subplots(len(papers), height_ratios=[len(own) + 1 for own in papers.values()])
    for ax, (name, own) in zip(axes, papers.items(), strict=True):
        plot_verdicts(own, ax, units[name]).set_title(name, loc="left")
    figure.suptitle(
        "A line is the 95% interval of one of a claim's comparisons: blue if that holds, red if it fails, else grey.\n"
        "It holds if it lies in the shade. Those not run are left out. † marks a claim said to hold throughout.",
        size="small",
    )


def plot_beside_published(
    ours: pd.DataFrame, published: pd.DataFrame, methods: Sequence[str], ax: Axes, benchmarks: Sequence[str] = ()
) -> Axes:
    """Tidy rows of one metric and setting, by corpus: a dot for each of our seeds, a bar for a published mean.

    ``benchmarks`` get the first columns, with or without rows, so that several panels can line up.
    """
    corpora = list(dict.fromkeys(map(corpus_name, [*benchmarks, *published["benchmark"], *ours["benchmark"]])))
    colours = colours_for(methods)
    for method, shift in zip(methods, np.linspace(-0.5, 0.5, len(methods) + 2)[1:-1], strict=True):
        for rows, marker, size in ((published, "_", 14), (ours, "o", 5)):
            own = rows[rows["method"] == method]
            x = [corpora.index(corpus_name(name)) + shift for name in own["benchmark"]]
            width = 3 if marker == "_" else 0
            ax.plot(x, own["value"], marker, color=colours[method], markersize=size, markeredgewidth=width, alpha=0.85)
    ax.set_xticks(range(len(corpora)), [textwrap.fill(literal(name), 13) for name in corpora], size="small")
    ax.set_xticks(np.arange(len(corpora) - 1) + 0.5, minor=True)
    ax.set_xlim(-0.5, len(corpora) - 0.5)
    ax.grid(False, axis="x")
    ax.grid(True, axis="x", which="minor")
    keys = [Line2D([], [], color=colour, marker="s", linestyle="", label=name) for name, colour in colours.items()]
    keys.append(Line2D([], [], color="black", linewidth=3, label="published"))
    keys.append(Line2D([], [], color="black", marker="o", linestyle="", label="our seeds"))
    ax.legend(handles=keys, loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    return ax
