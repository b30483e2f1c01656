"""The head to head."""

from collections.abc import Iterator

import pandas as pd

from unconfound.experiments.study_tables.layout import F1_METRICS, Table, by_metric, labelled

_COSTS = ("needs_z", "needs_z_in_training", "parameters", "seconds")
_METRICS = ("in_distribution", "ood", "ausc", "minimum", *F1_METRICS, *_COSTS)


def contest_tables(rows: pd.DataFrame) -> Iterator[Table]:
    for (benchmark, setting), own in labelled(rows).groupby(["benchmark", "setting"]):
        note = "Compare methods on one backbone. Parameters are those that a method tunes."
        if (own["selection"] == "oracle").any():
            note += " An oracle chooses on the test rows: it is a bound, not a method."
        own = own.sort_values("backbone", kind="stable")
        yield by_metric(f"Head to head: {benchmark}, {setting}", own, ["backbone", "method"], _METRICS, note)
