"""IRM and GroupDRO, on the prompt or on every weight of its language model."""

from unconfound.learners.base import Model
from unconfound.learners.prompt import Prompt
from unconfound.learners.task import Task
from unconfound.objectives import GroupDro, Irm


def irm(learner: Prompt, task: Task, every_weight: bool = False) -> Model:
    objective = Irm(*task.train.cells, learner.settings.irm_penalty, task.seed)
    return (learner.all_weights if every_weight else learner).fit(task.validated_evenly(), objective)


def group_dro(learner: Prompt, task: Task, every_weight: bool = False) -> Model:
    objective = GroupDro(*task.train.cells, learner.settings.dro_step, task.seed)
    return (learner.all_weights if every_weight else learner).fit(task.validated_evenly(), objective)
