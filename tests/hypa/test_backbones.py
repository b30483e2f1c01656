"""The fast path against the model's own forward pass, one row at a time, on tiny random models."""

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from unconfound.backend.runtime import Runtime, choose_runtime, seeded
from unconfound.errors import InputError, ModelError
from unconfound.hypa.activation import gelu
from unconfound.hypa.attention import GroupedPack, PaddedPack
from unconfound.hypa.loading import wrap_model
from unconfound.hypa.packed import PackedBackbone
from unconfound.hypa.replay import Replay

CPU = Runtime(torch.device("cpu"))
SIZE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "max_position_embeddings": 160}
LLAMA = {**SIZE, "intermediate_size": 48, "num_key_value_heads": 2}
LLAMA3_ROPE = {"rope_type": "llama3", "rope_theta": 100.0, "factor": 4.0, "low_freq_factor": 1.0}
LLAMA3_ROPE |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
FAST = {
    "gpt2": ("gpt2", SIZE),
    "gpt2-rescaled": ("gpt2", {**SIZE, "scale_attn_by_inverse_layer_idx": True, "activation_function": "relu"}),
    "llama": ("llama", {**LLAMA, "attention_bias": True, "mlp_bias": True}),
    "llama3": ("llama", {**LLAMA, "rope_parameters": LLAMA3_ROPE}),
    "mistral": ("mistral", {**LLAMA, "sliding_window": None}),
    "qwen2": ("qwen2", LLAMA),
    "qwen3": ("qwen3", {**LLAMA, "head_dim": 16}),
}
GENERAL = {
    "mistral-window": ("mistral", {**LLAMA, "sliding_window": 6}),
    "qwen3-window": ("qwen3", {**LLAMA, "use_sliding_window": True, "sliding_window": 6, "max_window_layers": 1}),
    "gemma2-softcap": ("gemma2", {**LLAMA, "head_dim": 8, "final_logit_softcapping": 1.0}),
    "neox": ("gpt_neox", {**SIZE, "intermediate_size": 48}),
    "opt": ("opt", {**SIZE, "ffn_dim": 48, "word_embed_proj_dim": 16, "init_std": 0.2}),
}
ROWS = [np.random.default_rng(n).integers(3, 60, size=n).tolist() for n in (7, 1, 60, 30, 110, 2, 7)]


def build(name, runtime=CPU):
    kind, options = (FAST | GENERAL | {"bert": ("bert", {**SIZE, "intermediate_size": 48})})[name]
    special = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
    with seeded(0):
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, vocab_size=60, **special, **options))
        for parameter in model.parameters():  # biases start at 0 and norms at 1, which would hide a dropped one
            parameter.data += 0.15 * torch.randn_like(parameter)
        backbone = wrap_model(model, (10, 11), runtime)
        return backbone, 0.3 * torch.randn(5, backbone.width)


def one_by_one(backbone, prompt):
    margins, gradients = [], []
    for row in ROWS:
        own = prompt.clone().requires_grad_()
        logits = backbone.model(inputs_embeds=torch.cat([own, backbone.embed(torch.tensor(row))])[None]).logits[0, -1]
        margins.append(logits[11] - logits[10])
        gradients.append(torch.autograd.grad(margins[-1], own)[0])
    return torch.stack(margins).detach(), torch.stack(gradients)


def all_outputs(backbone, prompt):
    tuned = prompt.clone().requires_grad_()
    margins = backbone.margins(tuned, ROWS)
    summed = torch.autograd.grad(margins.sum(), tuned)[0]
    return [margins.detach(), summed, backbone.score(prompt, ROWS), *backbone.margins_and_gradients(prompt, ROWS)]


def assert_matches(found, margins, gradients, tolerance):
    for value, expected in zip(found, [margins, gradients.sum(0), margins, margins, gradients], strict=True):
        value = torch.as_tensor(value).cpu()
        assert value.dtype == torch.float32
        assert (value - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("pack", [GroupedPack, PaddedPack])
@pytest.mark.parametrize("name", FAST)
def test_the_fast_path_is_exact(name, pack):
    backbone, prompt = build(name)
    assert isinstance(backbone, PackedBackbone)
    backbone.pack, backbone.chunk_tokens = pack, 200
    assert_matches(all_outputs(backbone, prompt), *one_by_one(backbone, prompt), 1e-4)


@pytest.mark.parametrize("name", GENERAL)
def test_other_models_take_an_exact_general_path(name):
    backbone, prompt = build(name)
    assert not isinstance(backbone, PackedBackbone)
    assert_matches(all_outputs(backbone, prompt), *one_by_one(backbone, prompt), 1e-4)


@pytest.mark.parametrize("name", ["gpt2", "neox"])
def test_states_are_what_the_head_reads(name):
    backbone, prompt = build(name)
    logits = backbone.model.get_output_embeddings()(backbone.states(prompt, ROWS))
    torch.testing.assert_close(logits[:, 11] - logits[:, 10], one_by_one(backbone, prompt)[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["gpt2", "qwen3", "neox"])
def test_a_row_scores_the_same_alone_and_in_any_batch(name):
    backbone, prompt = build(name)
    alone = np.concatenate([backbone.score(prompt, [row]) for row in ROWS])
    for seed in range(4):
        chosen = np.random.default_rng(seed).integers(len(ROWS), size=3 + 5 * seed)
        np.testing.assert_allclose(backbone.score(prompt, [ROWS[i] for i in chosen]), alone[chosen], atol=2e-5)


@pytest.mark.parametrize("name", ["gpt2", "qwen3", "neox"])
def test_the_position_limit_is_refused_clearly(name):
    backbone, prompt = build(name)
    assert np.isfinite(backbone.score(prompt, [[3] * 155])).all()
    with pytest.raises(InputError, match="limit of 160 positions"):
        backbone.score(prompt, [[3] * 156])


def test_a_bidirectional_model_is_refused():
    with pytest.raises(ModelError, match="not causal"):
        build("bert")


@pytest.mark.parametrize("name", ["gpt2", "qwen3"])
def test_the_accelerator_path_in_bf16_on_the_cpu(name):
    backbone, prompt = build(name, Runtime(torch.device("cpu"), torch.bfloat16))
    backbone.pack = PaddedPack
    assert_matches(all_outputs(backbone, prompt), *one_by_one(*build(name)), 0.1)


def test_the_general_path_keeps_float32_margins_under_bf16():
    backbone, prompt = build("neox", Runtime(torch.device("cpu"), torch.bfloat16))
    assert_matches(all_outputs(backbone, prompt), *one_by_one(backbone, prompt), 1e-4)


@pytest.mark.parametrize("name", ["gpt2", "qwen3"])
def test_a_step_never_reads_from_the_device(name):
    """Meta tensors have no values, so any read by the host, which would stall a GPU, raises."""
    backbone, prompt = build(name, Runtime(torch.device("meta")))
    prompt = prompt.to("meta").requires_grad_()
    backbone.margins(prompt, ROWS).sum().backward()
    assert prompt.grad.shape == backbone.margins_and_gradients(prompt, ROWS)[1].shape[1:]


def test_compiled_blocks_agree():
    backbone, prompt = build("gpt2")
    backbone.compile(backend="eager")
    assert_matches(all_outputs(backbone, prompt), *one_by_one(backbone, prompt), 1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("auto", 0.1)])
@pytest.mark.parametrize("name", ["gpt2", "qwen3"])
def test_cuda_agrees_with_float32_on_the_cpu(name, precision, tolerance, compiled):
    backbone, prompt = build(name, choose_runtime("cuda", precision))
    if compiled:
        backbone.compile()
    assert_matches(all_outputs(backbone, prompt), *one_by_one(*build(name)), tolerance)


@pytest.mark.parametrize(
    ("device", "precision", "tolerance"),
    [
        ("cpu", "float32", 1e-4),
        pytest.param("cuda", "float32", 1e-3, marks=pytest.mark.gpu),
        pytest.param("cuda", "bf16", 0.1, marks=pytest.mark.gpu),
    ],
)
@pytest.mark.parametrize("name", ["gpt2", "qwen3"])
def test_replayed_steps_agree_whatever_shape_came_before(name, device, precision, tolerance):
    backbone, start = build(name, choose_runtime(device, precision))
    replay, prompt = Replay(backbone), start.to(device).requires_grad_()
    at_the_limit, too_many = [[*ROWS[4], *ROWS[2][:45]], ROWS[0]], ROWS * 6
    for rows in (ROWS, ROWS[:2], ROWS[::-1], at_the_limit, ROWS[-2:], too_many, ROWS):
        weights = torch.linspace(1, 2, len(rows), device=device)
        found, expected = (
            [margins := each(prompt, rows), torch.autograd.grad(margins @ weights, prompt)[0]]
            for each in (replay, backbone.margins)
        )
        for value, reference in zip(found, expected, strict=True):
            assert (value - reference).norm() < tolerance * reference.norm()
        prompt.data -= 0.05 * expected[1].sign()


@pytest.mark.gpu
def test_a_cuda_step_does_not_synchronise():
    from unconfound.training import Schedule, make_optimiser, take_step

    backbone, start = build("gpt2", choose_runtime("cuda"))
    prompt = start.cuda().requires_grad_()
    optimiser = make_optimiser([prompt], Schedule(1, 8, 1e-2))
    torch.cuda.set_sync_debug_mode("error")
    try:
        take_step(optimiser, backbone.margins(prompt, ROWS).sum())
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(prompt.cpu(), start)


def test_our_gelu_is_torchs_far_into_both_tails():
    x = torch.cat([torch.linspace(-8, 8, 801), torch.tensor([-300.0, -40, 40, 300])])[None].requires_grad_()
    found, expected = gelu(x), torch.nn.functional.gelu(x, approximate="tanh")
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(gelu(x.detach()), expected)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x)[0] for y in (found, expected)))
