"""Methods and ablated settings side by side, from tidy rows. A large mark is a mean, and small ones are the seeds."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import PurePosixPath

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from unconfound.plots.curves import LEAST_SPAN, colours_for, literal

AXIS_NAMES = {
    "in_distribution": "in-distribution AUPRC",
    "ood": "OOD AUPRC",
    "ausc": "AUSC",
    "auroc_10": "AUROC at 10%",
    "adjusted_integral": "adjusted integral (lower is better)",
    **{f"f1_{ratio}": f"macro-F1 at {ratio}%" for ratio in (90, 70, 50, 30, 10)},
}
DEFAULT = "default"
MARKERS = "osD^vP*X<>ph"


def variation_of(rows: pd.DataFrame) -> pd.Series:
    """What each row's setting varies, such as ``level=2``, or ``default``."""
    return rows["setting"].str.partition(",")[2].replace("", DEFAULT)


def along(rows: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """The rows whose metric is ``prefix`` and a number, such as ``f1_10``, with that number under ``at``."""
    at = rows["metric"].str.extract(rf"^{prefix}(-?\d[\d.e+-]*)$")[0]
    return rows.assign(at=at.astype(float)).dropna(subset="at")


def model_names(rows: pd.DataFrame) -> pd.Series:
    return rows["backbone"].map(lambda name: PurePosixPath(name).name)


def plot_variants(rows: pd.DataFrame, metric: str, ax: Axes, lines: pd.Series | None = None) -> Axes:
    """One line of the plot for each value of ``lines``, by default the variation, with a mark for each method."""
    shown = rows.assign(line=(variation_of(rows) if lines is None else lines).map(literal))
    # From all the rows, since panels share their lines and legend, and a line may lack this metric.
    order, colours = list(shown["line"].unique()), colours_for(shown["method"].unique())
    named = shown["line"].equals(shown["method"].map(literal))  # then a shape would add nothing to the line's name
    shown = shown[shown["metric"] == metric]
    for (method, colour), marker in zip(colours.items(), cycle("o" if named else MARKERS)):
        own = shown[shown["method"] == method]
        shared = shown.groupby("line")["method"].transform("nunique")[own.index] > 1
        offset = 0.5 * ((list(colours).index(method) + 0.5) / len(colours) - 0.5)
        place = own["line"].map(order.index).astype(float) + shared * offset  # with no rows, the map would stay text
        ax.scatter(own["value"], place, s=14, color=colour, alpha=0.5, linewidths=0)
        means = own["value"].groupby(place).mean()
        ax.scatter(means, means.index, s=60, color=colour, marker=marker, label=literal(method))
    middle = shown["value"].mean() if len(shown) else 0.5  # so that a tiny difference looks tiny
    ax.update_datalim([(middle - LEAST_SPAN / 2, 0), (middle + LEAST_SPAN / 2, 0)], updatey=False)
    ax.set_yticks(range(len(order)), order)
    ax.set(xlabel=AXIS_NAMES.get(metric, metric), ylim=(len(order) - 0.5, -0.5))
    ax.locator_params(axis="x", nbins=4)
    ax.margins(x=0.15)
    return ax


def plot_by_method(rows: pd.DataFrame, metric: str, ax: Axes) -> Axes:
    return plot_variants(rows, metric, ax, rows["method"])


def plot_panels(
    rows: pd.DataFrame, metrics: Sequence[str], axes: Sequence[Axes], lines: pd.Series | None = None
) -> None:
    """``plot_variants`` for several metrics, on axes that share their lines, with one legend."""
    for ax, metric in zip(axes, metrics, strict=True):
        plot_variants(rows, metric, ax, lines)
    axes[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")


def plot_parameters(rows: pd.DataFrame, ax: Axes) -> Axes:
    """HyPA's Figure 11: AUSC against the number of tuned parameters, from rows with one selection for each method."""
    table = rows.pivot_table(index=["method", "seed"], columns="metric", values="value", sort=False).reset_index()
    for (method, colour), marker in zip(colours_for(table["method"].unique()).items(), cycle(MARKERS)):
        own = table[table["method"] == method]
        ax.scatter(own["parameters"], own["ausc"], s=14, color=colour, alpha=0.5, linewidths=0)
        ax.scatter(own["parameters"].mean(), own["ausc"].mean(), s=70, color=colour, marker=marker, label=method)
    ax.set(xscale="log", xlabel="tuned parameters", ylabel="AUSC")
    ax.margins(0.12)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    return ax


def plot_f1_boxes(rows: pd.DataFrame, ax: Axes) -> Axes:
    """CFT's Figures 4-6: at each ratio, a box over the seeds for each method, and the seeds themselves."""
    shown = rows.assign(ratio=rows["metric"].str.extract(r"^f1_(\d+)$")[0]).dropna(subset="ratio")
    common = {"x": "ratio", "y": "value", "hue": "method", "palette": colours_for(shown["method"].unique()), "ax": ax}
    sns.boxplot(shown, fill=False, showfliers=False, gap=0.15, legend=False, **common)
    sns.stripplot(shown, dodge=True, jitter=False, size=5, **common)
    ax.set(xlabel="test rows whose marker agrees with the label (%)", ylabel="macro-F1")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
    return ax
