"""Why PA corrects so little: what its prompt for Z knows, and what adding it does to the validation margins.

Prints rows of ``results/trials.csv`` for the seeds given as arguments. It runs PA, unless the ``workstation`` profile's
runs are in the cache.
"""

import sys

import pandas as pd
from sklearn.metrics import roc_auc_score

from unconfound.data.cells import cell_of
from unconfound.evaluation.fairness import margin_gaps
from unconfound.sweeps.hypa_run import HypaRun

STEPS = (0, 0.5, 1)


def trial(run: HypaRun) -> pd.DataFrame:
    y, z = run.column("validation", "label"), run.column("validation", "confounder")
    alone = run.scores(run.tuned_prompt("confounder").value, "validation")
    values = {("PA", "prompt for Z"): {"source_auroc": float(roc_auc_score(z, alone))}}
    candidates = {name: run.candidates(name) for name in ("PA", "HyPA")}
    models = {(name, f"λ = {at}"): own.model(at) for name, own in candidates.items() for at in STEPS}
    models["PA", "Z swapped, λ = -1"] = run.vary({"coding": "swapped"}).candidates("PA").model(-1)
    for key, model in models.items():
        margins = run.margins(model, "validation")
        values[key] = {**margin_gaps(margins, cell_of(y, z)), "called_positive": float((margins > 0).mean())}
    return run.tidy("pa", values).assign(recipe="pa")


if __name__ == "__main__":
    runs = (HypaRun("workstation", 0.2, int(seed)) for seed in sys.argv[1:] or ["0"])
    pd.concat(map(trial, runs)).round(6).to_csv(sys.stdout, index=False)
