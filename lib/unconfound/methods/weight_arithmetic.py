"""Task arithmetic on every weight (TA), and its version with a linearised confounder vector (HyTA)."""

from unconfound.learners.all_weights import WeightsModel, weight_vector
from unconfound.learners.prompt import Prompt
from unconfound.learners.task import Task
from unconfound.methods.base import Candidates
from unconfound.methods.hypa import about_source, over_lambdas, phase_2_rows


def fit(learner: Prompt, task: Task, linearised: bool = False) -> Candidates:
    first, rows = weight_vector(learner, task), phase_2_rows(learner, task) if linearised else task
    second = weight_vector(learner, about_source(learner, rows), anchor=first if linearised else None)
    return over_lambdas(learner, task, Candidates(lambda at: WeightsModel(learner, [(first, 1.0), (second, at)])))
