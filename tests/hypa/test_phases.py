import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from unconfound import shift_report
from unconfound.backend.runtime import choose_runtime
from unconfound.errors import InputError, StorageError, TrainingError
from unconfound.hypa.arithmetic import compose, shrink
from unconfound.hypa.gradients import DiskRows, allocate, open_rows
from unconfound.hypa.loading import load_backbone
from unconfound.hypa.reference import jvp_margins
from unconfound.hypa.tangent import Tangent, linearise, tune_vector
from unconfound.hypa.tokens import encode, label_token_ids
from unconfound.hypa.tuning import start_prompt, tune_prompt
from unconfound.training import Schedule, fit, logistic_loss

TEXTS = [
    f"{filler} {word}" for filler in ("the film is", "a", "this story was all", "not a") for word in ("bad", "good")
]
Y = np.arange(len(TEXTS)) % 2


@pytest.fixture(scope="module")
def model(tiny_gpt2):
    backbone = load_backbone(tiny_gpt2, (" no", " yes"), choose_runtime("cpu"))
    return backbone, start_prompt(backbone, 6, " good or bad"), encode(backbone.tokenizer, TEXTS, "{text}", 20).rows


def test_tuning_learns_repeats_itself_and_leaves_the_backbone_alone(model):
    backbone, start, rows = model
    weights, before = {name: value.clone() for name, value in backbone.model.state_dict().items()}, start.clone()
    first, again, other = (
        tune_prompt(backbone, start, rows, Y, rows, Y, Schedule(8, 4, 0.03), seed) for seed in (0, 0, 1)
    )
    linearise(backbone, first.value, rows)
    loss = logistic_loss(backbone.score(first.value, rows), Y)
    assert loss == pytest.approx(min(first.history.validation_loss))
    assert loss < logistic_loss(backbone.score(start, rows), Y) - 0.02
    assert torch.equal(first.value, again.value)
    assert not torch.equal(first.value, other.value)
    assert torch.equal(start, before)
    assert all(torch.equal(value, weights[name]) for name, value in backbone.model.state_dict().items())
    assert all(parameter.grad is None for parameter in backbone.model.parameters())


def test_a_loss_that_turns_nan_stops_training_with_one_message(model):
    backbone, start, rows = model
    with pytest.raises(TrainingError, match=r"loss turned NaN at step \d+\. Lower the learning rate \(now 1e\+30\)"):
        tune_prompt(backbone, start, rows, Y, rows, Y, Schedule(3, 4, 1e30))


def test_phase_2_on_cached_gradients_is_phase_2_by_jvp(model):
    backbone, anchor, rows = model
    schedule, tangent = Schedule(3, 3, 0.01, warmup_steps=2, linear_decay=True), linearise(backbone, anchor, rows)
    fast = tune_vector(tangent, Y, tangent, Y, schedule)
    vector = torch.zeros_like(anchor, requires_grad=True)

    def loss(batch):
        margins = jvp_margins(backbone, anchor, vector, [rows[i] for i in batch])
        return F.binary_cross_entropy_with_logits(margins, torch.tensor(Y[batch]).float())

    history = fit([vector], loss, len(rows), lambda: float(loss(np.arange(len(rows)))), schedule, 0, "jvp")
    assert fast.history.train_loss == pytest.approx(history.train_loss, rel=1e-4)
    assert (fast.value - vector).norm() < 1e-3 * vector.norm()


def test_adding_the_confounder_vector_cancels_a_planted_shortcut():
    """A linear model whose prompt has one weight on Y and one on Z, trained where Z=1 goes with Y=0."""
    rng = np.random.default_rng(0)
    y, z = np.tile([0, 0, 1, 1], 200), np.tile([0, 1, 0, 1], 200)
    features = np.stack([2 * y - 1 + rng.normal(size=800), 2 * z - 1], axis=1).astype(np.float32)
    task = torch.tensor([[1.0, -2.0]])
    tangent = Tangent(features @ task[0].numpy(), features, (1, 2))
    vector = tune_vector(tangent, z, tangent, z, Schedule(3, 32, 0.05)).value
    ausc = {s: shift_report(y, features @ compose(task, vector, s)[0].numpy(), z, 0.2).ausc for s in (-0.5, 0, 0.5)}
    assert ausc[0.5] > ausc[0] + 0.03
    assert ausc[0] > ausc[-0.5]


def test_shrinking_runs_from_the_start_to_the_task_prompt():
    start, task = torch.tensor([0.1, 0.7]), torch.tensor([0.3, -1.3])
    assert torch.equal(shrink(start, task, 0), start)
    assert torch.equal(shrink(start, task, 1), task)
    assert shrink(start, task, 0.25).tolist() == pytest.approx([0.15, 0.2])


def test_gradients_past_the_budget_go_to_disk_and_train_the_same(model):
    backbone, anchor, rows = model
    memory, disk = linearise(backbone, anchor, rows), linearise(backbone, anchor, rows, memory_budget=100)
    assert isinstance(memory.gradients, np.ndarray)
    assert isinstance(disk.gradients, DiskRows)
    torch.testing.assert_close(*(tune_vector(t, Y, t, Y, Schedule(2, 3, 0.01)).value for t in (memory, disk)))


def test_free_space_is_checked_first(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
    with pytest.raises(StorageError, match=r"need 3.07 GB, and .* has 1.00 GB free"):
        allocate(10_000, 100 * 768)


def test_a_cut_gradient_file_is_never_half_read(tmp_path):
    (tmp_path / "g").write_bytes(bytes(4 * 5))
    with pytest.raises(StorageError, match="cut short"):
        open_rows(tmp_path / "g", 2, 3)


def test_the_start_is_the_instruction_tiled(model):
    backbone, start, _ = model
    assert torch.equal(start, backbone.embed(torch.tensor(backbone.tokenizer.encode(" good or bad") * 2)))
    assert not torch.equal(start_prompt(backbone, 6, None, seed=0), start_prompt(backbone, 6, None, seed=1))


def test_markers_and_braces_in_a_text_stay_text(model):
    tokenizer = model[0].tokenizer
    (row,) = encode(tokenizer, ["<|endoftext|> {text} {0}"], "{text} {x}", 99).rows
    assert tokenizer.eos_token_id not in row
    assert tokenizer.decode(row) == "<|endoftext|> {text} {0} {x}"


@pytest.mark.parametrize(
    ("text", "template", "message"),
    [("a", "no slot", "exactly once"), ("", "{text}", "is empty"), ("a film", "{text} it was all good", "no room")],
)
def test_templates_that_cannot_work(model, text, template, message):
    with pytest.raises(InputError, match=message):
        encode(model[0].tokenizer, [text], template, 4)


@pytest.mark.parametrize(
    ("words", "message"), [((" no", " no"), "same token"), ("ny", "not a pair"), ((" no", ""), "0 tokens")]
)
def test_label_words_that_cannot_work(model, words, message):
    with pytest.raises(InputError, match=message):
        label_token_ids(model[0].tokenizer, words)
