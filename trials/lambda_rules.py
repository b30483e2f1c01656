"""Other rules for λ, compared on validation rows alone. Prints the rows that ``results/trials.csv`` keeps.

Each cell is cut in half at random. A rule chooses on one half, and is given the AUSC of its choice on the other.
"""

import sys
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from unconfound.data.cells import cell_of
from unconfound.evaluation.selection import reweighted, worst_group
from unconfound.evaluation.shift import auprc_of_tails, summarise_curve
from unconfound.sweeps.hypa_run import HypaRun

Cells = NDArray[np.floating]  # margins, [4, rows in a cell]
Rule = Callable[[Cells, float], float]


def on_cells(rule: Callable[..., float], margins: Cells, alpha: float) -> float:
    y, z = np.divmod(np.repeat(np.arange(4), margins.shape[1]), 2)
    return rule(y, margins.ravel(), z, alpha)


def normal_fit(margins: Cells, alpha: float, pooled: tuple[int, ...] = ()) -> float:
    """The AUSC if each cell were normal. Variances are averaged over ``pooled``: 0 is the label, and 1 the group."""
    mean, variance = margins.mean(axis=1), margins.var(axis=1, ddof=1).reshape(2, 2)
    spread = np.sqrt(np.broadcast_to(variance.mean(axis=pooled, keepdims=True), (2, 2))).ravel()
    above = ndtr((mean - np.linspace(max(mean + 4 * spread), min(mean - 4 * spread), 80)[:, None]) / spread)
    return summarise_curve(auprc_of_tails(above), alpha).ausc


def no_gap(margins: Cells, alpha: float) -> float:
    """Highest where the groups' mean margins agree inside a label."""
    return float(-abs(margins[1::2].mean() - margins[::2].mean()) / margins.std())


RULES: dict[str, Rule] = {
    "worst_group": partial(on_cells, worst_group),
    "reweighted": partial(on_cells, reweighted),
    "normal": normal_fit,
    "normal_by_group": partial(normal_fit, pooled=(0,)),
    "normal_pooled": partial(normal_fit, pooled=(0, 1)),
    "no_gap": no_gap,
}


def compare(
    sweep: Mapping[float, NDArray[np.floating]], cells: NDArray[np.int64], alpha: float, cuts: int
) -> pd.Series:
    """Each rule's mean held-out AUSC. ``best_held_out`` chooses on the half that judges it, as an oracle does."""
    margins, rng, found = np.array(list(sweep.values())), np.random.default_rng(0), []
    for _ in range(cuts):
        shuffled = np.array([rng.permutation(np.flatnonzero(cells == cell)) for cell in range(4)])
        halves = [margins[:, rows] for rows in np.array_split(shuffled, 2, axis=1)]
        criteria = [{name: [rule(each, alpha) for each in half] for name, rule in RULES.items()} for half in halves]
        for choosing, judging in (criteria, criteria[::-1]):
            ausc = judging["reweighted"]
            found.append({name: ausc[np.argmax(choosing[name])] for name in RULES} | {"best_held_out": max(ausc)})
    return pd.DataFrame(found).mean()


def trial(run: HypaRun, cuts: int = 20) -> pd.DataFrame:
    cells = cell_of(run.column("validation", "label"), run.column("validation", "confounder"))
    found = compare(run.sweep(run.hypa_prompts(), "validation"), cells, run.alpha, cuts)
    values = {("HyPA", str(rule)): {"held_out_ausc": ausc} for rule, ausc in found.items()}
    return run.tidy("rules", values).assign(recipe="rules")


if __name__ == "__main__":
    runs = (HypaRun("quick", alpha, seed) for alpha in (0.2, 5.0) for seed in range(3))
    pd.concat(map(trial, runs)).round(6).to_csv(sys.stdout, index=False)
