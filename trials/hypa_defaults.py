"""Does ``HyPAClassifier`` gain from a longer first phase, a longer second one, or another rule for λ?

Prints a CSV of a small table's settings, on development rows with one seed. A corpus takes about an hour of one core.
"""

import sys
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd

from unconfound.learners.registry import LEARNERS
from unconfound.sweeps.benchmarks import natural
from unconfound.sweeps.cache import DiskStore
from unconfound.sweeps.profiles import load_profile
from unconfound.sweeps.run import Run

ROWS = {"train": 800, "validation": 200, "test": 800}
FIRST = {"3 epochs": {"epochs": 3, "patience": None}, "12 epochs": {"epochs": 12, "patience": 4}}
SECOND = {
    "5 epochs": {"epochs": 5, "batch_size": 16, "patience": 2, "keep_last": False},
    "100 epochs": {"epochs": 100, "batch_size": 8, "patience": None, "keep_last": True},
}
RULES = {"5 epochs": ("reweighted", "source_gap"), "100 epochs": ("source_gap",)}  # the grid is too coarse for the last


def trial(corpus: str) -> Iterator[dict[str, Any]]:
    profile = load_profile("workstation", {"test_rows": "development", "hypa": {"corpus": corpus, "rows": ROWS}})
    data, kind, store = natural(profile, 0.2, 0), LEARNERS["prompt"], DiskStore()
    for first, second in product(FIRST, SECOND):
        changes = {"task": FIRST[first], "confounder": SECOND[second], "coding": "swapped"}  # as the estimator codes
        run = Run(data, kind(kind.settings.for_table(changes, ROWS["train"]), store, kind.runtime("cpu", "float32")))
        plain = run.measure(run.margins(run.learner.fit(run.problem)))
        for rule in RULES[second]:
            fitted = run.fit("HyPA", rule)
            line = {
                "corpus": corpus,
                "phase_1": first,
                "phase_2": second,
                "rule": rule,
                "kept_step": run.learner.tuned_prompt(run.problem).history.best_step,
                "task_auroc": plain["auroc_inside"],
                "task_ausc": plain["ausc"],
                "lambda": fitted.details["lambda"],
                "ausc": run.measure(run.margins(fitted.model))["ausc"],
            }
            print(line, file=sys.stderr)
            yield line


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    lines = [line for corpus in sys.argv[1:] or ("hate_speech", "movie_reviews") for line in trial(corpus)]
    pd.DataFrame(lines).round(4).to_csv(sys.stdout, index=False)
