"""The causal graphs of the CFT paper, as data, and a way to draw them. The paper's confounder U is drawn as Z."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch, Patch, Rectangle

from unconfound.errors import unknown
from unconfound.plots.theme import RED

Edge = tuple[str, str]  # cause, effect

_INK, _CUT, _RADIUS = "#222222", "#B5B5B5", 0.27
_LOOKS = {"observed": ("#CFE6F5", "solid"), "hidden": ("white", "dashed"), "regime": ("#FBE3B0", "solid")}


@dataclass(frozen=True)
class Node:
    label: str
    x: float
    y: float
    kind: str = "observed"  # or "hidden", or "regime"


@dataclass(frozen=True)
class Graph:
    nodes: Mapping[str, Node]
    edges: tuple[Edge, ...]


# Figure 1(b): a hidden confounder, whose effect on the input depends on the regime.
COARSE_GRAPH = Graph(
    nodes={
        "sigma": Node(r"$\sigma$", 0, 1.2, "regime"),
        "u": Node("$Z$", 1.4, 1.2, "hidden"),
        "x": Node("$X$", 0.7, 0),
        "y": Node("$Y$", 2.1, 0),
    },
    edges=(("sigma", "x"), ("u", "x"), ("u", "y"), ("x", "y")),
)

# Figure 2, with the arrows that Assumptions 4.2 to 4.4 state: the input is split into R0, R1 and Φ.
REFINED_GRAPH = Graph(
    nodes={
        "sigma": Node(r"$\sigma$", 0, 1.2, "regime"),
        "s1": Node("$S_1$", 1.2, 1.2, "hidden"),
        "r1": Node("$R_1$", 2.4, 1.2),
        "u_s": Node("$Z_S$", 2.4, 2.4, "hidden"),
        "phi": Node(r"$\Phi$", 3.8, 2.4),
        "u_phi": Node(r"$Z_\Phi$", 5.2, 2.4, "hidden"),
        "c": Node("$C$", 3.8, 1.2, "hidden"),
        "y": Node("$Y$", 5.2, 1.2),
        "s0": Node("$S_0$", 1.2, 0.2, "hidden"),
        "r0": Node("$R_0$", 2.4, 0.2),
    },
    edges=(
        ("sigma", "s1"),
        ("s1", "r1"),
        ("s0", "r0"),
        ("u_s", "r1"),
        ("u_s", "phi"),
        ("u_phi", "phi"),
        ("u_phi", "y"),
        ("phi", "c"),
        ("c", "r0"),
        ("c", "r1"),
        ("c", "y"),
    ),
)


def draw_graph(
    graph: Graph,
    ax: Axes | None = None,
    *,
    title: str = "",
    highlight: Collection[Edge] = (),
    cut: Collection[Edge] = (),
    legend: bool = False,
) -> Axes:
    """Draw ``graph``. Edges in ``highlight`` are thick and red; those in ``cut`` are faded and crossed out."""
    for edge in (*highlight, *cut):
        if edge not in graph.edges:
            raise unknown("edge", edge, graph.edges)
    if ax is None:
        _, ax = plt.subplots()
    shapes = {name: _draw_node(ax, node) for name, node in graph.nodes.items()}
    for edge in graph.edges:
        cause, effect = (graph.nodes[name] for name in edge)
        arrow = FancyArrowPatch(
            (cause.x, cause.y),
            (effect.x, effect.y),
            patchA=shapes[edge[0]],
            patchB=shapes[edge[1]],
            arrowstyle="-|>",
            mutation_scale=14,
            color=_CUT if edge in cut else RED if edge in highlight else _INK,
            linewidth=2.6 if edge in highlight else 1.2,
        )
        ax.add_patch(arrow)
        if edge in cut:
            ax.plot((cause.x + effect.x) / 2, (cause.y + effect.y) / 2, "x", color=RED, ms=11, mew=2.5)
    xs, ys = [node.x for node in graph.nodes.values()], [node.y for node in graph.nodes.values()]
    ax.set(xlim=(min(xs) - 0.4, max(xs) + 0.4), ylim=(min(ys) - 0.4, max(ys) + 0.4), aspect="equal", title=title)
    ax.set_axis_off()
    if legend:
        ax.legend(handles=[_key(kind) for kind in _LOOKS], loc="lower right", fontsize="small")
    return ax


def _draw_node(ax: Axes, node: Node) -> Patch:
    if node.kind not in _LOOKS:
        raise unknown("kind of node", node.kind, _LOOKS)
    shape: Patch = Circle((node.x, node.y), _RADIUS)
    if node.kind == "regime":
        shape = Rectangle((node.x - _RADIUS, node.y - _RADIUS), 2 * _RADIUS, 2 * _RADIUS)
    fill, line = _LOOKS[node.kind]
    shape.set(facecolor=fill, edgecolor=_INK, linestyle=line, linewidth=1.2)
    ax.text(node.x, node.y, node.label, ha="center", va="center", fontsize=13, color=_INK)
    return ax.add_patch(shape)


def _key(kind: str) -> Line2D:
    marker = "s" if kind == "regime" else "o"
    return Line2D([], [], linestyle="", marker=marker, ms=10, mfc=_LOOKS[kind][0], mec=_INK, label=kind)
