import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from unconfound.errors import UnconfoundWarning
from unconfound.learners.store import fingerprint
from unconfound.sweeps.cache import cached
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.hypa_tables import evaluate


@pytest.fixture(autouse=True)
def stages(tmp_path, monkeypatch):
    monkeypatch.setenv("UNCONFOUND_CACHE", str(tmp_path))
    return tmp_path / "stages"


def counter():
    calls = []

    def compute(_):
        calls.append(1)
        time.sleep(0.02)
        return {"n": np.array([len(calls)])}

    return calls, compute


def test_a_stage_is_computed_once_per_version_and_inputs():
    _, compute = counter()
    asked = [(1, {"a": 1}), (1, {"a": 1}), (2, {"a": 1}), (1, {"a": 2})]
    assert [cached("s", version, inputs, compute).arrays()["n"][0] for version, inputs in asked] == [1, 1, 2, 3]


def test_fingerprints_go_by_content():
    large = np.zeros(5000)
    assert fingerprint(large) == fingerprint(torch.zeros(5000, dtype=torch.float64))
    others = [large, large.reshape(2, -1), large.astype(np.int64), np.eye(1, 5000, 2500)[0]]
    assert len(set(map(fingerprint, others))) == 4
    with pytest.raises(TypeError):
        fingerprint(object())


def test_rivals_for_one_stage_compute_it_once():
    calls, compute = counter()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: cached("s", 1, {}, compute).folder, range(4)))) == len(calls) == 1


@pytest.mark.parametrize("file", ["arrays.safetensors", "stage.json"])
def test_a_cut_file_is_computed_again(file):
    _, compute = counter()
    path = cached("s", 1, {}, compute).folder / file
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.warns(UnconfoundWarning, match="damaged"):
        assert cached("s", 1, {}, compute).arrays()["n"][0] == 2


def test_an_interrupted_stage_leaves_nothing(stages):
    def interrupt(folder):
        (folder / "half").write_text("x")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("s", 1, {}, interrupt)
    assert [path.name for path in stages.iterdir()] == ["locks"]


def hypa_results(**options):
    run = HypaRun("smoke", **options)
    return run, run.tidy("hypa", evaluate(run, ["HyPA"], ["reweighted"]))


@pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")
def test_a_hypa_run_repeats_from_nothing_and_reruns_without_a_model(tmp_path, monkeypatch):
    (first, results), (second, cached_results) = hypa_results(), hypa_results()
    assert "backbone" in vars(first.learner)
    assert "backbone" not in vars(second.learner)
    # The grid is scored on validation rows, and the test pool once, for the one λ that is reported.
    assert sum(name.startswith("scores") for name in first.learner.store.seconds) == len(first.hypa_prompts()) + 1
    assert first.confounder.value.norm() > 0
    np.testing.assert_allclose(
        first.tangent(first.task.value, "validation").anchor_margins,
        first.scores(first.task.value, "validation"),
        atol=1e-5,
    )
    changed, _ = hypa_results(overrides={"hypa.confounder.learning_rate": 0.01})
    shared = {
        name.rpartition("-")[0] for name in first.learner.store.seconds.keys() & changed.learner.store.seconds.keys()
    }
    assert shared == {"start-prompt", "task-prompt", "gradients", "scores"}
    monkeypatch.setenv("UNCONFOUND_CACHE", str(tmp_path / "elsewhere"))
    assert results.equals(cached_results)
    assert results.equals(hypa_results()[1])


def test_every_cft_method_runs_and_its_stored_model_gives_its_scores():
    run = CftRun("smoke", overrides={"cft.tuning.epochs": 1})
    methods = run.settings.methods
    rows = run.record()
    f1 = rows[rows["metric"].isin(["f1_90", "f1_70", "f1_50", "f1_30", "f1_10", "f1_clean"])]
    assert f1.groupby("method")["value"].count().tolist() == [6] * len(methods)
    distinct = {run.scores(method).tobytes() for method in methods}
    assert len(distinct) == len(methods) - 2  # after one evaluation, SFT-last and SWA are SFT
    model = run.fit("CFT").model.network
    assert model.bank.abs().sum() > 0
    np.testing.assert_array_equal(model.score(run.tokens["test"]), run.scores("CFT"))
    assert (
        sum(name.startswith("encoder") for name in run.learner.store.seconds) == len(methods) - 4
    )  # those four cost no training
