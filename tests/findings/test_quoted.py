"""The tables that the README and the docs quote."""

from pathlib import Path

import pandas as pd
import pytest

from unconfound.findings.quoted import large
from unconfound.findings.quoted.headline import headline
from unconfound.findings.study_tables.cft import depth_table
from unconfound.findings.study_tables.leaderboard import overview
from unconfound.sweeps.results import COLUMNS, read_results

RESULTS = Path(__file__).parents[2] / "results"
YELP = ["yelp_polarity_sample", "suffix=0.9", "sentence-transformers/all-MiniLM-L6-v2"]


@pytest.fixture
def begun():
    """Seed 0 is whole. Seed 1 has SFT alone."""
    ran = [(0, method) for method in ("SFT", "SFT-last", "SWA", "CFT", "CFT-adjusted")] + [(1, "SFT")]
    lines = [[*YELP, method, "none", seed, "f1_10", 40.0 + 10 * seed, "cft-0"] for seed, method in ran]
    return pd.DataFrame(lines, columns=COLUMNS)


def cells(table, start):
    lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return [line[1:] for line in lines if line[0] == start]


def test_the_headline_table_gains_the_large_runs_as_they_are_recorded(begun):
    small = {name: read_results(RESULTS / name / "results.csv") for name in ("laptop", "leaderboard")}
    third = pd.concat([begun, begun.query("seed == 1").assign(seed=2)])
    before = headline({**small, "workstation": begun, "gpu": begun[:0]})
    assert cells(before, "our large runs")[0] == ["no cure", "", "", "45.0 (2 seeds)", ""]
    assert cells(before, "our runs with BERT") == []
    after = headline({**small, "workstation": begun[:0], "gpu": third})
    assert cells(after, "our runs with BERT")[0] == ["no cure", "", "", "46.7", ""]
    assert cells(after, "our large runs") == []


def test_cfts_lead_is_paired_by_seed_and_stands_under_the_published_one(begun):
    begun.loc[begun["method"] == "CFT", "value"] = 43.0  # in seed 0, where every other method has 40
    found = large.cft(begun)
    published, ours = cells(found["large-cft-leads"], "Yelp, suffix")
    assert published == ["the paper", "5", "+9.2", "", ""]
    assert ours == ["ours, MiniLM", "2", "+3.0 (1 seed)", "", "+3.0 (1 seed)"]
    assert cells(found["large-cft"], "Yelp, suffix")[1][2:7] == ["45.0", "", *["40.0 (1 seed)"] * 2, "43.0 (1 seed)"]


def test_a_lead_says_how_many_seeds_it_rests_on_where_a_seed_lacks_one_of_the_pair():
    scores = {"CFT": [52, 54, 56], "SFT": [50, 50, 50], "SFT-last": [51, 51]}
    lines = [
        [*YELP, method, "none", seed, "f1_10", value, "cft-0"]
        for method, values in scores.items()
        for seed, value in enumerate(values)
    ]
    rows = pd.DataFrame(lines, columns=COLUMNS)
    leads = ["+4.0 (-1.0 to +9.0)", "", "+2.0 (-10.7 to +14.7) (2 seeds)"]  # t = 4.30 and 12.71
    assert cells(large.cft(rows)["large-cft-leads"], "Yelp, suffix")[1] == ["ours, MiniLM", "3", *leads]
    assert depth_table(rows).lines[0][1:] == leads


def test_cft_adjusted_counts_as_ahead_only_where_it_beats_both_rivals_on_its_own_encoder():
    runs = {("mini", 0): [80, 60, 70], ("mini", 1): [65, 60, 70], ("bert", 0): [55, 50, 50], ("bert", 1): [50, 50, 40]}
    lines = [
        [*YELP[:2], encoder, method, "none", seed, "f1_10", value, "cft-0"]
        for (encoder, seed), values in runs.items()
        for method, value in zip(["CFT-adjusted", "SFT", "CFT"], values, strict=True)
    ]
    assert large.adjusted(pd.DataFrame(lines, columns=COLUMNS)) == {"large-adjusted-ahead": "2 of 4"}


def test_hypas_table_keeps_the_rules_and_codings_apart_and_leaves_out_the_oracle():
    scores = [
        ("alpha=0.2", "task-only", "none", 0.60),
        ("alpha=0.2", "shrunk-task", "reweighted", 0.61),
        ("alpha=0.2", "LinPA", "none", 0.50),
        ("alpha=0.2", "HyPA", "worst_group", 0.62),
        ("alpha=0.2", "HyPA", "reweighted", 0.63),
        ("alpha=0.2", "HyPA", "oracle", 0.99),
        ("alpha=0.2,coding=swapped", "task-only", "none", 0.60),
        ("alpha=0.2,coding=swapped", "HyPA", "reweighted", 0.64),
    ]
    lines = [
        ["hate_speech", setting, "gpt2", method, rule, 0, "ausc", ausc, "hypa-0"]
        for setting, method, rule, ausc in scores
    ]
    assert cells(large.hypa(pd.DataFrame(lines, columns=COLUMNS))["large-hypa"], "Hate Speech, α = 0.2") == [
        ["the paper", "5", "", "", "", "0.666", "0.595", "0.746"],
        ["ours, the paper's rule", "1", "", "0.600", "0.610", "", "", "0.620"],
        ["ours, our rule", "1", "", "", "", "", "", "0.630"],
        ["ours, our rule, Z swapped", "1", "", "", "", "", "", "0.640"],
    ]


def test_hypas_lead_is_paired_by_seed_under_the_papers_rule():
    scores = [
        ("alpha=0.2", "task-only", "none", [0.60, 0.70]),
        ("alpha=0.2", "HyPA", "worst_group", [0.62, 0.74]),
        ("alpha=0.2", "HyPA", "reweighted", [0.90, 0.90]),
        ("alpha=0.2,coding=swapped", "HyPA", "worst_group", [0.10, 0.10]),
        ("alpha=0.2", "LinPA", "none", [0.30]),
        ("alpha=0.2", "LinPA", "worst_group", [0.57]),
    ]
    lines = [
        ["hate_speech", setting, "gpt2", method, rule, seed, "ausc", ausc, "hypa-0"]
        for setting, method, rule, values in scores
        for seed, ausc in enumerate(values)
    ]
    table = large.hypa_leads(pd.DataFrame(lines, columns=COLUMNS))["large-hypa-leads"]
    assert cells(table, "Hate Speech, α = 0.2") == [
        ["task-only", "2", "", "+0.030 (-0.097 to +0.157)", "", ""],  # t = 12.71, times a standard error of 0.01
        ["LinPA", "1", "+0.151", "+0.050", "", ""],
    ]


def test_the_leaderboard_shows_the_papers_methods_only_where_they_have_a_figure():
    board = read_results(RESULTS / "leaderboard" / "results.csv")
    yelp, vader = (overview(board[board["benchmark"] == name]).lines for name in (YELP[0], "vader"))
    assert yelp[-1] == ["published", "HyPA or CFT", "58.4"]
    assert [line for line in vader if line[1] == "HyPA or CFT"] == []
