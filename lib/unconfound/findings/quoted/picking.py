"""Picking values out of a results table."""

from collections.abc import Sequence

import pandas as pd

from unconfound.sweeps.results import study_of

NAMES = {
    "hate_speech": "Hate Speech",
    "hatexplain": "HateXplain",
    "movie_reviews": "movies",
    "amazon_reviews_sample": "Amazon sample",
    "amazon_polarity_sample": "Amazon",
    "yelp_polarity_sample": "Yelp",
    "amazon_polarity_sample+yelp_polarity_sample": "Amazon and Yelp",
    "vader": "VADER",
}


def cell_name(benchmark: str, setting: str) -> str:
    kind, _, value = setting.partition("=")
    shift = {"alpha": f"α = {value}", "source": "source tag", "favoured": "favoured classes"}.get(kind, kind)
    return f"{NAMES.get(benchmark, benchmark)}, {shift}"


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
