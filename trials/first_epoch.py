"""Why CFT can give one answer after its first epoch: its margins on training rows at that point.

Prints rows of ``results/trials.csv``. It repeats that epoch of a ``workstation`` run, in five minutes of one core.
"""

import sys
from contextlib import suppress
from typing import NoReturn

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from unconfound.cft.tuning import tune_cft
from unconfound.evaluation.spurious import macro_f1
from unconfound.memory import keep_freed_memory
from unconfound.sweeps.cft_run import CftRun


class EpochEnded(Exception):
    """Stops the run. Asking for one epoch instead would change the learning rates, which fall over all the epochs."""


def stop() -> NoReturn:
    raise EpochEnded


def trial(run: CftRun) -> pd.DataFrame:
    """``f1_centred`` is the F1 once the median margin is moved to zero."""
    network, settings = run.learner.untrained(run.learner.design(), 2, run.seed), run.settings
    train, held_out = ((run.tokens[split], run.labels(split)) for split in ("train", "validation"))
    with suppress(EpochEnded):
        tune_cft(
            network, *train, *held_out, settings.tuning.schedule(), run.seed, settings.step, run.r0("train"), watch=stop
        )
    y, margins = run.labels("seen"), np.asarray(network.score(run.tokens["seen"]))
    values = {
        "f1_train": macro_f1(y, margins),
        "f1_centred": macro_f1(y, margins - np.median(margins)),
        "auroc": float(roc_auc_score(y, margins)),
        "lowest_margin": float(margins.min()),
        "highest_margin": float(margins.max()),
    }
    return run.tidy("first_epoch", {("CFT", "none"): values}).assign(recipe="first-epoch")


if __name__ == "__main__":
    keep_freed_memory()
    trial(CftRun("workstation", 2, benchmark="source")).round(6).to_csv(sys.stdout, index=False)
