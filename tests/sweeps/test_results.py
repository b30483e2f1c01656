"""Which runs may share a results table: those whose records say that they are seeds of one experiment."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from unconfound.backend import runtime
from unconfound.backend.storage import write_json
from unconfound.errors import InputError, UnconfoundWarning
from unconfound.findings.tables import results_tables
from unconfound.sweeps.benchmarks import natural
from unconfound.sweeps.jobs import Job, working_on
from unconfound.sweeps.profiles import load_profile
from unconfound.sweeps.results import COLUMNS, collect, identity, read_results, record, study_of
from unconfound.sweeps.run import Run, cheap_learners

RESULTS = Path(__file__).parents[2] / "results"
PROFILE = "extends: smoke\ntest_rows: final\nbenchmarks: {a: {}, a-b: {}}\n"


def test_a_study_is_the_start_of_the_runs_name():
    runs = pd.DataFrame({"run": ["hypa-b-alpha=5-seed0-aa", "cft_ablation-a+b-source=0.9-seed1-bb", "seed0-aa"]})
    assert study_of(runs).tolist() == ["hypa", "cft_ablation", ""]
    assert study_of(pd.DataFrame(columns=COLUMNS)).empty


def test_recording_replaces_a_studys_seed_and_keeps_the_others(tmp_path, results_folder):
    target = results_folder(tmp_path / "results", ("hypa", 0, 0.1), ("hypa", 1, 0.7), ("analysis", 0, 0.3))
    record(results_folder(tmp_path / "other", ("analysis", 0, 0.4), settings={"epochs": 2}), target)
    rows = record(results_folder(tmp_path / "new", ("hypa", 0, 0.6), ("hypa", 2, 0.8)), target)
    assert sorted(read_results(target / "results.csv")["value"]) == [0.4, 0.6, 0.7, 0.8]
    assert len(list(target.glob("records/*.json"))) == 4
    assert "| HyPA (oracle) | 0.700 ± 0.100 |" in results_tables(rows[study_of(rows) == "hypa"])


@pytest.mark.parametrize("arrivals", [("HyPA", "mine", "task-only", "PA"), ("mine", "PA", "HyPA", "task-only")])
def test_the_methods_are_in_one_order_whichever_part_is_recorded_first(tmp_path, results_folder, arrivals):
    for method in arrivals:
        part = results_folder(tmp_path / method, (f"hypa-only={method}", 0, 0.5)) / "results.csv"
        read_results(part).assign(method=method).to_csv(part, index=False)
        record(part.parent, tmp_path / "all")
    assert read_results(tmp_path / "all/results.csv")["method"].tolist() == ["task-only", "PA", "HyPA", "mine"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"settings": {"epochs": 2}}, "hypa, b, alpha=5, m that ran with other settings"),
        ({"data_hash": "b"}, "other settings or data"),
        ({"revision": "b"}, "different revisions of the model: a, b"),
        ({"hardware": {"runtime": "cpu/bf16"}}, "different precisions"),
        ({"settings": {"test_rows": "development"}}, "development rows"),
    ],
)
def test_unlike_seeds_are_never_mixed(tmp_path, results_folder, change, message):
    usual = {"data_hash": "a", "revision": "a", "hardware": {"runtime": "cpu/float32"}}
    target = results_folder(tmp_path / "results", ("hypa", 0, 0.1), **usual)
    with pytest.raises(InputError, match=message):
        record(results_folder(tmp_path / "new", ("hypa", 1, 0.9), **usual | change), target)
    assert read_results(target / "results.csv")["value"].tolist() == [0.1]


def test_a_setting_that_a_record_lacks_is_at_its_default():
    today = load_profile("quick").hypa.model_dump(mode="json")
    task = {name: value for name, value in today["task"].items() if name != "weight_decay"}
    older = {name: value for name, value in today.items() if name not in ("anchor", "methods")} | {"task": task}
    assert identity(older) == identity(today) == identity(today | {"methods": ["one that is not registered"]})
    changes = [{"anchor": "start"}, {"task": task | {"weight_decay": 0.1}}, {"since_removed": 1}, {"keep": "middle"}]
    assert len({identity(today | change) for change in [{}, *changes]}) == 5


@pytest.mark.parametrize("name", sorted(path.parent.name for path in RESULTS.glob("*/results.csv")))
def test_the_recorded_results_are_seeds_of_their_experiments(tmp_path, name):
    assert len(record(RESULTS / name, tmp_path)) == len(read_results(RESULTS / name / "results.csv"))


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.yaml").write_text(PROFILE)
    return tmp_path / "mine.yaml"


def finish(mine, benchmark, seed):
    """A job of one row, from a cheap learner."""
    profile = load_profile(str(mine), benchmark=benchmark)
    run = Run(natural(profile, 0.2, seed), cheap_learners(profile, "cpu")[0])
    with working_on(
        job := Job(mine, {}, mine.parent / "runs" / "jobs" / f"x-benchmark={benchmark}-seed={seed}")
    ) as work:
        run.tidy("leaderboard", {("plain", "none"): {"ausc": seed}}, folder=work)
    return job.folder


def test_collecting_leaves_out_the_jobs_whose_settings_have_changed_or_whose_record_is_cut(mine):
    folders = [finish(mine, benchmark, seed) for seed, benchmark in enumerate(["a", "a-b", "a"])]
    write_json(folders[0] / "finished.json", {"settings_hash": "of another release"})
    assert collect(mine.parent / "runs", str(mine))["seed"].tolist() == [0, 1, 2]
    for change in ("revisions: {words: abc}", "precision: float32", "leaderboard: {words: {penalties: [1]}}"):
        mine.write_text(PROFILE + change)
        assert collect(mine.parent / "runs", str(mine)).empty
    mine.write_text(PROFILE.replace("a-b: {}", "a-b: {hypa: {sizing: separate}}"))
    next(folders[2].glob("leaderboard*.json")).write_text('{"settings": ')
    with pytest.warns(UnconfoundWarning, match="seed=2 is left out"):
        assert collect(mine.parent / "runs", str(mine))["seed"].tolist() == [0]


def test_a_run_that_two_jobs_made_under_different_names_counts_once(mine):
    copy = shutil.copytree(folder := finish(mine, "a", 0), folder.with_name("older"))
    for path in copy.glob("leaderboard*"):
        path.with_stem(path.stem[:-8] + "0" * 8).write_text(path.read_text().replace(path.stem[-8:], "0" * 8))
        path.unlink()
    assert len(collect(mine.parent / "runs", str(mine))) == 1


def test_under_fastest_a_seed_in_bf16_joins_one_that_was_recorded_in_float32(mine, tmp_path, monkeypatch):
    assert load_profile("leaderboard").precision == "fastest"
    mine.write_text(f"{PROFILE}precision: fastest")
    for seed, has_bf16 in enumerate([False, True]):
        monkeypatch.setattr(runtime, "has_native_bf16", lambda _, has=has_bf16: has)
        finish(mine, "a", seed)
        collect(tmp_path / "runs", str(mine))
        record(tmp_path / "runs", tmp_path / "results")
    precisions = {json.loads(path.read_text())["hardware"]["runtime"] for path in tmp_path.glob("results/records/*")}
    assert precisions == {"cpu/float32", "cpu/bf16"}


def test_a_seed_in_bf16_joins_the_recorded_leaderboard(tmp_path):
    rows = read_results(RESULTS / "leaderboard" / "results.csv")
    old = rows[rows["run"] == rows["run"][0]]
    earlier = json.loads((RESULTS / "leaderboard" / "records" / f"{old['run'][0]}.json").read_text())
    later = {"hardware": {"runtime": "cpu/bf16"}, "asked": {"precision": "fastest"}}
    for name, table, changes in (("results", old, {}), ("new", old.assign(seed=99, run="leaderboard-b"), later)):
        write_json(tmp_path / name / "records" / f"{table['run'][0]}.json", earlier | changes)
        table.to_csv(tmp_path / name / "results.csv", index=False)
    assert len(record(tmp_path / "new", tmp_path / "results")) == 2 * len(old)
