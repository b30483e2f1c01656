"""Every method of the HyPA paper on one run, each as a set of candidate models and a way to choose among them.

To add a method, write a function from a ``HypaRun`` to its ``Candidates`` and name it in ``METHODS``.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from torch import Tensor

from unconfound.errors import unknown
from unconfound.evaluation.selection import RULES, Choice
from unconfound.experiments.full_run import FullRun
from unconfound.experiments.hypa_run import HypaRun, Split
from unconfound.hypa.arithmetic import compose
from unconfound.objectives import GroupDro, Irm, Objective

CONTROLS = ("zero-shot", "task-only", "shrunk-task")
VALIDATION_RULES = ("worst_group", "reweighted")


@dataclass(frozen=True)
class Candidates:
    """``score(strength, split)`` gives margins. A method with nothing to choose has the one strength 0."""

    score: Callable[[float, Split], NDArray[np.float32]]
    parameters: int  # tuned
    grid: tuple[float, ...] = (0.0,)
    strength: str | None = None  # its name in the results: ``lambda`` or ``kappa``


def _lambdas(run: HypaRun) -> tuple[float, ...]:
    return tuple(sorted({0.0, *run.settings.lambdas}))


def of_prompt(run: HypaRun, prompt: Tensor, tuned: bool = True) -> Candidates:
    return Candidates(lambda _, split: run.scores(prompt, split), prompt.numel() * tuned)


def _of_prompts(run: HypaRun, prompts: Mapping[float, Tensor], strength: str = "lambda") -> Candidates:
    return Candidates(lambda at, split: run.scores(prompts[at], split), run.start.numel(), tuple(prompts), strength)


def pa_vector(run: HypaRun) -> Tensor:
    """PA's τ_c: a prompt tuned on Z from P0, exactly as the task's was on Y, minus P0."""
    return run.tuned_prompt("confounder", swapped=run.settings.coding == "swapped").value - run.start


def _pa(run: HypaRun) -> Candidates:
    vector = pa_vector(run)
    return _of_prompts(run, {at: compose(run.task.value, vector, at) for at in _lambdas(run)})


def linpa_vectors(run: HypaRun) -> tuple[Tensor, Tensor]:
    """LinPA's τ_t and τ_c, both tuned in the model linearised at P0, from one set of gradients."""
    training = run.settings.linear or run.settings.confounder
    task = run.linear_vector(run.start, "train", "label", training)
    confounder = run.linear_vector(run.start, "train", "confounder", training, run.settings.coding == "swapped")
    return task.value, confounder.value


def _linpa(run: HypaRun) -> Candidates:
    task, confounder = linpa_vectors(run)

    @cache
    def line(split: Split) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        tangent = run.tangent(run.start, split)
        return tangent.score(task), tangent.score(confounder) - tangent.anchor_margins

    # Nothing damps its vector, so one step of the others' grid can reverse the shortcut. A finer grid costs nothing.
    grid = _lambdas(run)
    if run.settings.linear_grid == "fine":
        grid = tuple(sorted({*grid, *(step / 20 for step in range(int(20 * grid[0]), int(20 * grid[-1])))}))
    return Candidates(lambda at, split: line(split)[0] + at * line(split)[1], task.numel(), grid, "lambda")


def _arithmetic_on_weights(run: HypaRun, linearised: bool) -> Candidates:
    full = FullRun(run)
    task = full.vector("label")
    confounder = full.vector("confounder", anchor=task if linearised else None)
    return Candidates(
        lambda at, split: full.scores([(task, 1.0), (confounder, at)], split), full.parameters, _lambdas(run), "lambda"
    )


def _irm(run: HypaRun) -> Objective:
    return Irm(run.column("train", "label"), run.column("train", "confounder"), run.settings.irm_penalty, run.seed)


def _group_dro(run: HypaRun) -> Objective:
    return GroupDro(run.column("train", "label"), run.column("train", "confounder"), run.settings.dro_step, run.seed)


def _all_weights(run: HypaRun, objective: Objective) -> Candidates:
    full = FullRun(run)
    vector = full.vector("label", objective)
    return Candidates(lambda _, split: full.scores([(vector, 1.0)], split), full.parameters)


METHODS: dict[str, Callable[[HypaRun], Candidates]] = {
    "zero-shot": lambda run: of_prompt(run, run.start, tuned=False),
    "task-only": lambda run: of_prompt(run, run.task.value),
    "shrunk-task": lambda run: _of_prompts(run, run.shrunk_prompts(), "kappa"),
    "PA": _pa,
    "LinPA": _linpa,
    "HyPA": lambda run: _of_prompts(run, run.hypa_prompts()),
    "TA": lambda run: _arithmetic_on_weights(run, linearised=False),
    "HyTA": lambda run: _arithmetic_on_weights(run, linearised=True),
    "IRM": lambda run: _all_weights(run, _irm(run)),
    "GroupDRO": lambda run: _all_weights(run, _group_dro(run)),
    "IRM-prompt": lambda run: of_prompt(run, run.tuned_prompt("label", _irm(run)).value),
    "GroupDRO-prompt": lambda run: of_prompt(run, run.tuned_prompt("label", _group_dro(run)).value),
}


def candidates(run: HypaRun, method: str) -> Candidates:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    return METHODS[method](run)


def select(run: HypaRun, found: Candidates, rule: str) -> Choice:
    """Only the oracle sees test rows."""
    shrinking = found.strength == "kappa"
    return run.choose_strength(rule, lambda split: {at: found.score(at, split) for at in found.grid}, shrinking)


def evaluate(
    run: HypaRun, methods: Iterable[str], rules: Iterable[str] = tuple(RULES)
) -> dict[tuple[str, str], dict[str, float]]:
    """Test metrics by method and selection. κ is always chosen by ``reweighted``."""
    values, rules = {}, tuple(rules)
    for method in methods:
        found = candidates(run, method)
        size = {"parameters": float(found.parameters)}
        if found.strength is None or method == "LinPA":  # at λ = 0, LinPA is linear tuning alone (Figure 8)
            values[method, "none"] = run.measure(found.score(0.0, "test"), method == "task-only") | size
        for rule in {None: (), "kappa": ("reweighted",)}.get(found.strength, rules):
            at = select(run, found, rule).value
            values[method, rule] = run.measure(found.score(at, "test")) | {str(found.strength): at} | size
    return values


def main_results(run: HypaRun) -> pd.DataFrame:
    """Tables 1 and 2 for one run: the controls and the profile's methods, under every rule."""
    return run.tidy("hypa", evaluate(run, [*CONTROLS, *run.settings.methods]))


def other_coding_results(run: HypaRun) -> pd.DataFrame:
    """The profile's methods again, on the same task prompt, with Z's two values exchanged.

    The oracle is left out: no claim reads it here, and it costs a test pass for every λ.
    """
    other = run.vary({"coding": "swapped" if run.settings.coding == "corpus" else "corpus"})
    return other.tidy("hypa", evaluate(other, ["task-only", *run.settings.methods], VALIDATION_RULES))
