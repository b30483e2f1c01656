"""Why the task prompt at α = 5 is near chance among the generated texts. Prints rows of ``results/trials.csv``.

Name the variants to run, or none for all. They score development rows, in 15 to 50 minutes each of one core.
"""

import sys
from typing import Any

import pandas as pd

from unconfound.memory import keep_freed_memory
from unconfound.sweeps.hypa_run import HypaRun

VARIANTS: dict[str, tuple[float, dict[str, Any]]] = {  # α, and changes to the workstation profile
    "as fixed": (5.0, {}),
    "more epochs": (5.0, {"hypa.task.epochs": 10}),  # about as many steps as the profile takes at α = 0.2
    "the other mix": (0.2, {"hypa.rows.train": 1574, "hypa.rows.validation": 202}),  # as few rows as α = 5 has
}


def trial(run: HypaRun, variant: str) -> pd.DataFrame:
    found = run.measure(run.scores(run.task.value, "test"), within_groups=True)
    values = {name: found[name] for name in ("auroc_z0", "auroc_z1")}
    sizes = {"rows": len(run.tables["train"]), "steps": len(run.task.history.train_loss)}
    return run.tidy("few_rows", {("task-only", variant): values | sizes})


if __name__ == "__main__":
    keep_freed_memory()
    tables = []
    for variant in sys.argv[1:] or VARIANTS:
        alpha, changes = VARIANTS[variant]
        run = HypaRun("workstation", alpha, overrides={"test_rows": "development", "precision": "float32", **changes})
        tables.append(trial(run, variant).assign(recipe="few-rows"))
    pd.concat(tables).round(6).to_csv(sys.stdout, index=False)
