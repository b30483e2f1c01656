"""Why a model can have no error gap: how many validation texts it calls hateful, and its gaps once that is half.

Prints rows of ``results/trials.csv`` for the seeds given as arguments, or for all five. It runs LinPA, unless the
``workstation`` profile's runs are in the cache.
"""

import sys

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.evaluation.fairness import fairness_gaps
from unconfound.evaluation.logits import Floats
from unconfound.sweeps.hypa_run import HypaRun


def describe(y: NDArray[np.int64], margins: Floats, z: NDArray[np.int64]) -> dict[str, float]:
    """The gaps are taken at a threshold of zero, as the tables have them, and again at the median margin."""
    centred = fairness_gaps(y, margins, z, threshold=float(np.median(margins))).metrics()
    return {
        "called_positive": float(np.mean(margins > 0)),
        **fairness_gaps(y, margins, z, threshold=0).metrics(),
        **{f"{name}_centred": gap for name, gap in centred.items()},
    }


def trial(run: HypaRun) -> pd.DataFrame:
    y, z = run.column("validation", "label"), run.column("validation", "confounder")
    fitted = {method: run.fit(method, "worst_group") for method in ("zero-shot", "LinPA")}
    values = {
        (method, fit.selection): describe(y, run.margins(fit.model, "validation"), z) for method, fit in fitted.items()
    }
    return run.tidy("one_answer", values).assign(recipe="one-answer")


if __name__ == "__main__":
    runs = (HypaRun("workstation", 0.2, int(seed)) for seed in sys.argv[1:] or range(5))
    pd.concat(map(trial, runs)).round(6).to_csv(sys.stdout, index=False)
