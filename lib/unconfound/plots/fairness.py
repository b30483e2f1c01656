"""Error rates by confounder group."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from unconfound.evaluation.fairness import FairnessGaps
from unconfound.plots.curves import literal
from unconfound.plots.theme import GROUP_COLOURS


def plot_group_rates(
    gaps: FairnessGaps, groups: Sequence[object] = ("Z = 0", "Z = 1"), *, ax: Axes | None = None
) -> Axes:
    """One model's false and true positive rates, side by side for the two ``groups``."""
    ax = ax or plt.subplots()[1]
    for z, (group, colour) in enumerate(zip(groups, GROUP_COLOURS, strict=True)):
        rates = [gaps.fpr[z], gaps.tpr[z]]
        bars = ax.bar(np.arange(2) + 0.36 * (z - 0.5), rates, width=0.36, color=colour, label=literal(group))
        ax.bar_label(bars, fmt="%.2f", fontsize="small")
    ticks = [f"false positives\nΔFPR = {gaps.delta_fpr:.2f}", f"true positives\nΔTPR = {gaps.delta_tpr:.2f}"]
    ax.set_xticks([0, 1], ticks)
    ax.set(ylim=(0, 1.25), yticks=np.linspace(0, 1, 6), ylabel=f"rate at threshold {gaps.threshold:g}")
    ax.xaxis.grid(False)
    ax.legend(fontsize="small", loc="upper left", ncols=2)
    return ax
