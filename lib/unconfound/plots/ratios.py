"""Macro-F1 as the injected shortcut stops agreeing with the label."""

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from unconfound.plots.curves import colours_for
from unconfound.plots.variants import along


def _plot_lines(shown: pd.DataFrame, ax: Axes) -> None:
    """``value`` against ``at``, for each method. With several seeds, the band spans them all."""
    look = {"hue": "method", "style": "method", "palette": colours_for(shown["method"].unique())}
    sns.lineplot(shown, x="at", y="value", markers=True, dashes=False, errorbar=("pi", 100), ax=ax, **look)
    ax.set_xticks(sorted(shown["at"].unique()))
    ax.legend(title=None)


def plot_draw_spread(rows: pd.DataFrame, ax: Axes) -> None:
    """CFT's Figure 9: how much F1 at 10% varies with the draw of Φ′, against the number K that are averaged."""
    shown = rows.assign(at=rows["setting"].str.extract(r",samples=(\d+)$")[0].astype(float))
    _plot_lines(shown[shown["metric"] == "f1_10_sd"].dropna(subset="at"), ax)
    ax.set(xlabel="K, the Φ′ that are averaged", ylabel="SD of F1 at 10% over banks", ylim=(0, None))


def plot_f1_by_ratio(rows: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """One line per method, from tidy result rows."""
    ax = ax or plt.subplots()[1]
    _plot_lines(shown := along(rows, "f1_"), ax)
    ax.set(xlabel="test rows whose marker agrees with the label (%)", ylabel="macro-F1", ylim=(0, 100))
    ax.xaxis.set_inverted(True)
    if shown["method"].nunique() > 4:
        sns.move_legend(ax, "center left", bbox_to_anchor=(1, 0.5))
    return ax


def plot_fit_curves(rows: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """F1 at 10% against F1 on the training rows: a line through each run's epochs, and a ring at the one kept."""
    ax = ax or plt.subplots()[1]
    fit = pd.concat([along(rows, f"{metric}_at_").assign(metric=metric) for metric in ("f1_train", "f1_10")])
    curves = fit.pivot_table("value", ["method", "seed", "at"], "metric").reset_index()
    kept = rows[rows["method"].isin(curves["method"])].pivot_table("value", ["method", "seed"], "metric").reset_index()
    shared = {"x": "f1_train", "y": "f1_10", "hue": "method", "palette": colours_for(curves["method"].unique())}
    sns.lineplot(curves, units="seed", estimator=None, sort=False, marker=".", linewidth=1, alpha=0.7, ax=ax, **shared)
    ax.scatter(kept["f1_train"], kept["f1_10"], s=110, facecolors="none", edgecolors="black", label="checkpoint kept")
    if curves["f1_train"].min() <= 50 < kept["f1_train"].min():  # an epoch that is still guessing would squash the rest
        fitted = curves.loc[curves["f1_train"] > 50, "f1_train"]
        ax.set_xlim(fitted.min() - 1, fitted.max() + 1)
    ax.set(xlabel="macro-F1 on training rows (depth of fit)", ylabel="macro-F1 at 10%")
    ax.legend(title=None)
    return ax
