"""A linear layer that is never trained."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from unconfound.backend.products import lay_out, multiply, suits_onednn
from unconfound.hypa.activation import gelu

LARGEST_COPIED = 2_400_000  # weights in a layer. GPT-2's fit; copies of larger ones would cost too much memory


class Dense:
    """``x @ weight.T + bias``, with the weight cast to the working type once, not at every call as autocast would.

    A 3-D input is [copies, tokens, width] with all copies equal. Only one is multiplied, while each still gets its
    own gradient: this is how rows share the prompt's forward pass when each needs its own ∇_P.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.weight = weight.detach().to(dtype)  # [out, in]
        self.bias = None if bias is None else bias.detach().to(dtype)
        self._laid_out: dict[bool, Tensor] = {}

    def __call__(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype)
        plain = x.dim() == 2 and not suits_onednn(x)
        return F.linear(x, self.weight, self.bias) if plain else _Product.apply(x, self, False)

    def then_gelu(self, x: Tensor) -> Tensor:
        """``gelu(self(x))``, in one kernel where no gradient is wanted."""
        x = x.to(self.weight.dtype)
        if x.dim() == 2 and not x.requires_grad and suits_onednn(x):
            return multiply(x, self._for_onednn(backward=False), self.bias, gelu=True)
        return gelu(self(x))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_laid_out": {}}  # oneDNN's tensors cannot be copied

    def times(self, x: Tensor, backward: bool) -> Tensor:
        """The layer's output or, going ``backward``, ``x @ weight``."""
        weight, bias = (self.weight.T, None) if backward else (self.weight, self.bias)
        return multiply(x, self._for_onednn(backward), bias) if suits_onednn(x) else F.linear(x, weight, bias)

    def _for_onednn(self, backward: bool) -> Tensor:
        weight = self.weight.T if backward else self.weight
        if backward not in self._laid_out and weight.numel() <= LARGEST_COPIED:
            self._laid_out[backward] = lay_out(weight)
        return self._laid_out.get(backward, weight)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, layer: Dense, backward: bool) -> Tensor:
        ctx.layer, ctx.was_backward = layer, backward
        if x.dim() == 3 and not backward:
            return layer.times(x[0], backward).expand(len(x), -1, -1)
        return layer.times(x, backward)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        if ctx.was_backward:  # a second derivative
            return gradient @ ctx.layer.weight.T, None, None
        return _Product.apply(gradient, ctx.layer, True), None, None
