"""Macro-F1 as the injected shortcut stops agreeing with the label."""

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from unconfound.plots.curves import colours_for


def plot_f1_by_ratio(rows: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """One line per method from tidy result rows. With several seeds, the band spans them all."""
    ax = ax or plt.subplots()[1]
    ratio = rows["metric"].str.extract(r"^f1_(\d+)$")[0].astype(float)
    shown = rows.assign(ratio=ratio).dropna(subset="ratio")
    colours = colours_for(shown["method"].unique())
    sns.lineplot(
        shown,
        x="ratio",
        y="value",
        hue="method",
        style="method",
        palette=colours,
        markers=True,
        dashes=False,
        errorbar=("pi", 100),
        ax=ax,
    )
    ax.set(xlabel="test rows whose marker agrees with the label (%)", ylabel="macro-F1", ylim=(0, 100))
    ax.set_xticks(sorted(shown["ratio"].unique()))
    ax.xaxis.set_inverted(True)
    ax.legend(title=None)
    if len(colours) > 4:
        sns.move_legend(ax, "center left", bbox_to_anchor=(1, 0.5))
    return ax


def plot_fit_curves(rows: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """F1 at 10% against F1 on the training rows: a line through each run's epochs, and a ring at the one kept."""
    ax = ax or plt.subplots()[1]
    parts = rows["metric"].str.extract(r"^(f1_train|f1_10)_at_(.+)$")
    along = rows.assign(metric=parts[0], epoch=parts[1].astype(float)).dropna(subset="epoch")
    curves = along.pivot_table("value", ["method", "seed", "epoch"], "metric").reset_index()
    kept = rows[rows["method"].isin(curves["method"])].pivot_table("value", ["method", "seed"], "metric").reset_index()
    shared = {
        "x": "f1_train",
        "y": "f1_10",
        "hue": "method",
        "palette": colours_for(curves["method"].unique()),
        "ax": ax,
    }
    sns.lineplot(curves, units="seed", estimator=None, sort=False, marker=".", linewidth=1, alpha=0.7, **shared)
    ax.scatter(kept["f1_train"], kept["f1_10"], s=110, facecolors="none", edgecolors="black", label="checkpoint kept")
    if curves["f1_train"].min() <= 50 < kept["f1_train"].min():  # an epoch that is still guessing would squash the rest
        fitted = curves.loc[curves["f1_train"] > 50, "f1_train"]
        ax.set_xlim(fitted.min() - 1, fitted.max() + 1)
    ax.set(xlabel="macro-F1 on training rows (depth of fit)", ylabel="macro-F1 at 10%")
    ax.legend(title=None)
    return ax
