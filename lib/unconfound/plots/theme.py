"""One look for every figure. Colours are Okabe and Ito's and Paul Tol's, which colour-blind readers can tell apart."""

import seaborn as sns

from unconfound.methods.registry import METHODS

BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY, INDIGO, WINE, OLIVE = "#7F7F7F", "#332288", "#882255", "#999933"

METHOD_COLOURS = {name: method.colour for name, method in METHODS.items()} | {"SFT-matched": "#000000"}
GROUP_COLOURS = (INDIGO, OLIVE)  # Z = 0, Z = 1


def use_theme() -> None:
    sns.set_theme(
        style="whitegrid",
        palette=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY],
        rc={
            "figure.figsize": (6.4, 3.6),
            "figure.dpi": 90,
            "figure.constrained_layout.use": True,
            "grid.color": "#E6E6E6",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
        },
    )
