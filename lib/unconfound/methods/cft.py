"""Causal fine-tuning, its three ablations, and CFT-adjusted. None of them is told the source."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from unconfound.cft.model import CftModel
from unconfound.learners.base import Model
from unconfound.learners.encoder import TunedEncoder
from unconfound.learners.store import Arrays
from unconfound.learners.task import Task


def fit(learner: TunedEncoder, task: Task, variant: str = "CFT") -> Model:
    return learner.fit_causal(task, variant)


def adjusted(learner: TunedEncoder, task: Task) -> Model:
    """CFT-N's head, averaged over the Φ of every training row, and cut where the validation rows say."""
    trained, held = learner.fit_causal(task, "CFT-N"), task.validation

    def compute(_: Path | None) -> Arrays:
        network = trained.network
        network.calibrate(learner.tokens(task.train.texts), learner.tokens(held.texts), held.labels)
        return {"bank": network.bank.cpu().numpy(), "threshold": np.atleast_1d(network.threshold)}

    found = learner.stage("calibration", 1, {"trained": trained.trained.key}, compute).arrays()

    def calibrate(network: CftModel) -> None:
        network.bank, cut = learner.runtime.put(torch.tensor(found["bank"])), found["threshold"]
        network.threshold = cut if len(cut) > 1 else float(cut[0])

    return replace(trained, change=("adjusted", calibrate), adjusted=True)
