"""IRM and GroupDRO, on the prompt or on every weight of its language model."""

from unconfound.learners.all_weights import WeightsModel, weight_vector
from unconfound.learners.base import Model
from unconfound.learners.prompt import Prompt
from unconfound.learners.task import Task
from unconfound.objectives import GroupDro, Irm, Objective


def _fit(learner: Prompt, task: Task, objective: Objective, every_weight: bool) -> Model:
    given = task.validated_evenly(), objective
    return WeightsModel(learner, [(weight_vector(learner, *given), 1.0)]) if every_weight else learner.fit(*given)


def irm(learner: Prompt, task: Task, every_weight: bool = False) -> Model:
    return _fit(learner, task, Irm(*task.train.cells, learner.settings.irm_penalty, task.seed), every_weight)


def group_dro(learner: Prompt, task: Task, every_weight: bool = False) -> Model:
    return _fit(learner, task, GroupDro(*task.train.cells, learner.settings.dro_step, task.seed), every_weight)
