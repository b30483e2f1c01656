"""Phase 1's passes on a GPU, recorded once as CUDA graphs and then replayed.

A small batch keeps a GPU busy for a fraction of the time that Python needs to start its kernels. A graph starts them
all at once, but serves only one shape, so texts are padded to one of a few lengths. The reference is
``PackedBackbone.margins``.
"""

import gc
import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from unconfound.hypa.attention import PaddedPack
from unconfound.hypa.backbone import Backbone
from unconfound.hypa.packed import PackedBackbone
from unconfound.hypa.tokens import TokenRows

LENGTH_STEP = 32
MOST_TOKENS = 4096  # in a padded batch. A larger one keeps the GPU busy, so that padding it would only cost time
Margins = Callable[[Tensor, TokenRows], Tensor]


class _Slots(PaddedPack):
    """A pack of one shape, which any texts that fit can fill."""

    def __init__(self, backbone: PackedBackbone, count: int, length: int, prompt_length: int) -> None:
        super().__init__([[0] * length] * count, prompt_length, backbone.runtime)
        self.backbone, self.starts = backbone, backbone.runtime.put(self.ends - length)

    def margins(self, prompt: Tensor, ids: Tensor, read_at: Tensor) -> Tensor:
        """``ids`` is [texts, length], padded on the right, and ``read_at`` has each text's last position."""
        self.ids, self.last = ids.flatten(), self.starts + read_at
        self.from_last = self.causal.index_select(0, read_at)[:, None, None]
        return self.backbone.pack_states(prompt, self) @ self.backbone.direction


class Replay:
    """``backbone.margins``, for a loop that is done with a batch's margins and gradient before it gives the next.

    All shapes share one pool of memory, so each call overwrites what the last one returned.
    """

    def __init__(self, backbone: PackedBackbone) -> None:
        self.backbone = backbone
        self._pool = torch.cuda.graph_pool_handle() if backbone.runtime.device.type == "cuda" else None
        self._recorded: dict[tuple[int, int, int], tuple[_Slots, Any]] = {}  # a graph reads its slots' tensors

    def _record(self, slots: _Slots, *inputs: Tensor) -> Any:
        if self._pool is None:  # the same arithmetic, on a device with no graphs
            return slots.margins
        gc.collect()  # freeing an earlier run's graphs in the middle of a recording would spoil it
        samples = tuple(each.detach().clone().requires_grad_(each.is_floating_point()) for each in inputs)
        with warnings.catch_warnings():  # torch warms up on one stream, records on another, and warns of its own doing
            warnings.filterwarnings("ignore", "The AccumulateGrad node's stream")
            return torch.cuda.make_graphed_callables(slots.margins, samples, pool=self._pool)

    def __call__(self, prompt: Tensor, rows: TokenRows) -> Tensor:
        backbone, put = self.backbone, self.backbone.runtime.put
        prompt, length = backbone.check(prompt, rows), LENGTH_STEP * math.ceil(max(map(len, rows)) / LENGTH_STEP)
        if backbone.max_positions:
            length = min(length, backbone.max_positions - len(prompt))
        if len(rows) * length > MOST_TOKENS:
            return backbone.margins(prompt, rows)
        inputs = prompt, put([[*row, *[0] * (length - len(row))] for row in rows]), put([len(row) - 1 for row in rows])
        with torch.cuda.device(prompt.get_device()):  # graphs belong to the current card; a CPU's -1 changes nothing
            if (shape := (len(rows), length, len(prompt))) not in self._recorded:
                self._recorded[shape] = (slots := _Slots(backbone, *shape)), self._record(slots, *inputs)
            return self._recorded[shape][1](*inputs)


def training_margins(backbone: Backbone) -> Margins:
    """The fastest way to a training step's margins.

    float32 is left out, since its slower products pay more for padding. So is every card but the first, since torch
    records all of a process's graphs on one card's stream.
    """
    runtime = backbone.runtime
    in_bf16_on_cuda = runtime.device.type == "cuda" and runtime.dtype == torch.bfloat16
    if in_bf16_on_cuda and isinstance(backbone, PackedBackbone) and backbone.direction.get_device() == 0:
        return Replay(backbone)
    return backbone.margins
