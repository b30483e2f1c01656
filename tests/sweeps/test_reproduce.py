import json

import nbformat
import pytest

from unconfound.backend.storage import write_text
from unconfound.cli import main
from unconfound.findings.published import comparison_tables
from unconfound.findings.tables import results_tables
from unconfound.sweeps import jobs
from unconfound.sweeps.profiles import FOLDER, load_profile
from unconfound.sweeps.results import read_results


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv("UNCONFOUND_RUNS", str(tmp_path / "runs"))
    return tmp_path / "runs"


def reproduce(capfd, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["reproduce", *arguments])
    return stop.value.code, *capfd.readouterr()


@pytest.mark.parametrize(
    "profile", sorted({path.stem for path in FOLDER.glob("*.yaml")} - {"leaderboard", "gpu", "quick"})
)
def test_every_profile_with_hypa_plans(profile):
    plan = jobs.make_plan(profile, only=["6", "00"], seeds=[3, 4])
    points = [(job.parameters.get("alpha"), job.parameters["seed"]) for job in plan.jobs]
    assert list(dict.fromkeys(points))[:5] == [(0.2, 3), (0.2, 4), (5, 3), (5, 4), (None, 3)]
    assert jobs.make_plan(profile).folder.name == profile
    assert jobs.make_plan(profile, overrides={"hypa.prompt_length": 3}).folder.name != profile


def test_the_first_run_shows_a_cure_before_it_starts_its_two_notebooks(capfd, monkeypatch):
    def run_jobs(chosen, workers):
        yield from ()
        assert "logit-adjusted" in capfd.readouterr().out
        print(workers, *(job.notebook.stem[:2] for job in chosen))

    monkeypatch.setattr("unconfound.sweeps.executor.run_jobs", run_jobs)
    assert reproduce(capfd)[:2] == (0, "2 06 11\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "hypa.task.epoch=2"], "In hypa: Unknown parameter of task: 'epoch'. Did you mean 'epochs'?"),
        (["--set", "hypa.task.epochs=0"], "In hypa.task: epochs = 0 is impossible"),
        (["--set", "hypa.task"], "Write NAME=VALUE"),
        (["--set", "chapters=[{notebook: 06_prompt_arithmetic, grid: {alpha: [-1]}}]"], "α = -1.0 is impossible"),
        (["--set", "chapters=[{notebook: 11_cft_adjustment, grid: {alpha: [5]}}]"], "Unknown parameter of 11_cft"),
        (["--profile", "quik"], "Did you mean 'quick'?"),
        (["--only", "99"], "Unknown chapter '99'"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(capfd, runs, arguments, message):
    status, out, err = reproduce(capfd, *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert not runs.exists()


def test_a_trial_gets_development_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text(tmp_path / "trial.yaml", "extends: quick")
    job = jobs.make_plan("quick", ["06"], overrides={"hypa.prompt_length": 3}).jobs[0]
    assert job.parameters["overrides"] == {"hypa.prompt_length": 3, "test_rows": "development"}
    assert (load_profile("trial.yaml").test_rows, load_profile("quick").test_rows) == ("development", "final")


def test_a_profile_file_extends_a_built_in_one(tmp_path):
    write_text(tmp_path / "mine.yaml", "extends: smoke\nhypa: {task: {learning_rate: 1e-2}}")
    mine = load_profile(str(tmp_path / "mine.yaml"))
    assert (mine.name, mine.hypa.model, mine.hypa.task.learning_rate, mine.hypa.task.batch_size) == (
        "mine",
        "tiny-gpt2",
        0.01,
        8,
    )


def test_reproduce_goes_from_a_notebook_to_tables_figures_and_records(capfd, runs):
    status, out, _ = reproduce(capfd, "--profile", "smoke", "--only", "11", "--seed", "2")
    rows = read_results(runs / "smoke" / "results.csv")
    assert status == 0
    assert set(rows["method"]) == {*load_profile("smoke").cft.methods, "plain", "style-adjusted"}
    assert set(rows["seed"]) == {2}
    assert results_tables(rows) in out
    assert comparison_tables(rows, "smoke") in out
    assert (runs / "smoke" / "figures" / "f1_by_ratio-movie_reviews-tiny-bert.png").read_bytes().startswith(b"\x89PNG")
    found = json.loads((runs / "smoke" / "records" / f"{rows['run'][0]}.json").read_text())
    assert {"settings", "data_hash", "commit", "versions", "hardware", "seconds"} <= found.keys()


def test_a_failed_job_does_not_stop_the_rest_and_its_cause_is_said_once(capfd, runs, tmp_path, monkeypatch):
    source = "from unconfound.errors import ModelError\nif seed < 2: raise ModelError('Cannot download it.')"
    cells = [
        nbformat.v4.new_code_cell("seed = 0", metadata={"tags": ["parameters"]}),
        # What a kernel logs, rarely, when a message meets a closed socket during its shutdown.
        nbformat.v4.new_code_cell("from tornado.log import gen_log\ngen_log.error('Traceback of a closed socket')"),
        nbformat.v4.new_code_cell(source),
    ]
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), tmp_path / "fails.ipynb")
    monkeypatch.setattr(jobs, "notebooks", lambda: {"fails": tmp_path / "fails.ipynb"})
    status, _, err = reproduce(
        capfd, "--set", "chapters=[{notebook: fails, every_seed: true}]", "--set", "seeds=[0,1,2]", "--jobs", "2"
    )
    assert (status, err.count("Cannot download it."), err.count("fails.ipynb")) == (1, 1, 2)
    assert "Traceback" not in err
    assert [path.parent.name for path in runs.glob("*/jobs/*/finished.json")] == ["fails-seed=2"]
