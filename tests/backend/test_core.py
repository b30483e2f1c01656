import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from unconfound.backend.pretrained import load_model, load_tokenizer
from unconfound.backend.runtime import Runtime, choose_device, choose_runtime
from unconfound.backend.storage import atomic, write_text
from unconfound.errors import InputError, ModelError, StorageError
from unconfound.training import Schedule, batches, fit, take_step


def test_fit_keeps_the_best_checkpoint_and_stops_when_patience_runs_out():
    value, seen, losses = torch.zeros(1, requires_grad=True), [], iter([3, 1, 2, 1, 0])

    def validation_loss():
        seen.append(float(value))
        return next(losses)

    history = fit([value], lambda _: value.sum(), 4, validation_loss, Schedule(9, 2, 0.1, patience=2), 0, "test")
    assert (history.evaluated_at, history.best_step, len(history.train_loss)) == ([2, 4, 6, 8], 4, 8)
    assert value.item() == seen[1] == pytest.approx(-0.4)


def test_the_learning_rate_warms_up_then_falls():
    schedule = Schedule(1, 1, 1.0, warmup_steps=2, linear_decay=True)
    assert [schedule.rate_at(step, 6) for step in range(1, 7)] == [0.5, 1, 1, 0.75, 0.5, 0.25]


def test_each_epoch_sees_every_row_once():
    found = list(batches(7, Schedule(2, 3, 1.0), 0))
    assert [len(batch) for batch in found] == [3, 3, 1] * 2
    assert sorted(np.concatenate(found[:3])) == sorted(np.concatenate(found[3:])) == list(range(7))


@pytest.mark.parametrize("bad", [(0, 8, 0.1), (1.5, 8, 0.1), (1, 0, 0.1), (1, 8, 0.0), (1, 8, float("nan"))])
def test_impossible_schedules(bad):
    with pytest.raises(InputError, match="impossible"):
        Schedule(*bad)


@pytest.mark.parametrize(("cuda", "mps", "expected"), [(1, True, "cuda"), (0, True, "mps"), (0, False, "cpu")])
def test_auto_is_cuda_then_mps_then_the_cpu(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(torch.cuda, "get_arch_list", list)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device("auto").type == expected


@pytest.mark.parametrize(
    ("name", "message"), [("gpu", "Unknown device"), ("cuda:x", "Unknown"), ("cuda:99", "not available")]
)
def test_devices_that_are_not_there(name, message):
    with pytest.raises(InputError, match=message):
        choose_device(name)


def test_fastest_can_be_held_to_float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setenv("UNCONFOUND_FASTEST", "float32")
    assert [str(choose_runtime("cpu", name)) for name in ("fastest", "bf16")] == ["cpu/float32", "cpu/bf16"]
    monkeypatch.setenv("UNCONFOUND_FASTEST", "fp32")
    with pytest.raises(InputError, match=r"UNCONFOUND_FASTEST.*float32"):
        choose_runtime("cpu", "fastest")


def test_bf16_on_a_cpu_needs_the_hardware(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    assert (str(choose_runtime("cpu", "bf16")), str(choose_runtime("cpu"))) == ("cpu/bf16", "cpu/float32")
    assert str(choose_runtime("cpu", "fastest")) == "cpu/bf16"
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert str(choose_runtime("cpu", "fastest")) == "cpu/float32"
    with pytest.raises(InputError, match="no bf16 hardware"):
        choose_runtime("cpu", "bf16")


def test_a_model_that_cannot_be_downloaded_gives_one_line(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for load in (load_tokenizer, lambda name: load_model(name, causal=True)):
        with pytest.raises(ModelError, match=r"^Cannot download the model 'absent/model': .* give a folder .*\.$"):
            load("absent/model")


@pytest.mark.pretrained
def test_a_half_downloaded_model_is_completed_and_not_used_as_it_is(tmp_path):
    from huggingface_hub import hf_hub_download

    hf_hub_download("openai-community/gpt2", "config.json", cache_dir=tmp_path)  # as another job would leave it midway
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        assert len(load_tokenizer("openai-community/gpt2")) == 50257
    assert list(tmp_path.rglob("tokenizer_config.json"))


def test_a_missing_folder_is_not_taken_for_a_hub_name(tmp_path):
    with pytest.raises(ModelError, match="no model folder"):
        load_tokenizer(str(tmp_path / "gone"))


def test_pickled_weights_and_missing_tokenizers_are_refused(tiny_gpt2, tmp_path):
    shutil.copy(f"{tiny_gpt2}/config.json", tmp_path)
    torch.save(load_model(tiny_gpt2, causal=True).state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(ModelError, match=r"needs config\.json, safetensors weights"):
        load_model(tmp_path, causal=True)
    with pytest.raises(ModelError, match="tokenizer"):
        load_tokenizer(tmp_path)


def test_an_encoder_is_not_given_a_random_language_head(tiny_bert):
    with pytest.raises(ModelError, match="has no weights for"):
        load_model(tiny_bert, causal=True)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def fill_the_disk():
        with atomic(tmp_path / "file") as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    write_text(tmp_path / "file", "old")
    with pytest.raises(StorageError, match="No space left"):
        fill_the_disk()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


def test_data_and_evaluation_import_no_torch():
    modules = "unconfound.data.injection, unconfound.data.corpora, unconfound.evaluation.selection, unconfound.cli"
    program = (
        f"import sys, {modules}; unconfound.shift_report; unconfound.cli.build_app(); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_bf16_on_cuda_keeps_away_from_cudnns_attention():
    with Runtime(torch.device("cuda"), torch.bfloat16).autocast():
        assert (torch.backends.cuda.cudnn_sdp_enabled(), torch.backends.cuda.mem_efficient_sdp_enabled()) == (
            False,
            True,
        )
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(("clip_norm", "expected"), [(None, [3, 4]), (1.0, [0.6, 0.8]), (9.0, [3, 4])])
def test_a_long_gradient_is_clipped_over_all_parameters_at_once(clip_norm, expected):
    a, b = (torch.zeros(1, requires_grad=True) for _ in range(2))
    take_step(torch.optim.SGD([a, b], 1.0), -(3 * a + 4 * b).sum(), clip_norm)
    assert [a.item(), b.item()] == pytest.approx(expected)


@pytest.mark.parametrize(("keep_last", "expected"), [(False, 0.2), (True, 0.7)])
def test_max_steps_ends_the_schedule_and_keep_last_overrules_the_validation_loss(keep_last, expected):
    weight = torch.zeros(1, requires_grad=True)  # Adam raises it by 0.1 a step
    schedule = Schedule(100, 1, 0.1, evaluate_every=2, max_steps=7, keep_last=keep_last)
    history = fit([weight], lambda _: -weight.sum(), 3, weight.item, schedule, 0, "test")
    assert history.evaluated_at == [2, 4, 6, 7]
    assert weight.item() == pytest.approx(expected, abs=1e-4)
