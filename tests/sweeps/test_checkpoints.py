import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import torch

from unconfound import training
from unconfound.backend.checkpoints import Checkpoint, checkpoints
from unconfound.backend.pretrained import load_tokenizer
from unconfound.backend.runtime import choose_runtime
from unconfound.baselines.averaging import Trajectory
from unconfound.baselines.full_model import FullModel
from unconfound.baselines.sft import SftModel, tune_sft
from unconfound.cft.encoder import load_encoder
from unconfound.cft.model import CftModel
from unconfound.cft.tokens import encode
from unconfound.cft.tuning import tune_cft
from unconfound.errors import StorageError, UnconfoundWarning
from unconfound.hypa.loading import load_backbone
from unconfound.hypa.tuning import start_prompt, tune_prompt
from unconfound.learners.store import fingerprint
from unconfound.objectives import GroupDro, Objective
from unconfound.sweeps import cache
from unconfound.sweeps.cache import cached
from unconfound.training import Schedule

SCHEDULE = Schedule(epochs=3, batch_size=4, learning_rate=0.01, warmup_steps=2, linear_decay=True, evaluate_every=2)
STEPS = 12
Y, Z = np.arange(16) % 2, np.arange(16) // 2 % 2
TEXTS = [f"{'good' if y else 'bad'} {'film ' * (i % 3)}{i}" for i, y in enumerate(Y)]
ROWS = [[5 + y, *range(10 + i, 12 + i + i % 3)] for i, y in enumerate(Y.tolist())]
CPU = choose_runtime("cpu")


def prompt(models, objective=None):
    backbone = load_backbone(models[0], (" no", " yes"), CPU)
    tuned = tune_prompt(backbone, start_prompt(backbone, 3, None), ROWS, Y, ROWS, Y, SCHEDULE, 1, None, objective)
    return [tuned.value, asdict(tuned.history)]


def group_dro(models):
    objective = GroupDro(Y, Z, step=1.0)
    return [prompt(models, objective), objective.carry]


def every_weight(models):
    vector, history = FullModel(load_backbone(models[0], (" no", " yes"), CPU)).tune(
        ROWS, Objective(Y), ROWS, Y, SCHEDULE
    )
    return [vector, asdict(history)]


def sft(models):
    tokens, model, path = (
        encode(load_tokenizer(models[1]), TEXTS, 12),
        SftModel(load_encoder(models[1], CPU)),
        Trajectory(),
    )
    history = tune_sft(model, tokens, Y, tokens, Y, SCHEDULE, trajectory=path)
    return [model.state_dict(), path.last, path.average, asdict(history)]


def cft(models):
    tokens, model = encode(load_tokenizer(models[1]), TEXTS, 12), CftModel(load_encoder(models[1], CPU))
    tuned = tune_cft(model, tokens, Y, tokens, Y, SCHEDULE, step="literal")
    return [model.state_dict(), tuned.trace, asdict(tuned.history)]


@pytest.fixture
def steps(monkeypatch):
    """Counts the steps taken, and presses Ctrl-C before those in ``stop_at``."""

    class Steps(list):
        stop_at = ()

    taken, take_step = Steps(), training.take_step

    def counted(*arguments):
        taken.append(1)
        if len(taken) in taken.stop_at:
            raise KeyboardInterrupt
        return take_step(*arguments)

    monkeypatch.setattr(training, "take_step", counted)
    return taken


@pytest.mark.parametrize("train", [prompt, group_dro, every_weight, sft, cft])
def test_training_resumes_bit_for_bit(train, tiny_gpt2, tiny_bert, tmp_path, steps):
    expected = fingerprint(train((tiny_gpt2, tiny_bert)))
    steps.clear()
    steps.stop_at = (4, 12)  # the second is in the half that SWA averages
    for _ in steps.stop_at:
        with pytest.raises(KeyboardInterrupt), checkpoints(tmp_path, save_every=0):
            train((tiny_gpt2, tiny_bert))
    with checkpoints(tmp_path, save_every=0):
        assert fingerprint(train((tiny_gpt2, tiny_bert))) == expected
    assert len(steps) == STEPS + 2


def test_training_that_is_killed_at_random_moments_ends_with_the_same_numbers(tmp_path):
    script = Path(__file__).with_name("killed_training.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True, check=True)
    found = json.loads(done.stdout)
    assert (found["resumed"], found["steps_left"], done.stderr) == (found["whole"], 0, "")
    assert found["kills"] >= 1
    assert not list(tmp_path.glob("killed/stages/.partial-*"))


def test_a_cut_checkpoint_is_not_read(tiny_gpt2, tmp_path, steps):
    expected, steps.stop_at = fingerprint(prompt([tiny_gpt2])), (STEPS + 5,)
    with pytest.raises(KeyboardInterrupt), checkpoints(tmp_path, save_every=0):
        prompt([tiny_gpt2])
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.warns(UnconfoundWarning, match="damaged"), checkpoints(tmp_path):
        assert fingerprint(prompt([tiny_gpt2])) == expected


def test_a_full_disk_stops_no_training_and_keeps_the_last_checkpoint(tiny_gpt2, stages, steps, full_disk, monkeypatch):
    def stage():
        return cached("prompt", 1, {}, lambda _: {"value": prompt([tiny_gpt2])[0].numpy(), "ballast": np.zeros(9999)})

    monkeypatch.setattr(cache, "checkpoints", lambda folder: checkpoints(folder, save_every=0))
    expected, steps.stop_at = prompt([tiny_gpt2])[0], (STEPS + 9,)
    with pytest.raises(KeyboardInterrupt):
        stage()
    with (
        pytest.warns(UnconfoundWarning, match=r"Cannot save a checkpoint.*Training goes on"),
        pytest.raises(StorageError, match=r"Cannot write .*prompt-.*Free some space"),
        full_disk(2000),
    ):
        stage()
    assert not list(stages.rglob(".partial-*"))
    steps.clear()
    np.testing.assert_array_equal(stage().arrays()["value"], expected)
    assert (len(steps), list(stages.glob("checkpoints/*"))) == (STEPS - 8, [])


def test_a_resumed_stage_counts_the_seconds_of_its_earlier_attempts(stages, monkeypatch):
    clock = [0.0]
    for name in ("perf_counter", "process_time"):
        monkeypatch.setattr(f"unconfound.backend.checkpoints.time.{name}", lambda: clock[0])

    def compute(_):
        checkpoint = Checkpoint(torch.device("cpu"))
        resumed = checkpoint.load()
        clock[0] += 100
        if resumed is None:
            checkpoint.save({"step": np.int64(1)})
            raise KeyboardInterrupt
        return {"step": np.array([resumed["step"]])}

    with pytest.raises(KeyboardInterrupt):
        cached("s", 1, {}, compute)
    assert cached("s", 1, {}, compute).seconds == 200
