"""GPT-2's GELU for the CPU, where torch's tanh form is slow in both directions."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# gelu(x) = x (1 + tanh(u / 2)) / 2 = x sigmoid(u), with u = x (LINEAR + CUBIC x²)
_LINEAR = 2 * math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR


class _Gelu(torch.autograd.Function):
    """The slope is worked out while x is still in the cache, and only once for equal copies (see ``Dense``)."""

    @staticmethod
    def forward(ctx: Any, given: Tensor) -> Tensor:
        x = given[0] if given.dim() == 3 else given
        linear = x.new_tensor(_LINEAR)
        gate = torch.addcmul(linear, x, x, value=_CUBIC).mul_(x).sigmoid_()
        if not ctx.needs_input_grad[0]:
            return gate.mul_(x).expand_as(given)
        result = gate * x
        if x.dtype == torch.float32:  # the slope is gate + x u' gate (1 - gate): a step from x u' gate towards 1
            slope = torch.addcmul(linear, x, x, value=3 * _CUBIC).mul_(result).lerp_(x.new_ones(()), gate)
        else:  # bf16 has too few digits for 1 - gate
            slope = torch.ops.aten.gelu_backward(torch.ones_like(x), x, approximate="tanh")
        ctx.save_for_backward(slope)
        return result.expand_as(given)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient * ctx.saved_tensors[0]


def gelu(x: Tensor) -> Tensor:
    plain = x.device.type != "cpu" or x.dtype not in (torch.float32, torch.bfloat16) or torch.compiler.is_compiling()
    return F.gelu(x, approximate="tanh") if plain else _Gelu.apply(x)
