"""Why WISE answers by the source tag alone: SFT's validation margins, with and without the mixing.

Prints rows of ``results/trials.csv``. It trains SFT, unless the ``workstation`` profile's run is in the cache.
"""

import sys

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.evaluation.logits import Floats
from unconfound.evaluation.selection import auroc_within_groups
from unconfound.sweeps.cft_run import CftRun


def describe(y: NDArray[np.int64], margins: Floats, z: NDArray[np.int64]) -> dict[str, float]:
    """``source_gap`` is between the sources' mean margins, and ``spread`` is the standard deviation about those."""
    means = np.array([margins[z == source].mean() for source in (0, 1)])
    return {
        "answers_by_source": float(np.mean((margins > 0) == (z == 1))),
        "auroc_inside": float(np.mean(auroc_within_groups(y, margins, z))),
        "source_gap": float(means[1] - means[0]),
        "spread": float(np.std(margins - means[z])),
    }


def trial(run: CftRun) -> pd.DataFrame:
    y, z = run.labels("validation"), run.column("validation", "confounder")
    values = {(method, "none"): describe(y, run.scores(method, "validation"), z) for method in ("SFT", "WISE")}
    return run.tidy("wise", values).assign(recipe="wise")


if __name__ == "__main__":
    trial(CftRun("workstation", 2, benchmark="source")).round(6).to_csv(sys.stdout, index=False)
