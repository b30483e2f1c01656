"""Equal weight for every cell: in the plain model's training, or in one linearised step after it."""

from unconfound.learners.base import Learner, Model
from unconfound.learners.prompt import Prompt, PromptModel
from unconfound.learners.task import Task
from unconfound.methods.hypa import phase_2_rows
from unconfound.methods.strays import without_strays
from unconfound.objectives import Balanced


def fit(learner: Learner, task: Task) -> Model:
    task = without_strays(task)
    return learner.fit(task.validated_evenly(), Balanced(*task.train.cells, task.seed))


def tangent_step(learner: Prompt, task: Task) -> Model:
    tuned, rows = learner.fit(task).prompt, phase_2_rows(learner, task, balanced=True)
    return PromptModel(learner, tuned + learner.linear_vector(tuned, rows, learner.settings.confounder).value)
