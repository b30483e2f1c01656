"""Prompt arithmetic: both prompts are tuned through the whole model, from the same start."""

from torch import Tensor

from unconfound.learners.prompt import Prompt
from unconfound.learners.task import Task
from unconfound.methods.base import Candidates
from unconfound.methods.hypa import about_source, along


def vector(learner: Prompt, task: Task) -> Tensor:
    """τ_c: a prompt tuned on Z from P0, exactly as the task's was on Y, minus P0."""
    return learner.fit(about_source(learner, task)).prompt - learner.start(task.seed)


def fit(learner: Prompt, task: Task) -> Candidates:
    return along(learner, task, vector(learner, task))
