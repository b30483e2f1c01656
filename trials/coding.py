"""What the confounder vector does to validation margins, by coding of Z. Prints rows of ``results/trials.csv``."""

import sys

import pandas as pd

from unconfound.data.cells import cell_of
from unconfound.evaluation.fairness import margin_gaps
from unconfound.hypa.arithmetic import compose
from unconfound.sweeps.hypa_run import HypaRun


def trial(run: HypaRun) -> pd.DataFrame:
    """Gaps are those of the linearised model, and the AUSC is the real model's."""
    task, own, swapped = run.task.value, run.confounder.value, run.vary({"coding": "swapped"}).confounder.value
    tangent = run.tangent(task, "validation")
    cells = cell_of(run.column("validation", "label"), run.column("validation", "confounder"))
    steps = {"λ = 0": (own, 0.0), "λ = 1": (own, 1.0), "λ = -1": (own, -1.0), "Z swapped, λ = -1": (swapped, -1.0)}
    values = {
        ("HyPA", name): {
            **margin_gaps(tangent.score(at * vector), cells),
            "validation_ausc": run.report(compose(task, vector, at), "validation").ausc,
        }
        for name, (vector, at) in steps.items()
    }
    return run.tidy("coding", values).assign(recipe="coding")


if __name__ == "__main__":
    pd.concat(trial(HypaRun("quick", 0.2, seed)) for seed in range(3)).round(6).to_csv(sys.stdout, index=False)
