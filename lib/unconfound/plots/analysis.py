"""How HyPA works: the figures of chapter 07, from tidy rows. Bands and dots show the seeds."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from unconfound.plots.theme import GREY, GROUP_COLOURS, INDIGO, METHOD_COLOURS, WINE
from unconfound.plots.variants import along, plot_by_method


def _along_lambda(rows: pd.DataFrame, metric: str, ax: Axes, colour: str, label: str | None = None) -> None:
    own = along(rows, f"{metric}_at_")
    sns.lineplot(own, x="at", y="value", marker="o", color=colour, label=label, errorbar=("pi", 100), ax=ax)
    ax.set(xlabel="λ")


def plot_representation(rows: pd.DataFrame, axes: Sequence[Axes]) -> None:
    """Figure 3, on two axes, from the rows of the ``analysis`` study."""
    _along_lambda(rows, "sensitivity", axes[0], METHOD_COLOURS["HyPA"])
    _along_lambda(rows, "probe_accuracy", axes[1], INDIGO)
    axes[1].axhline(0.5, color=GREY, linewidth=1, label="guessing")
    axes[0].set(ylabel="sensitivity (log-odds)", ylim=(0, None), title="Does Z move the margin?")
    axes[1].set(ylabel="probe accuracy", ylim=(0.4, 1.02), title="Can Z be read from the state?")
    for ax in axes:
        for i, at in enumerate(rows.loc[rows["metric"] == "lambda", "value"].unique()):
            ax.axvline(at, color="black", linestyle=":", label=None if i else "oracle λ (sees test rows)")
    axes[1].legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)


def plot_departure(rows: pd.DataFrame, ax: Axes) -> None:
    """The change in margin that the linearisation predicts, the one that happens, and the size of their difference."""
    _along_lambda(rows, "predicted", ax, GREY, "change in the linearised model")
    _along_lambda(rows, "moved", ax, METHOD_COLOURS["HyPA"], "change in the real model")
    _along_lambda(rows, "departure", ax, WINE, "difference between the two")
    ax.set(ylabel="root mean square (log-odds)")
    ax.legend(fontsize="small")


def plot_gaps(rows: pd.DataFrame, axes: Sequence[Axes]) -> None:
    """Figure 6, on two axes, from rows that hold one selection for each method."""
    for ax, (metric, name) in zip(axes, {"delta_fpr": "ΔFPR", "delta_tpr": "ΔTPR"}.items(), strict=True):
        plot_by_method(rows, metric, ax)
        ax.set(xlabel=f"{name} between the groups (lower is better)", xlim=(-0.02, None))


def plot_clouds(points: Mapping[float, NDArray[np.float32]], groups: NDArray[np.int64], name: str = "Z") -> Figure:
    """Figures 2, 9 and 10: one t-SNE panel for each λ, coloured and marked by a 0/1 column."""
    columns = min(4, len(points) + 1)
    lines = len(points) // columns + 1
    figure, axes = plt.subplots(lines, columns, figsize=(2.4 * columns, 2.3 * lines), squeeze=False)
    for ax in axes.flat[len(points) :]:
        ax.axis("off")
    for ax, (at, cloud) in zip(axes.flat, points.items(), strict=False):
        for group, (colour, marker) in enumerate(zip(GROUP_COLOURS, "o^", strict=True)):
            shown = cloud[groups == group].T
            ax.scatter(*shown, s=12, alpha=0.7, color=colour, marker=marker, linewidths=0, label=f"{name} = {group}")
        ax.set(title=f"λ = {at:g}", xticks=[], yticks=[])
    axes.flat[-1].legend(*axes.flat[0].get_legend_handles_labels(), loc="center", markerscale=2.5)
    return figure
