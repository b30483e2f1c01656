"""Learning curves of the task prompt on Hate Speech's development rows. Prints rows of ``results/trials.csv``.

Name the recipes to run, or none for all. Each takes about a quarter of an hour of one core with bf16.
"""

import sys
from collections.abc import Mapping
from typing import Any

import pandas as pd
from torch import Tensor

from unconfound.hypa.tuning import tune_prompt
from unconfound.memory import keep_freed_memory
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.run import schedule_of

METRICS = ("auroc_z0", "auroc_z1", "in_distribution", "ood", "ausc")
RECIPES: dict[str, dict[str, Any]] = {  # changes to the workstation profile
    "prompt-20-fast": {"prompt_length": 20, "task.batch_size": 32, "task.learning_rate": 3e-2},
    "prompt-20": {"prompt_length": 20, "task.learning_rate": 1e-2},
    "prompt-100": {},
}


def trial(run: HypaRun) -> pd.DataFrame:
    """The metrics, and the validation loss, at each evaluation of Phase 1."""

    def watch(prompt: Tensor) -> list[float]:
        found = run.measure(run.scores(prompt, "test"), within_groups=True)
        return [found[metric] for metric in METRICS]

    train, held_out = ((run.tokens[split], run.column(split, "label")) for split in ("train", "validation"))
    schedule, weights = schedule_of(run.settings.task), run.validation_weights
    history = tune_prompt(run.backbone, run.start, *train, *held_out, schedule, run.seed, weights, watch=watch).history
    found = []
    for step, loss, seen in zip(history.evaluated_at, history.validation_loss, history.watched, strict=True):
        values = {**dict(zip(METRICS, seen, strict=True)), "validation_loss": loss}
        epoch = f"{step * schedule.epochs / history.evaluated_at[-1]:.3g}"
        found.append(run.tidy("curve", {("task-only", "none"): values}, {"epoch": epoch}))
    return pd.concat(found)


def run_of(changes: Mapping[str, Any]) -> HypaRun:
    settings = {f"hypa.{name}": value for name, value in changes.items()}
    return HypaRun("workstation", overrides={"test_rows": "development", **settings})


if __name__ == "__main__":
    keep_freed_memory()
    tables = [trial(run_of(RECIPES[recipe])).assign(recipe=recipe) for recipe in sys.argv[1:] or RECIPES]
    pd.concat(tables).round(6).to_csv(sys.stdout, index=False)
