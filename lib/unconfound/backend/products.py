"""Matrix products through oneDNN, on the CPUs where torch's default is slower.

torch gives float32 products to MKL, which leaves AVX-512 unused on AMD's processors. oneDNN ships inside torch and uses
it. bf16 products go to oneDNN anyway, but calling it directly lets a frozen weight be laid out once. The reference is
``F.linear``, which every other device, type and processor gets.
"""

from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd import forward_ad

from unconfound.backend.runtime import has_native_bf16


def _has_onednn() -> bool:
    return bool(torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise"))


@cache
def onednn_has_bf16() -> bool:
    return _has_onednn() and has_native_bf16(torch.device("cpu"))


@cache
def onednn_is_faster() -> bool:
    """Whether this is an AMD processor with AVX-512, under a build of torch that has oneDNN."""
    if not _has_onednn():
        return False
    found: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # an older torch cannot say
    return "AMD" in found.get("cpu_name", "") and bool(found.get("avx512_f"))


def suits_onednn(x: Tensor) -> bool:
    """Only for plain evaluation and backward passes. ``torch.backends.mkldnn.enabled = False`` turns the path off."""
    if torch.compiler.is_compiling() or x.device.type != "cpu" or not x.numel():
        return False
    transformed = torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
    if transformed or not torch.backends.mkldnn.enabled:
        return False
    if x.dtype == torch.bfloat16:
        return onednn_has_bf16()
    return x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu") and onednn_is_faster()


def multiply(x: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: bool = False) -> Tensor:
    """``x @ weight.T + bias`` in oneDNN, with no gradient. ``weight`` may come from ``lay_out``.

    With ``gelu``, GPT-2's activation is applied to each tile of the result while it is still in the registers.
    """
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, *(("gelu", [], "tanh") if gelu else ("none", [], "")))


def lay_out(weight: Tensor) -> Tensor:
    """A copy in the order that oneDNN reads, which it would otherwise make at every product."""
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 256)  # the usual number of rows, as a hint


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``F.linear``, for a weight that is trained."""
    fast = x.dim() == 2 and x.dtype == torch.float32 and suits_onednn(x)
    return _Linear.apply(x, weight, bias) if fast else F.linear(x, weight, bias)


class FastLinear(torch.nn.Linear):
    """For another library's model: make this the class of its linear layers."""

    def forward(self, input: Tensor) -> Tensor:
        return linear(input.reshape(-1, self.in_features), self.weight, self.bias).reshape(*input.shape[:-1], -1)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return multiply(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        (x, weight), (for_x, for_weight, for_bias) = ctx.saved_tensors, ctx.needs_input_grad
        return (
            linear(gradient, weight.T) if for_x else None,
            linear(gradient.T, x.T) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
