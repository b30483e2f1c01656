import pandas as pd

from unconfound.findings.study_tables.aims import aims_table
from unconfound.findings.study_tables.contest import contest_tables
from unconfound.sweeps.results import COLUMNS


def results(*lines):
    return pd.DataFrame(lines, columns=COLUMNS)


def contest(backbone, method, seed, metric, value):
    return ["amazon", "suffix=0.9", backbone, method, "none", seed, metric, value, "contest-x"]


def test_an_aim_is_met_missed_or_not_run():
    hate = [
        ["hate_speech", "alpha=0.2", "gpt2", "HyPA", rule, seed, "ausc", value, "hypa-x"]
        for seed, rule, value in [
            (0, "oracle", 0.75),
            (0, "reweighted", 0.75),
            (1, "oracle", 0.71),
            (1, "reweighted", 0.704),
        ]
    ]
    shown = aims_table(results(*hate)).markdown()
    found = [[cell.strip() for cell in line.split("|")[3:6]] for line in shown.splitlines() if "| at " in line]
    assert found == [["0.003", "2", "met"], ["", "0", "not run"], ["0.727", "2", "missed"]]
    rows = [
        contest(*each, 0, "f1_10", f1)
        for *each, f1 in [("bert", "SFT", 40), ("bert", "balanced", 81), ("gpt2", "balanced", 9)]
    ]
    assert "81.0" in aims_table(results(*rows)).markdown()


def test_a_cures_gain_is_paired_by_seed_with_its_own_backbones_plain_model():
    values = {("bert", "SFT"): [0.5, 0.7], ("bert", "DFR"): [0.6, 0.8], ("gpt2", "task-only"): [0.1, 0.1]}
    rows = [contest(*key, seed, "ausc", value) for key, seeds in values.items() for seed, value in enumerate(seeds)]
    shown = list(contest_tables(results(*rows)))[1].markdown()
    assert [line for line in shown.splitlines() if "DFR" in line and line.count("+0.100") == 3]
