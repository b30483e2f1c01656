"""The README's one table."""

from collections.abc import Mapping

import pandas as pd

from unconfound.findings.claims.engine import LEAST_SEEDS
from unconfound.findings.published import paper_benchmark, published_means
from unconfound.findings.quoted.cheap import embedded
from unconfound.findings.study_tables.layout import markdown, mean_cell
from unconfound.findings.study_tables.leaderboard import headline_metric
from unconfound.plots.names import cell_name
from unconfound.sweeps.results import study_of

_CELLS = [
    ("hate_speech", "alpha=0.2"),
    ("amazon_polarity_sample", "suffix=0.9"),
    ("yelp_polarity_sample", "suffix=0.9"),
    ("amazon_polarity_sample+yelp_polarity_sample", "source=0.9"),
]
_RUNS = {"gpu": "our runs with BERT", "workstation": "our large runs", "laptop": "our small runs"}
_TUNED = {"no cure": ["task-only", "SFT"], "HyPA or CFT": ["HyPA", "CFT"], "CFT-adjusted": ["CFT-adjusted"]}
_FROZEN = {"no cure": ["plain"], "source known": ["logit-adjusted"], "source hidden": ["style-adjusted"]}


def _mean(rows: pd.DataFrame, benchmark: str, setting: str, methods: list[str], seeds: int) -> str:
    metric = headline_metric(setting)
    own = rows[(rows["benchmark"] == benchmark) & (rows["setting"] == setting) & (rows["metric"] == metric)]
    own = own[own["method"].isin(methods) & own["selection"].isin(["none", "worst_group"])]
    return mean_cell(list(own["value"]), metric, seeds, spread=False)


def _lines(run: str, rows: pd.DataFrame, kinds: Mapping[str, list[str]]) -> list[list[str]]:
    return [
        [run, kind, *(_mean(rows, *cell, methods, LEAST_SEEDS) for cell in _CELLS)] for kind, methods in kinds.items()
    ]


def headline(profiles: Mapping[str, pd.DataFrame]) -> str:
    """A line with no result yet is left out, and a cell with too few seeds for a verdict says how many it has."""
    published = published_means()
    lines = [
        ["the papers", kind, *(_mean(published, paper_benchmark(name), at, methods, 0) for name, at in _CELLS)]
        for kind, methods in _TUNED.items()
    ]
    for profile, run in _RUNS.items():
        rows = profiles[profile]
        lines += _lines(run, rows[study_of(rows).isin(["hypa", "cft"])], _TUNED)
    lines += _lines("frozen encoder", embedded(profiles["leaderboard"]), _FROZEN)
    header = ["run", "method", *(cell_name(*cell) for cell in _CELLS)]
    return markdown(header, [line for line in lines if any(line[2:])])
