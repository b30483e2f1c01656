"""What is said of results in words, and beside the published figures."""

import pandas as pd
import pytest

from unconfound.findings.claims import CLAIMS
from unconfound.findings.claims.engine import decide
from unconfound.findings.claims.evidence import Evidence
from unconfound.findings.claims.report import claims_table
from unconfound.findings.summary import summary
from unconfound.sweeps.results import COLUMNS


def rows_of(study, benchmark, setting, values, seed=0):
    """``values`` is {(method, selection): {metric: value}}."""
    found = [
        [benchmark, setting, "model", *key, seed, metric, value, f"{study}-seed{seed}"]
        for key, metrics in values.items()
        for metric, value in metrics.items()
    ]
    return pd.DataFrame(found, columns=COLUMNS)


def first_run(hypa, cure, adjusted):
    plain = {("task-only", "none"): {"in_distribution": 0.9, "ood": 0.55, "ausc": 0.72}}
    controls = {("zero-shot", "none"): {"ausc": 0.74}, ("shrunk-task", "reweighted"): {"ausc": 0.76}}
    chosen = {("HyPA", "reweighted"): {"ausc": hypa}, ("HyPA", "oracle"): {"ausc": 0.99}}
    f1 = {"SFT": (90, 30), "CFT": (89, 27), "CFT-adjusted": (71, adjusted)}
    encoders = {(name, "none"): {"f1_90": at_90, "f1_10": at_10} for name, (at_90, at_10) in f1.items()}
    return pd.concat(
        [
            rows_of("hypa", "films", "alpha=5", plain | controls | {("HyPA", "reweighted"): {"ausc": 0.11}}),
            rows_of("hypa", "films", "alpha=0.2", plain | controls | chosen),
            rows_of("contest", "films", "alpha=0.2", plain | {("LEACE", "reweighted"): {"ausc": cure}}),
            rows_of("cft", "films", "suffix=0.9", encoders),
        ]
    )


def test_the_closing_sentences_follow_the_numbers():
    heading, failure, hypa, cure, cft = summary(first_run(0.77, 0.83, 66))
    assert "films, α = 0.2; films, suffix; one seed" in heading
    assert all(part in failure for part in ("from 0.90 to 0.55", "from 90 to 30"))
    assert all(part in hypa for part in ("HyPA helped", "0.72 to 0.77", "level with simply undoing"))
    assert "(LEACE) helped, at 0.83" in cure
    assert all(part in cft for part in ("ran it made no clear difference (F1 27", "adjusted helped (F1 66", "71 with"))
    _, _, hypa, cure, cft = summary(first_run(0.65, 0.73, 20))
    assert all(part in hypa for part in ("HyPA did harm", "behind"))
    assert "(LEACE) made no clear difference" in cure
    assert "adjusted did harm" in cft


@pytest.mark.parametrize("f1", [33.3, 50])
def test_a_cure_that_has_learnt_nothing_is_not_said_to_help(f1):
    rows = first_run(0.5, 0.51, f1)
    rows.loc[rows["method"] == "CFT-adjusted", "value"] = f1
    rows.loc[(rows["method"] == "SFT") & (rows["metric"] == "f1_10"), "value"] = 12
    rows.loc[(rows["method"] == "task-only") & (rows["metric"] == "ausc"), "value"] = 0.45
    _, _, hypa, cure, cft = summary(rows)
    assert "HyPA did no better than guessing" in hypa
    assert "(LEACE) did no better than guessing" in cure
    assert "CFT-adjusted did no better than guessing" in cft


def test_cures_with_settings_or_a_learner_of_their_own_are_spoken_of():
    rows = first_run(0.77, 0.83, 66)
    rows.loc[rows["method"] == "CFT-adjusted", "setting"] = "suffix=0.9,patches=1"
    styled = rows_of("leaderboard", "films", "suffix=0.9", {("style-adjusted", "none"): {"f1_90": 72, "f1_10": 74}})
    last = summary(pd.concat([rows, styled, styled.assign(benchmark="other", value=0)]))[-1]
    assert all(part in last for part in ("CFT-adjusted helped (F1 66", "(style-adjusted) helped (F1 74"))


def test_only_what_ran_is_spoken_of():
    rows = first_run(0.77, 0.83, 66)
    assert len(summary(rows[rows["run"].str.startswith("cft")])) == 3
    assert summary(rows[rows["run"].str.startswith("contest")]) == []


@pytest.mark.parametrize("missing", ["task-only", "zero-shot", "shrunk-task", "HyPA"])
def test_hypa_is_spoken_of_only_in_seeds_that_ran_it_and_its_controls(missing):
    whole = first_run(0.77, 0.83, 66)
    part = whole[whole["run"].str.startswith("hypa") & (whole["method"] != missing)]
    assert summary(part) == []
    assert summary(pd.concat([whole, part.assign(seed=1, value=0.0)])) == summary(whole)


@pytest.mark.parametrize(
    ("leads", "place"), [((3, 5, 7), "inside"), ((0, 0.1, 0.2), "above"), ((9, 9.1, 9.2), "below")]
)
def test_the_published_effect_is_placed_against_our_interval(leads, place, tmp_path):
    def run(seed, lead):
        shifted = {name: {f"f1_{at}": f1 for at in (70, 50, 30, 10)} for name, f1 in (("SFT", 60), ("CFT", 60 + lead))}
        values = {(name, "none"): own for name, own in shifted.items()}
        return rows_of("cft", "amazon_polarity_sample", "suffix=0.9", values, seed)

    rows = pd.concat([run(*each) for each in enumerate(leads)])
    found = [
        decide(CLAIMS["cft-beats-sft"], Evidence("laptop", each, tmp_path))
        for each in (rows, rows.replace("amazon_polarity_sample", "films"))
    ]
    own, stand_in = claims_table(found).to_dict("records")
    table_1 = (83.16 + 74.25 + 65.24 + 56.40 - 81.61 - 70.77 - 59.97 - 49.33) / 4
    assert (own["published_effect"], own["published_place"]) == (pytest.approx(table_1), place)
    assert pd.isna(stand_in["published_effect"])
    assert stand_in["published_place"] == ""
