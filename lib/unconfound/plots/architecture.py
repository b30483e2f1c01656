"""How CFT's parts are joined, in training and in prediction (after the CFT paper's Figure 3)."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

_Box = tuple[float, float, str, str]  # x, y, label, kind

_INK = "#222222"
_FILLS = {"data": "white", "frozen": "#E0E0E0", "trained": "#CFE6F5", "loss": "#FBE3B0"}

_TRAINING: Mapping[str, _Box] = {
    "text": (0, 1.5, "text $x$", "data"),
    "frozen": (1.1, 3, "frozen encoder\n$r_0$", "frozen"),
    "tuned": (1.1, 1.5, "tuned encoder\n$r_1$", "trained"),
    "patches": (1.1, 0, "its embeddings,\nin patches: $\\Phi$", "trained"),
    "c0": (2.6, 3, "content $c_0$", "trained"),
    "c": (2.6, 2.1, "content $c$", "trained"),
    "shuffle": (2.6, 0, "shuffled in the\nbatch: $\\Phi'$", "data"),
    "head": (3.85, 1.05, "head", "trained"),
    "agree": (4.9, 2.55, "Eq. 3:\nagree", "loss"),
    "supervised": (2.6, 1.05, "Eq. 2:\nthe label", "loss"),
    "adjusted": (4.9, 1.05, "head's loss:\nthe label", "loss"),
}
_TRAINING_ARROWS = (
    "text>frozen text>tuned tuned>patches frozen>c0 tuned>c tuned>supervised patches>shuffle "
    "c0>agree c>agree c>head shuffle>head head>adjusted"
)
_PREDICTION: Mapping[str, _Box] = {
    "text": (0, 1, "text $x$", "data"),
    "tuned": (1.1, 1, "tuned encoder\n$r_1$", "trained"),
    "c": (2.6, 1, "content $c$", "trained"),
    "bank": (2.6, 0, "stored bank:\n$\\Phi'_1, \\dots, \\Phi'_K$", "data"),
    "head": (3.85, 0.5, "head", "trained"),
    "mean": (4.9, 0.5, "mean of $K$\nprobabilities", "data"),
}
_PREDICTION_ARROWS = "text>tuned tuned>c c>head bank>head head>mean"


def draw_cft() -> Figure:
    """Two panels: what training uses, and the part of it that a prediction needs."""
    figure, (training, prediction) = plt.subplots(2, 1, figsize=(8.6, 6), height_ratios=[2, 1])
    _draw_flow(training, "Training", _TRAINING, _TRAINING_ARROWS)
    _draw_flow(prediction, "Prediction", _PREDICTION, _PREDICTION_ARROWS)
    keys = [Patch(facecolor=fill, edgecolor=_INK, label=kind) for kind, fill in _FILLS.items()]
    figure.legend(handles=keys, loc="lower left", ncols=2, fontsize="small")
    return figure


def _draw_flow(ax: Axes, title: str, boxes: Mapping[str, _Box], arrows: str) -> None:
    frames = {}
    for name, (x, y, label, kind) in boxes.items():
        frame = {"boxstyle": "round,pad=0.4", "facecolor": _FILLS[kind], "edgecolor": _INK}
        frames[name] = ax.text(x, y, label, ha="center", va="center", fontsize=11, bbox=frame).get_bbox_patch()
    for start, end in (arrow.split(">") for arrow in arrows.split()):
        look = {"arrowstyle": "-|>", "color": _INK, "patchA": frames[start], "patchB": frames[end]}
        ax.annotate("", boxes[end][:2], boxes[start][:2], arrowprops=look)
    ax.set(xlim=(-0.35, 5.45), ylim=(-0.5, max(y for _, y, _, _ in boxes.values()) + 0.5))
    ax.set_title(title, loc="left", fontweight="bold")
    ax.set_axis_off()
