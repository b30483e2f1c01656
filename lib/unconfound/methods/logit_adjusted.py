"""Logit adjustment (after Menon et al. 2021): the loss is told what the source says of the class.

The model then gains nothing by working the source out, and learns only what the text adds. New texts need no source.
"""

from dataclasses import replace

import numpy as np

from unconfound.data.cells import cell_table
from unconfound.evaluation.logits import Floats
from unconfound.learners.base import Learner, Model
from unconfound.learners.composed import Shifted
from unconfound.learners.task import Task
from unconfound.objectives import Offset


def with_offsets(learner: Learner, task: Task, train: Floats, validation: Floats) -> Model:
    """Train with these log-probabilities added to the logits, and predict with log P(class) in their place."""
    judged = replace(task, validation=replace(task.validation, offsets=validation))
    shares = np.bincount(task.train.labels, minlength=task.classes) / len(task.train)
    return Shifted(learner.fit(judged, Offset(task.train.labels, train)), np.log(shares))


def fit(learner: Learner, task: Task) -> Model:
    (y, z), held_z = task.train.cells, task.validation.cells[1]
    counts = cell_table(y, z, (task.classes, held_z.max() + 1)) + 1.0  # smoothed, so that an empty cell is possible
    given_source = np.log(counts / counts.sum(axis=0)).T
    return with_offsets(learner, task, given_source[z], given_source[held_z])
