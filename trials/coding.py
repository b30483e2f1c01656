"""What the confounder vector does to validation margins, by coding of Z. Prints rows of ``results/trials.csv``."""

import sys

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.data.cells import cell_of
from unconfound.hypa.arithmetic import compose
from unconfound.sweeps.hypa_run import HypaRun


def gaps(margins: NDArray[np.floating], cells: NDArray[np.int64]) -> dict[str, float]:
    """Differences in mean margin: between the labels inside a source, and between the sources inside a label."""
    means = np.array([margins[cells == cell].mean() for cell in range(4)]).reshape(2, 2)  # [label, source]
    return {"label_gap": float(np.diff(means, axis=0).mean()), "source_gap": float(np.diff(means, axis=1).mean())}


def trial(run: HypaRun) -> pd.DataFrame:
    """Gaps are those of the linearised model, and the AUSC is the real model's."""
    task, own, swapped = run.task.value, run.confounder.value, run.vary({"coding": "swapped"}).confounder.value
    tangent = run.tangent(task, "validation")
    cells = cell_of(run.column("validation", "label"), run.column("validation", "confounder"))
    steps = {"λ = 0": (own, 0.0), "λ = 1": (own, 1.0), "λ = -1": (own, -1.0), "Z swapped, λ = -1": (swapped, -1.0)}
    values = {
        ("HyPA", name): {
            **gaps(tangent.score(at * vector), cells),
            "validation_ausc": run.report(compose(task, vector, at), "validation").ausc,
        }
        for name, (vector, at) in steps.items()
    }
    return run.tidy("coding", values).assign(recipe="coding")


if __name__ == "__main__":
    pd.concat(trial(HypaRun("quick", 0.2, seed)) for seed in range(3)).round(6).to_csv(sys.stdout, index=False)
