"""Linearised prompt arithmetic: both vectors are tuned in the model linearised at the starting prompt.

The paper does not say which model then scores their sum: the linearised one (``fit``) or the real one (``plugged``).
"""

from dataclasses import replace

import torch
from torch import Tensor

from unconfound.hypa.arithmetic import compose
from unconfound.learners.prompt import LinearisedModel, Prompt, PromptModel
from unconfound.learners.task import Task
from unconfound.methods.base import Candidates
from unconfound.methods.hypa import about_source, over_lambdas, source_gap


def vectors(learner: Prompt, task: Task) -> tuple[Tensor, Tensor]:
    """τ_t and τ_c, from one set of gradients."""
    start, training = learner.start(task.seed), learner.settings.linear or learner.settings.confounder
    first, second = (learner.linear_vector(start, each, training).value for each in (task, about_source(learner, task)))
    return first, second


def _linearised(learner: Prompt, task: Task) -> Candidates:
    start, both = learner.start(task.seed), torch.stack(vectors(learner, task))

    def model(at: float) -> LinearisedModel:
        return LinearisedModel(learner, start, both, at)

    def gap() -> tuple[float, float]:
        return source_gap(model(0).scores(task.train.texts), model(1).scores(task.train.texts), task.train)

    return over_lambdas(learner, task, Candidates(model, source_gap=gap))


def plugged(learner: Prompt, task: Task) -> Candidates:
    """P0 + τ_t + λ τ_c, as an ordinary prompt."""
    start, (first, second) = learner.start(task.seed), vectors(learner, task)
    return replace(
        _linearised(learner, task), model=lambda at: PromptModel(learner, compose(start + first, second, at))
    )


def fit(learner: Prompt, task: Task) -> Candidates:
    found = _linearised(learner, task)
    if learner.settings.linear_grid == "shared":
        return found
    # Nothing damps its vector, so one step of the others' grid can reverse the shortcut. A finer grid costs nothing.
    fine = (step / 20 for step in range(int(20 * found.grid[0]), int(20 * found.grid[-1])))
    return replace(found, grid=tuple(sorted({*found.grid, *fine})))
