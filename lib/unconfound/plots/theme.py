"""One look for every figure. Colours are Okabe and Ito's and Paul Tol's, which colour-blind readers can tell apart."""

import seaborn as sns

BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY, INDIGO, WINE, OLIVE = "#7F7F7F", "#332288", "#882255", "#999933"

METHOD_COLOURS = {
    "zero-shot": GREY,
    "task-only": RED,
    "shrunk-task": ORANGE,
    "HyPA": BLUE,
    "PA": PURPLE,
    "LinPA": SKY,
    "SFT0": OLIVE,
    "SFT": WINE,
    "CFT": GREEN,
    "CFT-adjusted": INDIGO,
    "CFT-N": "#AA4499",
    "CFT-C": "#88CCEE",
    "CFT-Phi": "#555555",
    "SFT-last": "#CC6677",
    "SFT-matched": "#000000",
    "SFT-3x": "#661100",
    "SWA": "#EE7733",
    "WISE": "#DDCC77",
    "TA": "#994455",
    "HyTA": "#6699CC",
    "IRM": "#117733",
    "IRM-prompt": "#44AA99",
    "GroupDRO": "#997700",
    "GroupDRO-prompt": "#EECC66",
}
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
