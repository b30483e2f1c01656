"""Recording a job one method at a time, and the leaderboard."""

import json

import numpy as np
import pandas as pd
import pytest

from unconfound.cli import main
from unconfound.data.sampling import Sizes, draw_favoured
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.hypa_studies import analysis_results
from unconfound.sweeps.results import read_results, record

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNCONFOUND_RUNS", str(tmp_path / "runs"))
    monkeypatch.setattr("unconfound.findings.figures.write_figures", lambda *_: [])
    (tmp_path / "mine.yaml").write_text("extends: smoke\ntest_rows: final\ncft: {tuning: {epochs: 1}}")

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([*arguments, "--profile=mine.yaml"])
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_parts_add_up_to_the_whole_and_replace_only_their_own_methods(run, tmp_path, stages):
    for methods in (["SFT", "SWA"], ["SFT0"], ["SWA"]):
        status, said = run("reproduce", "--only=11", *(f"--method={name}" for name in methods))
        assert (status, "Running 1 parts" in said, "What this run shows" in said, "exit" in said) == (
            0,
            True,
            False,
            False,
        )
        recorded = record(tmp_path / "runs/mine", tmp_path / "results")
    assert len(list(stages.glob("encoder-*"))) == 2  # SFT and SFT0: nothing else was trained
    whole = CftRun("mine.yaml").record(["SFT0", "SFT", "SWA"])
    pd.testing.assert_frame_equal(
        *(each.pivot(index="method", columns="metric", values="value") for each in (recorded, whole)), atol=1e-5
    )
    assert sorted(path.stem.split("-")[-2] for path in (tmp_path / "results/records").iterdir()) == [
        "only=SFT+SWA",
        "only=SFT0",
        "only=SWA",
    ]
    assert "Running 0" in run("reproduce", "--only=11", "--method=SWA", "--skip-finished")[1]


def test_a_part_of_the_ablations_runs_each_variation_that_has_the_method(run, tmp_path):
    assert run("reproduce", "--only=12", "--method=CFT-adjusted")[0] == 0
    rows = read_results(tmp_path / "runs/mine/results.csv")
    assert set(rows["method"]) == {"CFT-adjusted"}
    varied = {setting.partition(",")[2].partition("=")[0] for setting in rows["setting"]}
    assert varied == {"", "bank", "samples", "layer", "patches", "local", "head"}


def test_parts_record_the_other_coding_for_the_same_methods_as_the_chapter(run, tmp_path):
    flags = (f"--method={name}" for name in ("zero-shot", "shrunk-task", "task-only", "HyPA"))
    assert run("reproduce", "--only=06", "--alpha=0.2", "--set=hypa.both_codings=true", *flags)[0] == 0
    (results,) = (tmp_path / "runs").glob("*/results.csv")
    assert read_results(results).groupby("setting")["method"].agg(set).to_dict() == {
        "alpha=0.2": {"zero-shot", "shrunk-task", "task-only", "HyPA"},
        "alpha=0.2,coding=swapped": {"task-only", "HyPA"},
    }


def test_a_part_trains_nothing_else_and_ends_well_without_its_controls(run, stages):
    status, said = run("reproduce", "--only=06", "--alpha=0.2", "--method=LinPA")
    assert (status, "| LinPA " in said, list(stages.glob("task-prompt-*"))) == (0, True, [])


def test_the_analysis_alone_is_what_the_chapter_records(run, tmp_path):
    assert run("reproduce", "--only=07", "--method=HyPA")[0] == 0
    found = read_results(tmp_path / "runs/mine/results.csv"), analysis_results(HypaRun("mine.yaml"))
    pd.testing.assert_frame_equal(*(rows.drop(columns="run") for rows in found), atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only=08", "--method=HyPA"], "Give --only"),
        (["--only=11", "--method=PA"], "'PA'"),
        (["--only=07", "--method=PA"], "HyPA alone"),
    ],
)
def test_a_part_that_cannot_be_is_refused(run, flags, message):
    status, said = run("reproduce", *flags)
    assert (status, message in said) == (1, True)


def test_the_leaderboard_records_every_cheap_method_on_each_seed(run, tmp_path):
    status, said = run("leaderboard", "--seed=0", "--seed=1", "--benchmark=one_cure")
    rows = read_results(tmp_path / "runs/mine/results.csv").query("metric == 'ausc'")
    assert (status, "| style-adjusted " in said, "| published " in said) == (0, True, False)  # no paper ran it
    assert set(rows["backbone"]) == {"words", "tiny-bert"}
    assert rows.groupby(["backbone", "method"])["seed"].sum().eq(1).all()
    assert len(record(tmp_path / "runs/mine", tmp_path / "results")["run"].unique()) == 4


def test_one_method_of_the_leaderboard_replaces_only_its_own_rows(run, tmp_path):
    found = []
    for flags in (["--method=plain"], ["--method=LEACE"], ["--method=LEACE", "--method=DFR"]):
        assert run("leaderboard", "--seed=0", "--benchmark=one_cure", *flags)[0] == 0
        rows = read_results(tmp_path / "runs/mine/results.csv").query("metric == 'ausc'")
        found.append(sorted(rows["method"]))
    assert found[1:] == [["LEACE", "plain", "plain"], ["DFR", "DFR", "LEACE", "plain", "plain"]]
    status, said = run("leaderboard", "--method=HyPA")
    assert (status, "'HyPA'" in said) == (1, True)


def test_each_method_is_taken_from_its_newest_run(run, tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: smoke\nleaderboard: {words: {methods: [plain, balanced]}}")

    def from_parts(*flags):
        assert run("leaderboard", "--seed=0", "--benchmark=one_cure", "--learner=words", *flags)[0] == 0
        rows = read_results(tmp_path / "runs/mine/results.csv").query("metric == 'ausc'")
        return sorted(zip(rows["method"], rows["run"].str.contains("only="), strict=True))

    from_parts("--method=plain", "--method=JTT")
    assert from_parts() == [("JTT", True), ("balanced", False), ("plain", False)]
    assert from_parts("--method=balanced") == [("JTT", True), ("balanced", True), ("plain", False)]


def test_the_leaderboard_takes_one_learner_several_alphas_and_resumes(run, tmp_path):
    board = "leaderboard: {words: {methods: [plain, adapted]}}\ncontest: {alphas: [0.2, 1], by_mix: [words]}"
    (tmp_path / "mine.yaml").write_text(f"extends: smoke\n{board}")
    flags, folder = ("leaderboard", "--seed=0", "--benchmark=one_cure", "--learner=words"), tmp_path / "runs/mine"
    status, said = run(*flags)
    rows = read_results(folder / "results.csv")
    assert (status, set(rows["setting"]), set(rows["backbone"])) == (0, {"alpha=0.2", "alpha=1"}, {"words"})
    assert set(rows["metric"]) == {"ausc", "worst_accuracy", "at_training", "at_no_link", "at_reversed"}
    assert said.index("| plain") < said.index("With the unlabelled test texts") < said.index("| adapted")
    measures = json.loads((folder / f"records/{rows['run'][0]}.json").read_text())["measures"]
    assert {"ood", "in_distribution"} <= measures["plain"].keys() <= measures["adapted"].keys()

    def written():
        return {path: path.stat().st_mtime_ns for path in folder.glob("jobs/*/finished.json")}

    before = written()
    assert (run(*flags, "--skip-finished")[0], written()) == (0, before)
    (tmp_path / "mine.yaml").write_text(f"extends: smoke\n{board.replace(', adapted', '')}")
    assert run(*flags, "--skip-finished")[0] == 0
    assert set(read_results(folder / "results.csv")["method"]) == {"plain"}
    status, said = run("leaderboard", "--learner=encoder")
    assert (status, "'encoder'" in said) == (1, True)


def test_each_source_favours_one_class_and_the_test_rows_none():
    y, z = np.divmod(np.arange(12_000) % 12, 4)
    table = pd.DataFrame({"text": np.arange(12_000).astype(str), "label": y, "confounder": z})
    first, second = (draw_favoured(table, 5, Sizes(280, 56, 120), seed, "final") for seed in (0, 1))
    counts = pd.crosstab(first.train["label"], first.train["confounder"]).to_numpy()
    assert counts.tolist() == [[50, 10, 10, 50], [10, 50, 10, 10], [10, 10, 50, 10]]
    assert first.test.value_counts(["label", "confounder"]).tolist() == [10] * 12
    assert first.test.equals(second.test)
    assert not set(first.train["text"]) & set(first.test["text"])
