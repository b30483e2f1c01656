"""The leaderboard of the cheap learners, and the README's one table."""

import pandas as pd

from unconfound.findings.published import paper_benchmark, published_means
from unconfound.findings.quoted.picking import cell_name, count, study
from unconfound.findings.study_tables.layout import markdown, mean_cell
from unconfound.findings.study_tables.leaderboard import headline_metric

_HEADLINES = [
    ("hate_speech", "alpha=0.2"),
    ("amazon_polarity_sample", "suffix=0.9"),
    ("yelp_polarity_sample", "suffix=0.9"),
    ("amazon_polarity_sample+yelp_polarity_sample", "source=0.9"),
]
_SCORES = {"ausc": "AUSC", "f1_10": "F1 at 10%", "mean_accuracy": "mean accuracy"}


def _scores(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["metric"] == rows["setting"].map(headline_metric)]


def _mean(rows: pd.DataFrame, benchmark: str, setting: str, *methods: str) -> str:
    own = rows[(rows["benchmark"] == benchmark) & (rows["setting"] == setting) & rows["method"].isin(methods)]
    values = _scores(own[own["selection"].isin(["none", "worst_group"])])["value"]
    return mean_cell([values.mean()], headline_metric(setting)) if len(values) else ""


def embedded(board: pd.DataFrame) -> pd.DataFrame:
    return board[board["backbone"] != "words"]


def headline(laptop: pd.DataFrame, board: pd.DataFrame) -> str:
    ours, cheap = pd.concat([study(laptop, "hypa"), study(laptop, "cft")]), embedded(board)
    published = published_means()
    lines = [
        ["the papers", label, *(_mean(published, paper_benchmark(name), at, *methods) for name, at in _HEADLINES)]
        for label, methods in [("no cure", ["SFT"]), ("HyPA or CFT", ["HyPA", "CFT"])]
    ]
    lines += [
        [run, label, *(_mean(rows, *cell, *methods) for cell in _HEADLINES)]
        for run, rows, label, methods in [
            ("our small runs", ours, "no cure", ["task-only", "SFT"]),
            ("our small runs", ours, "HyPA or CFT", ["HyPA", "CFT"]),
            ("our small runs", ours, "CFT-adjusted", ["CFT-adjusted"]),
            ("frozen encoder", cheap, "no cure", ["plain"]),
            ("frozen encoder", cheap, "source known", ["logit-adjusted"]),
            ("frozen encoder", cheap, "source hidden", ["style-adjusted"]),
        ]
    ]
    return markdown(["run", "method", *(cell_name(*cell) for cell in _HEADLINES)], lines)


def leaderboard(board: pd.DataFrame) -> dict[str, str]:
    scores = _scores(board).pivot_table("value", ["backbone", "setting", "benchmark"], "method")
    words, means = scores.xs("words"), scores.drop("words").droplevel("backbone")
    shown = ["plain", "logit-adjusted", "style-adjusted"]
    lines = []
    for setting, benchmark in means.index:
        own, metric = means.loc[setting].loc[benchmark], headline_metric(setting)
        cells = [mean_cell([own[method]], metric) for method in shown]
        highest = f"{own.idxmax()}, {mean_cell([own.max()], metric)}"
        lines.append([cell_name(benchmark, setting), _SCORES[metric], *cells, highest])
    return {
        "leaderboard": markdown(["benchmark", "score", *shown, "highest"], lines),
        "leaderboard-seeds": str(board["seed"].nunique()),
        "embeddings-ahead": count(means["logit-adjusted"] > words["logit-adjusted"]),
        **{f"{method}-gains": count(means[method] > means["plain"]) for method in means.columns},
    }
