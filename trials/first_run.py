"""Candidates for the two cures of the ``quick`` profile, on its development rows. Prints rows of ``trials.csv``.

Name the recipes to run, or none for all. Each takes a few minutes of one core for each seed.
"""

import sys
from typing import Any

import pandas as pd

from unconfound.memory import keep_freed_memory
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.contest import Contest

SEEDS = (0, 1, 2)
DEVELOPMENT = {"test_rows": "development"}
ONE_PATCH = {"patches": 1, "tuning.batch_size": 16}
HIDDEN: dict[str, dict[str, Any]] = {  # changes to the settings of CFT
    "adjusted-as-cft": {},
    "adjusted-one-patch": ONE_PATCH,
    "adjusted-longer": ONE_PATCH | {"tuning.epochs": 4, "checkpoint": "authors"},
}
KNOWN = ("task-only", "DFR", "back-door", "LEACE")  # the cures that need no second prompt


def trial(recipe: str, seed: int, profile: str = "quick") -> pd.DataFrame:
    if recipe in HIDDEN:
        run = CftRun(profile, seed, overrides=DEVELOPMENT).vary(HIDDEN[recipe])
        f1 = run.measure_pool("CFT-adjusted")
        return run.tidy("first", {("CFT-adjusted", "none"): {name: f1[name] for name in ("f1_90", "f1_10")}})
    contest = Contest(profile, seed=seed, overrides=DEVELOPMENT)
    entries = [contest.entry("language_model", method) for method in KNOWN]
    values = {(each.method, each.selection): {"ausc": contest.measure(each)["ausc"]} for each in entries}
    return contest.hypa.tidy("first", values)


if __name__ == "__main__":
    keep_freed_memory()
    for place, (recipe, seed) in enumerate((r, s) for r in sys.argv[1:] or [*HIDDEN, "heads"] for s in SEEDS):
        trial(recipe, seed).assign(recipe=recipe).round(6).to_csv(sys.stdout, index=False, header=not place)
        sys.stdout.flush()
