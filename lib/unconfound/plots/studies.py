"""Each of the papers' figures, drawn into an empty figure from the tidy rows of one study."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unconfound.evaluation.shift import CURVE_PREFIX
from unconfound.plots.analysis import plot_departure, plot_gaps, plot_representation
from unconfound.plots.curves import colours_for, literal
from unconfound.plots.names import shift_name
from unconfound.plots.ratios import plot_draw_spread, plot_f1_by_ratio, plot_fit_curves
from unconfound.plots.variants import (
    DEFAULT,
    along,
    model_names,
    plot_f1_boxes,
    plot_panels,
    plot_parameters,
    variation_of,
)


def _panels(figure: Figure, count: int, width: float, height: float, sharey: bool = True) -> list[Axes]:
    figure.set_size_inches(width, height)
    return list(figure.subplots(1, count, sharey=sharey, squeeze=False)[0])


def _under(rows: pd.DataFrame, rule: str) -> pd.DataFrame:
    """One selection for each method: ``rule`` where it has that, and else its only one."""
    has_rule = rows["method"].isin(rows.loc[rows["selection"] == rule, "method"])
    return rows[(rows["selection"] == rule) | ~has_rule]


def _by_setting(
    plot: Callable[[pd.DataFrame, Axes], object], rows: pd.DataFrame, figure: Figure, height: float = 4
) -> None:
    """A panel for each setting, two to a line."""
    settings = sorted(rows["setting"].unique())
    columns, lines = min(2, len(settings)), (len(settings) + 1) // 2
    figure.set_size_inches(2.4 + 4.4 * columns + 1.2 * (rows["method"].nunique() > 4), height * lines)
    for place, setting in enumerate(settings, 1):
        ax = figure.add_subplot(lines, columns, place, sharey=figure.axes[0] if figure.axes else None)
        plot(rows[rows["setting"] == setting], ax)
        ax.set_title(literal(f"trained with {shift_name(setting)}"))


def _plot_mean_curves(rows: pd.DataFrame, ax: Axes) -> None:
    shown = _under(along(rows, CURVE_PREFIX), "reweighted")
    colours = colours_for(shown["method"].unique())
    for (method, selection), own in shown.groupby(["method", "selection"], sort=False):
        sns.lineplot(
            own,
            x="at",
            y="value",
            color=colours[str(method)],
            linestyle="-" if method in ("HyPA", "task-only") else "--",
            label=method if selection == "none" else f"{method} ({selection})",
            errorbar=("pi", 100),
            err_kws={"alpha": 0.1, "linewidth": 0},
            ax=ax,
        )
    trained = float(rows["setting"].iloc[0].removeprefix("alpha=").partition(",")[0])
    ax.axvline(trained, color="black", linestyle=":", label="training α")
    ax.set(xscale="log", xlabel="test α", ylabel="AUPRC")
    ax.set_xticks([0.1, 0.2, 1, 5, 10], ["0.1", "0.2", "1", "5", "10"])
    ax.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2)


shift_curves = partial(_by_setting, _plot_mean_curves, height=4.8)  # with λ and κ from the reweighted rule
f1_by_ratio, depth_of_fit = partial(_by_setting, plot_f1_by_ratio), partial(_by_setting, plot_fit_curves)


def error_gaps(rows: pd.DataFrame, figure: Figure) -> None:
    """HyPA's Figure 6, with λ from the paper's rule."""
    plot_gaps(_under(rows, "worst_group"), _panels(figure, 2, 9.6, 3.2))
    figure.supxlabel("A model that gives nearly every text one answer has small gaps too.", fontsize="small")


def analysis(rows: pd.DataFrame, figure: Figure) -> None:
    """HyPA's Figure 3, and the departure from the linearisation."""
    axes = _panels(figure, 3, 13, 4.2, sharey=False)
    plot_representation(rows, axes[:2])
    plot_departure(rows, axes[2])
    sns.move_legend(axes[2], "upper center", bbox_to_anchor=(0.5, -0.2))


def _variants(rows: pd.DataFrame, figure: Figure, metrics: Sequence[str], lines: pd.Series) -> None:
    plot_panels(rows, metrics, _panels(figure, len(metrics), 11, 1.6 + 0.45 * lines.nunique()), lines)


def anchor(rows: pd.DataFrame, figure: Figure) -> None:
    """HyPA's Figures 4a and 7, from the oracle's rows as in the paper."""
    lines = variation_of(rows).replace(DEFAULT, "default anchor") + ", oracle λ"
    _variants(rows, figure, ["in_distribution", "ood", "adjusted_integral"], lines)


def hypa_ablations(rows: pd.DataFrame, figure: Figure) -> None:
    """HyPA's Figures 4b and 5, and our ablations, with λ from the paper's rule."""
    rows = _under(rows, "worst_group")
    lines = model_names(rows) + ", " + variation_of(rows)
    _variants(rows, figure, ["in_distribution", "ausc", "adjusted_integral"], lines)


def linear_tuning(rows: pd.DataFrame, figure: Figure) -> None:
    """HyPA's Figure 8."""
    _variants(rows, figure, ["in_distribution", "ood", "ausc"], model_names(rows))


def parameters(rows: pd.DataFrame, figure: Figure) -> None:
    """HyPA's Figure 11, with λ from the paper's rule."""
    plot_parameters(_under(rows, "worst_group"), *_panels(figure, 1, 8, 4))


def f1_boxes(rows: pd.DataFrame, figure: Figure) -> None:
    """CFT's Figures 4-6."""
    plot_f1_boxes(rows, *_panels(figure, 1, 10, 4))


def cft_ablations(rows: pd.DataFrame, figure: Figure) -> None:
    """CFT's Figures 7 and 8, and our ablations."""
    lines = variation_of(rows) if rows["backbone"].nunique() == 1 else model_names(rows) + ", " + variation_of(rows)
    _variants(rows, figure, ["f1_90", "f1_10", "auroc_10"], lines)


def samples(rows: pd.DataFrame, figure: Figure) -> None:
    """CFT's Figure 9."""
    plot_draw_spread(rows, *_panels(figure, 1, 7.6, 3.8))
