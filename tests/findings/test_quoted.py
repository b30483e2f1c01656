"""The tables that the README and the docs quote."""

import shutil
from pathlib import Path

import pandas as pd

from unconfound.findings import quoted
from unconfound.findings.study_tables.cft import depth_table
from unconfound.sweeps.results import COLUMNS

RESULTS = Path(__file__).parents[2] / "results"
YELP = ["yelp_polarity_sample", "suffix=0.9"]


def cells(table):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def f1_rows(scores, encoder="mini"):
    lines = [
        [*YELP, encoder, method, "none", seed, "f1_10", value, "cft-0"]
        for method, values in scores.items()
        for seed, value in enumerate(values)
    ]
    return pd.DataFrame(lines, columns=COLUMNS)


def test_a_lead_is_paired_by_seed_and_says_if_a_seed_lacks_one_of_the_pair():
    rows = f1_rows({"CFT": [52, 54, 56], "SFT": [50, 50, 50], "SFT-last": [51, 51]})
    leads = ["+4.0 (-1.0 to +9.0)", "", "+2.0 (-10.7 to +14.7) (2 seeds)"]  # t = 4.30 and 12.71
    assert depth_table(rows).lines[0][1:] == leads
    assert cells(quoted.cft_table(rows)) == [
        ["Yelp, suffix", "published", "49.2", "", "58.4", "", "+9.2"],
        ["Yelp, suffix", "mini (3 seeds)", "50.0", "51.0 (2 seeds)", "54.0", "", leads[0]],
    ]


def test_both_amazon_samples_share_one_published_line():
    rows = f1_rows({"CFT": [52, 54], "SFT": [50, 50]})
    both = pd.concat(rows.assign(benchmark=f"amazon_{name}_sample") for name in ("content", "polarity"))
    assert [line[1] for line in cells(quoted.cft_table(both))] == ["published", "mini (2 seeds)", "mini (2 seeds)"]


def test_a_headline_is_beside_the_papers_and_prefers_the_papers_encoder(monkeypatch):
    monkeypatch.delitem(quoted._HEADLINES, "cft-shortcut")
    small, bert = f1_rows({"SFT": [1] * 5, "CFT": [2] * 5}, "a"), f1_rows({"SFT": [3], "CFT": [4]}, "bert-base-uncased")
    small, bert = (rows.assign(benchmark="amazon_content_sample") for rows in (small, bert))
    assert quoted.headlines(small) == {
        "paper/cft-beats-sft": "56.4 against 49.3",
        "ours/cft-beats-sft": "2.0 against 1.0",
    }
    assert quoted.headlines(pd.concat([small, bert]))["ours/cft-beats-sft"] == "4.0 against 3.0"


def test_cft_adjusted_counts_as_ahead_only_where_it_beats_both_rivals_on_its_own_encoder():
    small = f1_rows({"CFT-adjusted": [80, 65], "SFT": [60, 60], "CFT": [70, 70]})
    large = f1_rows({"CFT-adjusted": [55, 50], "SFT": [50, 50], "CFT": [50, 40]}, "bert")
    assert quoted.adjusted_ahead(pd.concat([small, large])) == "2 of 4"


def test_the_pages_follow_a_revised_workstation_profile(invent, extend, save, tmp_path):
    rows = extend(invent((1,) * 5, ["hate_speech"])).replace("amazon_polarity", "amazon_content", regex=True)
    swapped = rows.query("setting == 'alpha=5'").assign(setting="alpha=5,coding=swapped", value=0.0)
    adjusted = rows.query("method == 'CFT-N'").assign(method="CFT-adjusted")
    save(pd.concat([rows, swapped, adjusted]), tmp_path / "workstation")
    shutil.copytree(RESULTS / "leaderboard", tmp_path / "leaderboard")
    for name in ("claims.csv", "found_sources.csv"):
        shutil.copy(RESULTS / name, tmp_path)
    found = quoted.quoted_results(tmp_path)
    assert cells(found["large-hypa"])[:4] == [
        ["Hate Speech, α = 0.2", "published", "", "", "", "0.666", "0.595", "0.595", "0.746"],
        [
            "Hate Speech, α = 0.2",
            "GPT-2, the paper's rule",
            "0.670",
            "0.725",
            "0.747",
            "0.714",
            "0.681",
            "0.781",
            "0.780",
        ],
        ["Hate Speech, α = 0.2", "GPT-2, our rule", "", "", "", "0.736", "0.692", "0.792", "0.813"],
        ["Hate Speech, α = 0.2", "GPT-2, source-gap rule", "", "", "", "0.724", "0.691", "0.791", "0.790"],
    ]
    assert found["ours/hypa-beats-pa"] == "0.780 against 0.714"
    assert "titles" not in found["large-cft"]
