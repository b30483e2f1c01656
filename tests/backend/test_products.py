"""The oneDNN path gives what ``F.linear`` does. It is forced on here, whatever the processor."""

import copy

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd import forward_ad

from unconfound.backend import products
from unconfound.backend.pretrained import load_tokenizer
from unconfound.backend.runtime import choose_runtime
from unconfound.cft.encoder import Encoder, load_encoder
from unconfound.cft.tokens import encode
from unconfound.hypa import dense

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
detect = products.onednn_is_faster.__wrapped__
LAYOUTS = {
    "rows": lambda x: x,
    "columns": lambda x: x.T.contiguous().T,
    "sliced": lambda x: x.repeat_interleave(2, 1)[:, ::2],
    "narrowed": lambda x: x.repeat(1, 2)[:, : x.shape[1]],
    "expanded": lambda x: x[:1].expand_as(x),
}


@pytest.fixture(scope="module", autouse=True)
def _forced():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(products, "onednn_is_faster", lambda: True)
        yield


def draw(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(hash(shape) % 1000), requires_grad=True)


def derivatives(function, *inputs):
    """The output, its gradients, and the gradients of their size."""
    output = function(*inputs)
    first = torch.autograd.grad(output.square().sum() + output.sum(), inputs, create_graph=True)
    return output, first, torch.autograd.grad(sum(each.square().sum() for each in first), inputs)


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.tuples(*[st.integers(1, 9)] * 3), st.tuples(*[st.sampled_from(sorted(LAYOUTS))] * 2), st.booleans())
def test_a_trained_layer_agrees_in_any_layout(sizes, layouts, biased):
    (rows, width, outputs), (lay_x, lay_weight) = sizes, (LAYOUTS[name] for name in layouts)
    inputs = [draw(rows, width), draw(outputs, width), draw(outputs)][: 2 + biased]
    found, expected = (
        derivatives(lambda x, weight, *bias, f=f: f(lay_x(x), lay_weight(weight), *bias) / 9, *inputs)
        for f in (products.linear, F.linear)
    )
    assert_close(found, expected)


@pytest.mark.parametrize("largest", [0, dense.LARGEST_COPIED])
@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("copies", [None, 3])
def test_a_frozen_layer_agrees_and_can_be_copied(monkeypatch, largest, layout, copies):
    monkeypatch.setattr(dense, "LARGEST_COPIED", largest)
    weight, bias, x = LAYOUTS[layout](draw(70, 33).detach() / 9), draw(70).detach(), draw(5, 33)
    x = x if copies is None else x.expand(copies, -1, -1)
    layer = dense.Dense(weight, bias, torch.float32)

    def output_and_gradient(function):
        output = function(x)
        return output, torch.autograd.grad(output, x, draw(*output.shape))

    expected = output_and_gradient(lambda x: F.linear(x, weight, bias))
    assert_close(output_and_gradient(layer), expected)
    assert len(layer._laid_out) == (2 if largest else 0)
    assert_close(output_and_gradient(copy.deepcopy(layer)), expected)
    if copies is None:
        assert_close(derivatives(layer, x), derivatives(lambda x: F.linear(x, weight, bias), x))


def test_what_onednn_cannot_do_takes_the_plain_path(monkeypatch):
    x, weight = draw(4, 6).detach(), draw(3, 6).detach()
    assert products.suits_onednn(x)
    assert not any(map(products.suits_onednn, [x.double(), x[:0], x.to("meta")]))
    for layer in (lambda x: products.linear(x, weight), dense.Dense(weight, None, torch.float32)):
        assert_close(torch.func.jvp(layer, (x,), (2 * x,))[1], 2 * x @ weight.T)
        with forward_ad.dual_level():
            assert_close(forward_ad.unpack_dual(layer(forward_ad.make_dual(x, 2 * x))).tangent, 2 * x @ weight.T)
        with torch.autocast("cpu", torch.bfloat16):
            assert layer(x).dtype == torch.bfloat16
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    assert not products.suits_onednn(x)


def test_the_encoder_agrees_with_its_own_forward_pass_and_keeps_hooks(tiny_bert):
    fast = load_encoder(tiny_bert, choose_runtime("cpu"))
    tokens, seen = encode(load_tokenizer(tiny_bert), ["a fine film", "the plot drags on and on"], 12), []
    layer = fast.model.encoder.layer[0]
    layer.output.dense.register_forward_hook(lambda *_: seen.append(True))
    outputs = [fast(tokens), Encoder(fast.model, fast.runtime)(tokens)]
    gradients = [torch.autograd.grad(each.square().sum(), layer.intermediate.dense.weight) for each in outputs]
    torch.testing.assert_close(*zip(outputs, gradients, strict=True))
    assert len(seen) == 2


@pytest.mark.parametrize(
    ("name", "avx512", "chosen"), [("AMD EPYC", True, True), ("AMD EPYC", False, False), ("Intel Xeon", True, False)]
)
def test_only_amd_with_avx512_leaves_the_default(monkeypatch, name, avx512, chosen):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name, "avx512_f": avx512}, raising=False)
    assert detect() is chosen


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.04)])
def test_a_layer_and_its_gelu_agree_in_one_kernel_and_in_two(dtype, error):
    weight, bias, x = draw(70, 33).detach() / 6, draw(70).detach(), draw(5, 33)
    layer, expected = dense.Dense(weight, bias, dtype), F.gelu(F.linear(x, weight, bias), approximate="tanh")
    for found in (layer.then_gelu(x.detach()), layer.then_gelu(x)):
        torch.testing.assert_close(found.float(), expected, rtol=0, atol=error)
    slopes = (torch.autograd.grad(each.sum(), x)[0] for each in (found, expected))
    torch.testing.assert_close(*slopes, rtol=0, atol=error)
