"""The cheap cures, each written once for both backbones. To add one, write a function and name it in ``CURES``."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from unconfound.baselines.backdoor import fit_backdoor
from unconfound.baselines.dfr import C_GRID, cross_fitted_scores, fit_dfr
from unconfound.baselines.heads import Head
from unconfound.baselines.leace import fit_leace
from unconfound.evaluation.selection import choose
from unconfound.experiments.cache import Arrays
from unconfound.experiments.contest_sides import Fitted, Floats, Side
from unconfound.objectives import Balanced, Upweighted

L2_GRID = (1.0, 0.1, 0.01, 0.001)


def _balanced(side: Side) -> Fitted:
    return side.retrained(Balanced(*side.columns("train"), side.run.seed))


def _jtt(side: Side) -> Fitted:
    """The first run is the plain model, which is already trained."""
    wrong, run = side.errors(), side.run
    fitted = side.retrained(Upweighted(side.columns("train")[0], wrong, run.profile.contest.jtt_weight, run.seed))
    return replace(fitted, details={"upweighted_rows": float(wrong.sum())})


def _best_c(side: Side, scores: dict[float, Floats]) -> float:
    """By validation AUSC, which no α enters. Ties go to the weakest penalty."""
    return choose("reweighted", scores, *side.columns("validation"), 1.0, max(scores), warn_on_edge=False).value


def _with_head(side: Side, inputs: dict[str, Any], fit: Callable[[], tuple[Head, float]]) -> Fitted:
    def compute(_: Path) -> Arrays:
        head, c = fit()
        return {**asdict(head), "c": np.array([c])}

    arrays = side.run.stage("head", 1, inputs, compute).arrays()
    c, head = float(arrays.pop("c")[0]), Head(**arrays)
    size = head.weight.size + head.offsets.size
    return Fitted(lambda: head.score(side.features("test")), "reweighted", {"c": c}, size)


def _dfr(side: Side) -> Fitted:
    data, seed = (side.features("validation"), *side.columns("validation")), side.run.seed

    def fit() -> tuple[Head, float]:
        c = _best_c(side, {c: cross_fitted_scores(*data, c, seed=seed) for c in C_GRID})
        return fit_dfr(*data, c, seed=seed), c

    return _with_head(side, {"cure": "DFR", "data": data, "grid": C_GRID, "seed": seed}, fit)


def _on_training_rows(fit_head: Callable[..., Head], side: Side) -> Fitted:
    data, held_out = (side.features("train"), *side.columns("train")), side.features("validation")

    def fit() -> tuple[Head, float]:
        heads = {c: fit_head(*data, c) for c in L2_GRID}
        c = _best_c(side, {c: head.score(held_out) for c, head in heads.items()})
        return heads[c], c

    inputs = {"cure": fit_head.__name__, "data": [data, held_out, side.columns("validation")], "grid": L2_GRID}
    return _with_head(side, inputs, fit)


CURES: dict[str, Callable[[Side], Fitted]] = {
    "balanced": _balanced,
    "JTT": _jtt,
    "DFR": _dfr,
    "back-door": partial(_on_training_rows, fit_backdoor),
    "LEACE": partial(_on_training_rows, fit_leace),
}
