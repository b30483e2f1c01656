"""The head to head, from tidy ``contest`` rows: what each method scores, what it costs, and what it must know."""

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from unconfound.errors import InputError
from unconfound.plots.curves import literal
from unconfound.plots.names import backbone_name, cell_name, seeds_shown
from unconfound.plots.theme import GREY, METHOD_COLOURS

NEEDS = {0: ("o", "needs no Z"), 1: ("D", "needs Z of validation rows"), 2: ("s", "needs Z of training rows too")}


def method_colour(method: str) -> str:
    return METHOD_COLOURS.get(method, GREY)


def _draw_backbone(rows: pd.DataFrame, axes: list[Axes], ends: tuple[str, str]) -> None:
    methods = list(rows["method"].unique())
    for place, method in enumerate(methods):
        own, colour = rows[rows["method"] == method].groupby("metric")["value"], method_colour(method)
        mean, low, high = own.mean(), own.min(), own.max()
        marker = NEEDS[int(mean["needs_z"] + mean["needs_z_in_training"])][0]
        for ax, metric in zip(axes, ("ausc", ends[1], "seconds"), strict=True):
            ax.plot([low[metric], high[metric]], [place, place], color=colour, linewidth=2)
            ax.plot(mean[metric], place, marker, color=colour, markersize=7, clip_on=False, zorder=3)
        axes[1].plot(mean[list(ends)], [place, place], ":", color=colour, linewidth=1)
        axes[1].plot(mean[ends[0]], place, marker, color=colour, markerfacecolor="white", markersize=7)
    for ax in axes:
        ax.set_yticks(range(len(methods)), map(literal, methods) if ax is axes[0] else [""] * len(methods))
        ax.set_ylim(len(methods) - 0.4, -0.6)


def plot_contest(rows: pd.DataFrame, figure: Figure | None = None) -> Figure:
    """One benchmark and setting, with a row of panels for each backbone. Points are means; bars span the seeds."""
    if len(rows[["benchmark", "setting"]].drop_duplicates()) != 1 or not (rows["metric"] == "needs_z").any():
        raise InputError("These are not the rows of one contest. Give the contest rows of one benchmark and setting.")
    backbones, injected = dict(list(rows.groupby("backbone", sort=False))), (rows["metric"] == "f1_10").any()
    ends = ("f1_90", "f1_10") if injected else ("in_distribution", "ood")
    heights = [own["method"].nunique() for own in backbones.values()]
    figure = figure or plt.figure(layout="constrained")
    figure.set_size_inches(10, 1.9 + 0.28 * sum(heights))
    grid = figure.subplots(len(heights), 3, sharex="col", squeeze=False, height_ratios=heights)
    for axes, (backbone, own) in zip(grid, backbones.items(), strict=True):
        _draw_backbone(own, list(axes), ends)
        axes[0].set_ylabel(literal(backbone_name(str(backbone))))
    shifted = "macro-F1 at 10% (filled) and 90% (open)" if injected else "AUPRC: OOD (filled), in-dist. (open)"
    for ax, label in zip(grid[-1], ("AUSC", shifted, "seconds to obtain the model"), strict=True):
        ax.set_xlabel(label, fontsize="small")
        ax.locator_params(axis="x", nbins=4)
    grid[-1][2].set_xlim(left=0)
    keys = [Line2D([], [], marker=marker, color=GREY, linestyle="", label=label) for marker, label in NEEDS.values()]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, fontsize="small")
    cell = cell_name(rows["benchmark"].iloc[0], rows["setting"].iloc[0])
    figure.suptitle(literal(f"{cell}: {seeds_shown(rows, 'mean and range')}"), fontsize="medium")
    return figure
