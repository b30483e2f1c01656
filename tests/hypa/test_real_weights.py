"""The kernels against PEFT, forward-mode differentiation and finite differences, on GPT-2 itself."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from unconfound.backend.runtime import choose_runtime, has_native_bf16, seeded
from unconfound.errors import InputError
from unconfound.hypa.loading import load_backbone
from unconfound.hypa.packed import PackedBackbone
from unconfound.hypa.reference import PeftPromptTuning, jvp_margins, two_row_margins
from unconfound.hypa.tangent import linearise
from unconfound.hypa.tokens import encode, label_token_ids
from unconfound.hypa.tuning import start_prompt

pytestmark = pytest.mark.pretrained
TEXTS = ["Dull.", "A warm and very funny film, from its first scene to its last.", "I left after an hour."]
CLOZE = "{text} All in all, it was"


@pytest.fixture(scope="module")
def gpt2():
    backbone = load_backbone("openai-community/gpt2", (" terrible", " great"), choose_runtime("cpu"))
    with seeded(0):
        prompt = start_prompt(backbone, 8, "Review:") + 0.02 * torch.randn(8, 768)
        return backbone, prompt, encode(backbone.tokenizer, TEXTS, CLOZE, 32).rows, 0.01 * torch.randn(8, 768)


def relative(found, expected):
    return float((torch.as_tensor(found) - expected).detach().norm() / expected.detach().norm())


def test_margins_and_gradients_match_peft(gpt2):
    backbone, prompt, rows, _ = gpt2
    peft, weights = PeftPromptTuning(backbone, prompt), torch.tensor([1.0, -2.0, 0.5])
    expected = peft.margins(rows)
    expected_gradient = torch.autograd.grad(expected @ weights, peft.prompt)[0]
    tuned = prompt.clone().requires_grad_()
    margins = backbone.margins(tuned, rows)
    assert relative(margins, expected) < 1e-4
    assert relative(torch.autograd.grad(margins @ weights, tuned)[0], expected_gradient) < 1e-4
    assert relative(backbone.score(prompt, rows), expected) < 1e-4
    assert relative(two_row_margins(backbone, prompt, rows), expected) < 1e-4
    assert (
        relative(torch.einsum("r,rpw", weights, backbone.margins_and_gradients(prompt, rows)[1]), expected_gradient)
        < 1e-4
    )
    assert margins[1] > margins[0]  # the second label word is the positive one


def test_the_tangent_model_matches_jvp_and_finite_differences(gpt2):
    backbone, prompt, rows, direction = gpt2
    tangent = linearise(backbone, prompt, rows)
    with torch.no_grad():
        assert relative(tangent.score(30 * direction), jvp_margins(backbone, prompt, 30 * direction, rows)) < 1e-4
    slope = tangent.score(direction) - tangent.anchor_margins
    central = (backbone.score(prompt + 0.2 * direction, rows) - backbone.score(prompt - 0.2 * direction, rows)) / 0.4
    assert relative(slope, torch.tensor(central)) < 0.02


def test_a_row_scores_the_same_alone(gpt2):
    backbone, prompt, rows, _ = gpt2
    alone = [backbone.score(prompt, [row])[0] for row in rows]
    np.testing.assert_allclose(backbone.score(prompt, rows), alone, atol=1e-4)


@pytest.mark.parametrize(
    ("keep", "expected"), [("first", "Review: one two three It was"), ("last", "Review: four five six It was")]
)
def test_truncation_never_cuts_the_template(gpt2, keep, expected):
    tokenizer = gpt2[0].tokenizer
    encoded = encode(tokenizer, ["one two three four five six", "one"], "Review: {text} It was", 7, keep)
    assert [tokenizer.decode(row) for row in encoded.rows] == [expected, "Review: one It was"]
    assert encoded.truncated == 1


def test_a_label_word_of_several_tokens(gpt2):
    with pytest.raises(InputError, match=r"' unwatchable' is 3 tokens .* Choose a more common word"):
        label_token_ids(gpt2[0].tokenizer, (" unwatchable", " great"))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_bf16_stays_near_float32(gpt2, device):
    if not has_native_bf16(torch.device(device)):
        pytest.skip("this device has no bf16")
    exact, prompt, rows, _ = gpt2
    fast = PackedBackbone(deepcopy(exact.model), exact.label_ids, choose_runtime(device, "bf16"))
    margins, gradients = exact.margins_and_gradients(prompt, rows)
    found, each = (value.cpu() for value in fast.margins_and_gradients(prompt, rows))
    tuned = prompt.clone().requires_grad_()
    summed = torch.autograd.grad(fast.margins(tuned, rows).sum(), tuned)[0]
    np.testing.assert_allclose([found, fast.score(prompt, rows)], [margins] * 2, atol=0.05)  # in logits
    assert 0 < relative(each, gradients) < 0.05
    assert relative(summed, gradients.sum(0)) < 0.05
