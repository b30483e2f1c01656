"""The leaderboard of the cheap learners."""

import pandas as pd

from unconfound.findings.quoted.picking import count
from unconfound.findings.study_tables.layout import markdown, mean_cell
from unconfound.findings.study_tables.leaderboard import headline_metric
from unconfound.plots.names import MEASURES, cell_name


def embedded(board: pd.DataFrame) -> pd.DataFrame:
    return board[board["backbone"] != "words"]


def leaderboard(board: pd.DataFrame) -> dict[str, str]:
    headlines = board[board["metric"] == board["setting"].map(headline_metric)]
    scores = headlines.pivot_table("value", ["backbone", "setting", "benchmark"], "method")
    words, means = scores.xs("words"), scores.drop("words").droplevel("backbone")
    shown = ["plain", "logit-adjusted", "style-adjusted"]
    lines = []
    for setting, benchmark in means.index:
        own, metric = means.loc[setting].loc[benchmark], headline_metric(setting)
        cells = [mean_cell([own[method]], metric) for method in shown]
        highest = f"{own.idxmax()}, {mean_cell([own.max()], metric)}"
        lines.append([cell_name(benchmark, setting), MEASURES[metric], *cells, highest])
    return {
        "leaderboard": markdown(["benchmark", "score", *shown, "highest"], lines),
        "leaderboard-seeds": str(board["seed"].nunique()),
        "embeddings-ahead": count(means["logit-adjusted"] > words["logit-adjusted"]),
        **{f"{method}-gains": count(means[method] > means["plain"]) for method in means.columns},
    }
