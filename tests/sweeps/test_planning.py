"""What a profile's jobs are, and what ``--dry-run`` says of them."""

import json
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

from unconfound.backend.pretrained import load_model
from unconfound.backend.storage import write_json
from unconfound.errors import InputError
from unconfound.methods.registry import METHODS
from unconfound.sweeps import jobs
from unconfound.sweeps.executor import is_finished
from unconfound.sweeps.forecast import CORE_RATE, duration, forecast
from unconfound.sweeps.profiles import load_profile
from unconfound.sweeps.settings import CftSettings, HypaSettings
from unconfound.sweeps.sizes import KNOWN_WEIGHTS, mean_tokens, weights_in_config
from unconfound.sweeps.tiny import locate_model
from unconfound.sweeps.workload import work

PROFILE = """
extends: quick
seeds: [0, 1]
benchmarks:
  movies: {}
  hate: {hypa: {corpus: hate_speech}}
  spare: {hypa: {corpus: shac}}
chapters:
  - {notebook: 06_a, grid: {benchmark: [movies, hate], alpha: [0.2]}, every_seed: true}
  - {notebook: 06_a, grid: {benchmark: [movies], alpha: [0.2, 5]}, every_seed: true, seeds: [1]}
  - {notebook: 07_b, grid: {benchmark: [movies]}}
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch, stages):
    common = "profile = None\nseed = 0\noverrides = {}\nalpha = 0.2\nbenchmark = None"
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    for name, source in (dict.fromkeys(["04_e", "06_a", "07_b", "08_c"], common) | {"14_d": "profile = None"}).items():
        cells = [nbformat.v4.new_code_cell(source, metadata={"tags": ["parameters"]})]
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), tmp_path / f"{name}.ipynb"
        )
    monkeypatch.setattr(jobs, "notebooks", lambda: {path.stem: path for path in tmp_path.glob("*.ipynb")})
    monkeypatch.setenv("UNCONFOUND_RUNS", str(tmp_path / "runs"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text(PROFILE)
    return tmp_path / "mine.yaml"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "06 movies 0.2 0, 06 movies 0.2 1, 06 hate 0.2 0, 06 hate 0.2 1, 06 movies 5.0 1, 07 movies 0"),
        ({"seeds": [7], "only": ["6"]}, "06 movies 0.2 7, 06 hate 0.2 7, 06 movies 5.0 7"),
        ({"benchmarks": ["hate"], "alphas": [5]}, "06 hate 5.0 0, 06 hate 5.0 1"),
        ({"benchmarks": ["spare"], "only": ["06"], "seeds": [3]}, "06 spare 0.2 3"),
        ({"only": ["08", "14"]}, "08 0, 14"),
        ({"only": ["08", "14"], "seeds": [1, 2]}, "08 1, 08 2, 14"),
        ({"only": ["08"], "benchmarks": ["hate"], "alphas": [5]}, "08 hate 5.0 0"),
    ],
)
def test_the_command_chooses_among_the_profiles_jobs(options, expected):
    names = [job.folder.name.split("-") for job in jobs.make_plan("mine.yaml", **options).jobs]
    assert ", ".join(" ".join([name[:2], *(each.split("=")[1] for each in rest)]) for name, *rest in names) == expected


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (("corpus: shac", "corpsu: shac"), {"only": ["07"]}, "benchmark 'spare' cannot be used.*Did you mean 'corpus'"),
        (("{hypa: {corpus: shac}}", "{ablations: {cft: {level: [0]}}}"), {}, "ablation cft.level = 0 cannot be used"),
        (("spare", "../spare"), {}, "cannot name a folder"),
        (("corpus: hate_speech", "prompt_length: 5"), {}, "'movies' and 'hate' both run 06_a on movie_reviews, alpha"),
        (("[movies, hate]", "[movie]"), {}, "Did you mean 'movies'"),
        (("", ""), {"benchmarks": ["hat"]}, "Did you mean 'hate'"),
        (("", ""), {"benchmarks": ["spare"]}, "Name one with --only"),
        (("", ""), {"alphas": [0.0]}, "α = 0.0 is impossible"),
        (("", ""), {"alphas": [5], "only": ["14"]}, "Leave out --alpha"),
    ],
)
def test_a_mistake_is_found_before_any_job(mine, change, options, message):
    mine.write_text(PROFILE.replace(*change))
    with pytest.raises(InputError, match=message):
        jobs.make_plan("mine.yaml", **options)


def test_changing_a_benchmark_discards_its_jobs_alone(mine):
    before = jobs.make_plan("mine.yaml")
    mine.write_text(PROFILE.replace("movies: {}", "movies: {hypa: {prompt_length: 5}}"))
    after = jobs.make_plan("mine.yaml")
    assert {job.parameters["benchmark"] for job in before.jobs if job.settings_hash in after.hashes} == {"hate"}


@pytest.mark.parametrize("change", ["hypa: {model: a/b}", "hypa: {methods: [PA]}", "cft: {level: 2}"])
def test_benchmarks_may_share_a_corpus_if_their_results_cannot_be_confused(mine, change):
    mine.write_text(PROFILE.replace("hypa: {corpus: hate_speech}", change))
    assert len(jobs.make_plan("mine.yaml").jobs) == 6


@pytest.mark.parametrize(
    ("change", "finished"),
    [
        ("hypa: {methods: [PA]}", False),
        ("cft: {methods: [SWA], level: 2}", True),
        ("ablations: {samples: [2], baselines: [TA]}", True),
        ("contest: {encoder: [], rows_from: cft}", True),
    ],
)
def test_a_job_depends_only_on_what_it_reads_and_keeps_its_results_meanwhile(mine, change, finished):
    before = jobs.make_plan("mine.yaml").jobs[0]
    mark = {"settings_hash": before.settings_hash, "scope_hash": before.scope_hash}
    write_json(before.folder / "finished.json", mark)
    mine.write_text(PROFILE.replace("movies: {}", f"movies: {{{change}}}"))
    after = jobs.make_plan("mine.yaml")
    assert (is_finished(before), is_finished(after.jobs[0])) == (True, finished)
    assert before.settings_hash in after.hashes


def test_a_pinned_revision_is_a_setting_of_the_jobs_that_load_that_model(mine):
    before = jobs.make_plan("mine.yaml").jobs[0].settings_hash
    for model, same in (("openai-community/gpt2", False), ("sentence-transformers/all-MiniLM-L6-v2", True)):
        mine.write_text(f"{PROFILE}revisions: {{{model}: abc}}")
        assert (jobs.make_plan("mine.yaml").jobs[0].settings_hash == before) == same


@pytest.mark.parametrize("method", METHODS.values(), ids=list(METHODS))
def test_every_method_is_charged_some_time(method):
    profile = load_profile("quick")
    settings = profile.hypa if "prompt" in method.learners else profile.cft
    assert sum(low for low, _ in work(settings, [method.name], 0).values()) / CORE_RATE > 5


def test_jobs_that_version_0_1_finished_under_quick_still_count():
    assert "d4a201b8af6340ad" in jobs.make_plan("quick", ["08"]).hashes


def test_model_folders_are_absolute_in_benchmarks_and_ablations(mine):
    Path("local").mkdir()
    ablations = "{hypa: {model: [local, a/b]}, baseline_model: local, linear_models: [local]}"
    mine.write_text(
        PROFILE.replace("{hypa: {corpus: hate_speech}}", f"{{cft: {{model: local}}, ablations: {ablations}}}")
    )
    given = {job.parameters["benchmark"]: job.parameters["overrides"] for job in jobs.make_plan("mine.yaml").jobs}
    hate, local = load_profile("mine.yaml", given["hate"], "hate"), str(Path("local").resolve())
    assert (given["movies"], hate.cft.model, hate.ablations.baseline_model) == ({}, local, local)
    assert (hate.ablations.hypa["model"], hate.ablations.linear_models) == ((local, "a/b"), (local,))


def test_a_dry_run_names_missing_data_and_its_basis_and_writes_nothing(command, tmp_path, stages):
    status, names, out = command("reproduce", "--profile=mine.yaml", "--dry-run")
    assert names.splitlines() == [job.folder.name for job in jobs.make_plan("mine.yaml").jobs]
    assert (status, out.count(" no data "), out.count(" to run ")) == (0, 2, 4)
    assert "Missing data: hate_speech, for 2 jobs. Run `unconfound data hate_speech`" in out
    assert ("on one GPU (a guess)" in out, "Basis:" in out) == (True, True)
    assert ((tmp_path / "runs").exists(), stages.exists()) == (False, False)
    out = command("reproduce", "--profile=mine.yaml", "--dry-run", "--set=hypa.model=nobody/nothing")[2]
    assert "leaves out 5 jobs" in out  # 07 adds no work to 06


def test_shared_and_finished_work_is_counted_once(stages):
    tuning = jobs.make_plan("mine.yaml", ["04"], [0], alphas=[0.2]).jobs
    listed = tuning + jobs.make_plan("mine.yaml", benchmarks=["movies"], seeds=[0], alphas=[0.2]).jobs
    first, second, analysis = (each.operations[1] for each in forecast(listed))
    assert 0 == analysis < min(first, second)
    assert forecast(listed[1:])[0].operations[1] == pytest.approx(first + second)
    write_json(listed[0].folder / "finished.json", {"settings_hash": listed[0].settings_hash})
    assert forecast(listed)[0].operations[1] == first  # its stages went with the cache
    stages.mkdir(parents=True)
    assert [each.operations[1] for each in forecast(listed)] == [0, pytest.approx(second), 0]


@pytest.mark.parametrize(
    "path",
    sorted(Path(__file__).parents[2].glob("results/quick/records/[hc][yf]*-seed0-*.json")),
    ids=lambda path: path.stem,
)
def test_the_estimate_is_within_a_factor_of_two_of_each_recorded_run(path):
    record, rows = json.loads(path.read_text()), pd.read_csv(path.parents[1] / "results.csv")
    methods, settings = rows.loc[rows["run"] == path.stem, "method"].unique(), record["settings"]
    del settings["test_rows"]
    section = HypaSettings if "task" in settings else CftSettings
    estimate = sum(high for _, high in work(section(**settings), methods, 0, oracle=True).values()) / CORE_RATE
    assert 0.5 < estimate / (record["seconds"] * record["hardware"]["threads"]) < 2


@pytest.mark.parametrize("name", ["tiny-gpt2", "tiny-qwen3", "tiny-bert"])
def test_a_config_gives_the_weights_in_the_blocks(name):
    model = load_model(folder := locate_model(name), causal=name != "tiny-bert")
    in_blocks = [value for key, value in model.named_parameters() if value.ndim == 2 and any(map(str.isdigit, key))]
    assert weights_in_config(Path(folder, "config.json")) == sum(value.numel() for value in in_blocks)
    assert KNOWN_WEIGHTS[name] == pytest.approx(sum(value.numel() for value in in_blocks), rel=0.3)


def test_lengths_come_from_the_corpus_if_it_is_there(tmp_path, monkeypatch):
    monkeypatch.setenv("UNCONFOUND_DATA", str(tmp_path))
    table = pd.DataFrame({"text": ["a " * 8] * 3 + ["a " * 500], "label": [0, 1, 0, 1], "confounder": [0, 0, 0, 1]})
    table.to_parquet(tmp_path / "own.parquet")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "own.parquet").read_bytes()[:-9])
    found = [mean_tokens(name, 51, 2, source) for name, source in [("own", None), ("own", 0), ("cut", 0), ("shac", 0)]]
    assert found == pytest.approx([32, 13, 51, 51])


def test_durations_read_naturally():
    ranges = [(30, 30), (584, 590), (1800, 36_000), (9e6, 2e8), (np.nan, np.nan)]
    shown = ["30 s", "9.7 to 9.8 min", "0.5 to 10 h", "100 to 2,300 days", "unknown"]
    assert [duration(np.array(each)) for each in ranges] == shown


def test_a_job_with_a_cut_mark_counts_as_not_finished(command):
    finished, cut = jobs.make_plan("mine.yaml", ["08"], [0, 1]).jobs
    for job in (finished, cut):
        write_json(job.folder / "finished.json", {"settings_hash": job.settings_hash})
    (cut.folder / "finished.json").write_text('{"settings_h')
    status, _, said = command("reproduce", "--profile=mine.yaml", "--only=08", "--seed=0", "--skip-finished")
    assert (status, "Running 0 notebooks" in said, "seed=1/finished.json is damaged" in said) == (0, True, True)
    assert [each.finished for each in forecast([finished, cut])] == [True, False]
