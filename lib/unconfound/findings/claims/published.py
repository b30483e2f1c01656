"""A part's effect in the papers' own tables, on the cells that we ran. No verdict rests on it."""

import math
from functools import cache
from statistics import fmean

from unconfound.findings.claims.engine import Measured
from unconfound.findings.claims.model import Side
from unconfound.findings.published import paper_benchmark, published_means


@cache
def _means() -> dict[tuple[str, ...], float]:
    return published_means().set_index(["benchmark", "setting", "method", "selection", "metric"])["value"].to_dict()


def _published(side: Side, benchmark: str, setting: str) -> float:
    if side.change:  # the papers draw their ablations, and print no numbers for them
        return math.nan
    keys = ((paper_benchmark(benchmark), setting, side.methods[0], side.selection, name) for name in side.metrics)
    return fmean(_means().get(key, math.nan) for key in keys)


def published_effect(measured: Measured) -> float:
    """NaN unless the paper prints every term of the difference, in every one of our cells."""
    terms = [(1, side) for side in measured.part.plus] + [(-1, side) for side in measured.part.minus]
    cells = {(cell.benchmark, cell.setting) for cell in measured.cells}
    return fmean([sum(sign * _published(side, *cell) for sign, side in terms) for cell in sorted(cells)] or [math.nan])


def published_place(measured: Measured) -> str:
    """Where the published effect lies against our 95% interval; empty if either is unknown."""
    effect, ours = published_effect(measured), measured.interval
    if math.isnan(effect) or measured.seeds < 2:
        return ""
    return "above" if effect > ours.high else "below" if effect < ours.low else "inside"
