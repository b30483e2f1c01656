"""The leaderboard of the cheap learners, and the README's one table."""

import pandas as pd

from unconfound.findings.claims.engine import LEAST_SEEDS
from unconfound.findings.published import paper_benchmark, published_means
from unconfound.findings.quoted.picking import cell_name, count
from unconfound.findings.study_tables.layout import markdown, mean_cell
from unconfound.findings.study_tables.leaderboard import headline_metric
from unconfound.plots.names import MEASURES
from unconfound.sweeps.results import study_of

_HEADLINES = [
    ("hate_speech", "alpha=0.2"),
    ("amazon_polarity_sample", "suffix=0.9"),
    ("yelp_polarity_sample", "suffix=0.9"),
    ("amazon_polarity_sample+yelp_polarity_sample", "source=0.9"),
]
_TUNED = {"no cure": ["task-only", "SFT"], "HyPA or CFT": ["HyPA", "CFT"], "CFT-adjusted": ["CFT-adjusted"]}
_FROZEN = {"no cure": "plain", "source known": "logit-adjusted", "source hidden": "style-adjusted"}


def _scores(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["metric"] == rows["setting"].map(headline_metric)]


def _mean(rows: pd.DataFrame, benchmark: str, setting: str, *methods: str) -> str:
    own = rows[(rows["benchmark"] == benchmark) & (rows["setting"] == setting) & rows["method"].isin(methods)]
    if (values := _scores(own[own["selection"].isin(["none", "worst_group"])])["value"]).empty:
        return ""
    few = "seed" in rows and len(values) < LEAST_SEEDS  # a published mean names no seed
    return (
        mean_cell([values.mean()], headline_metric(setting)) + f" ({len(values)} seed{'s' * (len(values) > 1)})" * few
    )


def embedded(board: pd.DataFrame) -> pd.DataFrame:
    return board[board["backbone"] != "words"]


def _headline_line(run: str, label: str, rows: pd.DataFrame, *methods: str) -> list[str]:
    return [run, label, *(_mean(rows, *cell, *methods) for cell in _HEADLINES)]


def headline(laptop: pd.DataFrame, board: pd.DataFrame, workstation: pd.DataFrame) -> str:
    """A line with no result yet is left out, and a cell with too few seeds for a verdict says how many it has."""
    published = published_means()
    lines = [
        ["the papers", label, *(_mean(published, paper_benchmark(name), at, *methods) for name, at in _HEADLINES)]
        for label, methods in [("no cure", ["SFT"]), ("HyPA or CFT", ["HyPA", "CFT"])]
    ]
    for run, rows in {"our large runs": workstation, "our small runs": laptop}.items():
        main = rows[study_of(rows).isin(["hypa", "cft"])]
        lines += [_headline_line(run, label, main, *methods) for label, methods in _TUNED.items()]
    lines += [_headline_line("frozen encoder", label, embedded(board), method) for label, method in _FROZEN.items()]
    header = ["run", "method", *(cell_name(*cell) for cell in _HEADLINES)]
    return markdown(header, [line for line in lines if any(line[2:])])


def leaderboard(board: pd.DataFrame) -> dict[str, str]:
    scores = _scores(board).pivot_table("value", ["backbone", "setting", "benchmark"], "method")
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
