"""Linearised prompt arithmetic: trained and scored in the model linearised at the starting prompt."""

from dataclasses import replace

import torch
from torch import Tensor

from unconfound.learners.prompt import LinearisedModel, Prompt
from unconfound.learners.task import Task
from unconfound.methods.base import Candidates
from unconfound.methods.hypa import about_source, over_lambdas


def vectors(learner: Prompt, task: Task) -> tuple[Tensor, Tensor]:
    """τ_t and τ_c, from one set of gradients."""
    start, training = learner.start(task.seed), learner.settings.linear or learner.settings.confounder
    first, second = (learner.linear_vector(start, each, training).value for each in (task, about_source(learner, task)))
    return first, second


def fit(learner: Prompt, task: Task) -> Candidates:
    start, both = learner.start(task.seed), torch.stack(vectors(learner, task))
    found = over_lambdas(learner, task, Candidates(lambda at: LinearisedModel(learner, start, both, at)))
    if learner.settings.linear_grid == "shared":
        return found
    # Nothing damps its vector, so one step of the others' grid can reverse the shortcut. A finer grid costs nothing.
    fine = (step / 20 for step in range(int(20 * found.grid[0]), int(20 * found.grid[-1])))
    return replace(found, grid=tuple(sorted({*found.grid, *fine})))
