"""Picking values out of a results table."""

from collections.abc import Sequence

import pandas as pd

from unconfound.plots.names import cell_name
from unconfound.sweeps.results import study_of


def study(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    return rows[study_of(rows) == name]


def by_method(rows: pd.DataFrame, metric: str, selections: Sequence[str] = ("none", "reweighted")) -> pd.DataFrame:
    """A column for each method, and a line for each run."""
    rows = rows[(rows["metric"] == metric) & rows["selection"].isin(selections)]
    return rows.pivot(index=["benchmark", "setting", "backbone", "seed"], columns="method", values="value")


def cell_means(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean over seeds of what :func:`by_method` gives, with a line for each benchmark and setting."""
    means = runs.groupby(["benchmark", "setting"]).mean()
    return means.set_axis([cell_name(*cell) for cell in means.index])


def count(holds: pd.Series) -> str:
    return f"{holds.sum()} of {len(holds)}"
