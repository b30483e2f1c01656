"""A whole figure for each of the papers' figures, from the tidy rows of one study."""

from collections.abc import Callable, Sequence

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unconfound.evaluation.shift import CURVE_PREFIX
from unconfound.plots.analysis import plot_departure, plot_gaps, plot_representation
from unconfound.plots.contest import plot_contest
from unconfound.plots.curves import colours_for, literal
from unconfound.plots.names import shift_name
from unconfound.plots.ratios import plot_f1_by_ratio, plot_fit_curves
from unconfound.plots.variants import (
    DEFAULT,
    model_names,
    plot_draw_spread,
    plot_f1_boxes,
    plot_panels,
    plot_parameters,
    variation_of,
)

BOXED = ("SFT", "SWA", "WISE", "CFT", "CFT-N", "CFT-C", "CFT-adjusted")


def _panels(count: int, width: float, height: float, sharey: bool = True) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, list(figure.subplots(1, count, sharey=sharey, squeeze=False)[0])


def _under(rows: pd.DataFrame, rule: str) -> pd.DataFrame:
    """One selection for each method: ``rule`` where it has that, and else its only one."""
    has_rule = rows["method"].isin(rows.loc[rows["selection"] == rule, "method"])
    return rows[(rows["selection"] == rule) | ~has_rule]


def _by_setting(rows: pd.DataFrame, plot: Callable[[pd.DataFrame, Axes], object], height: float = 4) -> Figure:
    """A panel for each setting, two to a line."""
    settings = sorted(rows["setting"].unique())
    columns, lines = min(2, len(settings)), (len(settings) + 1) // 2
    width = 2.4 + 4.4 * columns + 1.2 * (rows["method"].nunique() > 4)
    figure = Figure(figsize=(width, height * lines), layout="constrained")
    for place, setting in enumerate(settings, 1):
        ax = figure.add_subplot(lines, columns, place, sharey=figure.axes[0] if figure.axes else None)
        plot(rows[rows["setting"] == setting], ax)
        ax.set_title(literal(f"trained with {shift_name(setting)}"))
    return figure


def _plot_mean_curves(rows: pd.DataFrame, ax: Axes) -> None:
    shown = _under(rows[rows["metric"].str.startswith(CURVE_PREFIX)], "reweighted")
    colours = colours_for(shown["method"].unique())
    for (method, selection), own in shown.groupby(["method", "selection"], sort=False):
        sns.lineplot(
            x=own["metric"].str.removeprefix(CURVE_PREFIX).astype(float).to_numpy(),
            y=own["value"].to_numpy(),
            color=colours[str(method)],
            linestyle="-" if method in ("HyPA", "task-only") else "--",
            label=method if selection == "none" else f"{method} ({selection})",
            errorbar=("pi", 100),
            err_kws={"alpha": 0.1, "linewidth": 0},
            ax=ax,
        )
    ax.axvline(
        float(rows["setting"].iloc[0].removeprefix("alpha=").partition(",")[0]),
        color="black",
        linestyle=":",
        label="training α",
    )
    ax.set(xscale="log", xlabel="test α", ylabel="AUPRC")
    ax.set_xticks([0.1, 0.2, 1, 5, 10], ["0.1", "0.2", "1", "5", "10"])
    ax.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2)


def shift_curves(rows: pd.DataFrame) -> Figure:
    """Each method's curve, with λ and κ from the reweighted rule."""
    return _by_setting(rows, _plot_mean_curves, height=4.8)


def gaps(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of error gaps, which not every recorded seed has."""
    return rows[rows["metric"].isin(["delta_fpr", "delta_tpr"])]


def error_gaps(rows: pd.DataFrame) -> Figure | None:
    """HyPA's Figure 6, with λ from the paper's rule."""
    if (rows := gaps(rows)).empty:
        return None
    figure, axes = _panels(2, 9.6, 3.2)
    plot_gaps(_under(rows, "worst_group"), axes)
    figure.supxlabel("A model that gives nearly every text one answer has small gaps too.", fontsize="small")
    return figure


def analysis(rows: pd.DataFrame) -> Figure:
    """HyPA's Figure 3, and the departure from the linearisation."""
    figure, axes = _panels(3, 13, 4.2, sharey=False)
    plot_representation(rows, axes[:2])
    plot_departure(rows, axes[2])
    sns.move_legend(axes[2], "upper center", bbox_to_anchor=(0.5, -0.2))
    return figure


def _variants(rows: pd.DataFrame, metrics: Sequence[str], lines: pd.Series) -> Figure | None:
    if rows.empty:
        return None
    figure, axes = _panels(len(metrics), 11, 1.6 + 0.45 * lines.nunique())
    plot_panels(rows, metrics, axes, lines)
    return figure


def anchor(rows: pd.DataFrame) -> Figure | None:
    """HyPA's Figures 4a and 7, under the oracle as in the paper."""
    rows = rows[rows["selection"] == "oracle"]
    lines = variation_of(rows).replace(DEFAULT, "default anchor") + ", oracle λ" if len(rows) else rows["setting"]
    return _variants(rows, ["in_distribution", "ood", "adjusted_integral"], lines)


def hypa_ablations(rows: pd.DataFrame) -> Figure | None:
    """HyPA's Figures 4b and 5, and our ablations, with λ from the paper's rule."""
    rows = _under(rows[variation_of(rows) != "tuning=linear"], "worst_group")
    lines = model_names(rows) + ", " + variation_of(rows) if len(rows) else rows["setting"]
    return _variants(rows, ["in_distribution", "ausc", "adjusted_integral"], lines)


def linear_tuning(rows: pd.DataFrame) -> Figure | None:
    """HyPA's Figure 8."""
    rows = rows[variation_of(rows) == "tuning=linear"]
    return _variants(rows, ["in_distribution", "ood", "ausc"], model_names(rows))


def parameters(rows: pd.DataFrame) -> Figure:
    """HyPA's Figure 11, with λ from the paper's rule."""
    figure, axes = _panels(1, 8, 4)
    plot_parameters(_under(rows, "worst_group"), axes[0])
    return figure


def f1_by_ratio(rows: pd.DataFrame) -> Figure:
    return _by_setting(rows[rows["method"] != "SFT-matched"], plot_f1_by_ratio)  # it has only one ratio


def followed(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the methods whose fit was recorded through training."""
    return rows[rows["method"].isin(rows.loc[rows["metric"] == "kept_epoch", "method"])]


def depth_of_fit(rows: pd.DataFrame) -> Figure | None:
    return None if (rows := followed(rows)).empty else _by_setting(rows, plot_fit_curves)


def boxed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["method"].isin(BOXED)]


def f1_boxes(rows: pd.DataFrame) -> Figure | None:
    """CFT's Figures 4-6."""
    if (rows := boxed(rows)).empty:
        return None
    figure, axes = _panels(1, 10, 4)
    plot_f1_boxes(rows, axes[0])
    return figure


def cft_ablations(rows: pd.DataFrame) -> Figure | None:
    """CFT's Figures 7 and 8, and our ablations."""
    lines = variation_of(rows)
    kept = ~lines.str.startswith("samples=")
    lines = lines if rows["backbone"].nunique() == 1 else model_names(rows) + ", " + lines
    return _variants(rows[kept], ["f1_90", "f1_10", "auroc_10"], lines[kept])


def samples(rows: pd.DataFrame) -> Figure | None:
    """CFT's Figure 9."""
    if not variation_of(rows).str.startswith("samples=").any():
        return None
    figure, axes = _panels(1, 7.6, 3.8)
    plot_draw_spread(rows, axes[0])
    return figure


def contest(rows: pd.DataFrame) -> Figure:
    return plot_contest(rows, Figure(layout="constrained"))
