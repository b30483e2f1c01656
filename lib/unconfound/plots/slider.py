"""A slider over λ that moves the shift curve. It is plain HTML, so it needs no kernel, model or network."""

from collections.abc import Mapping

import numpy as np

from unconfound.errors import InputError
from unconfound.evaluation.shift import ShiftReport
from unconfound.plots.theme import METHOD_COLOURS

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 508, 12, 252  # of the plot, in a drawing of 520 × 300
# Only the frame that the slider points at is shown.
_MOVE = (
    "this.closest('div').querySelectorAll('[data-frame]')"
    ".forEach(e => e.style.display = e.dataset.frame == this.value ? '' : 'none')"
)


def lambda_slider(reports: Mapping[float, ShiftReport]) -> str:
    """``reports`` maps each λ to its report. The one nearest 0 stays in view, to compare with."""
    if not reports:
        raise InputError("There is no curve to draw. Give a report for at least one λ.")
    grid = sorted(reports)
    rest, alphas = min(grid, key=abs), np.log10(reports[grid[0]].curve["alpha"].to_numpy())
    heights = np.concatenate([report.curve["auprc"] for report in reports.values()])
    low, high = np.floor(heights.min() * 10 - 1e-9) / 10, np.ceil(heights.max() * 10) / 10

    def x(alpha: float) -> str:
        return f"{np.interp(np.log10(alpha), [alphas[0], alphas[-1]], [_LEFT, _RIGHT]):.1f}"

    def y(auprc: float) -> str:
        return f"{np.interp(auprc, [low, high], [_BOTTOM, _TOP]):.1f}"

    def frame(at: float) -> str:
        return f'data-frame="{grid.index(at)}"' + ("" if at == rest else ' style="display:none"')

    def line(at: float, method: str, more: str) -> str:
        points = " ".join(f"{x(alpha)},{y(auprc)}" for alpha, auprc in reports[at].curve.to_numpy())
        return f'<polyline points="{points}" fill="none" stroke="{METHOD_COLOURS[method]}" stroke-width="3" {more}/>'

    trained = x(reports[rest].alpha_train)
    drawing = [
        *(
            f'<path d="M{_LEFT} {y(level)}H{_RIGHT}" stroke="#E6E6E6"/>'
            f'<text x="{_LEFT - 6}" y="{y(level)}" dy="4" text-anchor="end">{level:.1f}</text>'
            for level in np.arange(low, high + 0.05, 0.1)
        ),
        *(f'<text x="{x(alpha)}" y="270" text-anchor="middle">{alpha:g}</text>' for alpha in (0.1, 0.2, 1, 5, 10)),
        f'<path d="M{trained} {_TOP}V{_BOTTOM}" stroke="#444" stroke-dasharray="2 3"/>',
        '<text x="283" y="292" text-anchor="middle">test α (dotted: the training α)</text>',
        '<text transform="translate(16 132) rotate(-90)" text-anchor="middle">AUPRC</text>',
        line(rest, "task-only", 'stroke-dasharray="6 4"'),
        *(line(at, "HyPA", frame(at)) for at in grid),
    ]
    captions = (
        f"<p {frame(at)}><b>λ = {at:g}</b>: in-distribution {reports[at].in_distribution:.3f}, "
        f"OOD {reports[at].ood:.3f}, AUSC {reports[at].ausc:.3f}. The dashed curve is λ = {rest:g}.</p>"
        for at in grid
    )
    return (
        '<div class="lambda-slider" style="max-width:560px">'
        '<svg viewBox="0 0 520 300" role="img" aria-label="The shift curve at the chosen λ" '
        f'style="width:100%;background:#fff;font:13px sans-serif">{"".join(drawing)}</svg>'
        f'<label>λ <input type="range" min="0" max="{len(grid) - 1}" value="{grid.index(rest)}" autocomplete="off" '
        f'style="width:85%" oninput="{_MOVE}"></label>{"".join(captions)}</div>'
    )
