"""Attention for unpadded texts laid end to end: each token sees the prompt and the earlier tokens of its own text.

Queries, keys and values are [tokens, heads, head width]. The prompt's keys and values are shared in that shape, or
given per text with a leading dimension. Cost is linear in the number of texts.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import chain

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unconfound.backend.runtime import Runtime
from unconfound.hypa.tokens import TokenRows

KeysValues = tuple[Tensor, Tensor]
GROUP_TOKENS = 96  # fewer make products too small to be efficient; more waste work on pairs that are masked out


def _heads_first(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    if (repeats := q.shape[-2] // k.shape[-2]) > 1:  # not every fused kernel takes grouped heads with a mask
        k, v = k.repeat_interleave(repeats, dim=-2), v.repeat_interleave(repeats, dim=-2)
    return q.transpose(-3, -2), k.transpose(-3, -2), v.transpose(-3, -2)


def _fused(q: Tensor, k: Tensor, v: Tensor, scale: float, mask: Tensor | None) -> Tensor:
    """Batched, and causal when there is no mask."""
    return F.scaled_dot_product_attention(*_heads_first(q, k, v), mask, is_causal=mask is None, scale=scale).transpose(
        1, 2
    )


def _plain(q: Tensor, k: Tensor, v: Tensor, scale: float, mask: Tensor) -> Tensor:
    """Two products and a softmax, which beat the CPU's fused kernel at these sizes."""
    q, k, v = _heads_first(q, k, v)
    return (torch.baddbmm(mask, q, k.mT, alpha=scale).softmax(dim=-1) @ v).transpose(0, 1)


def attend_within_prompt(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    if q.device.type == "cpu" and q.dtype == torch.bfloat16:  # where the fused kernel's backward pass is very slow
        q, k, v = _heads_first(q, k, v)
        mask = torch.full((q.shape[-2],) * 2, -torch.inf, dtype=q.dtype).triu(1)
        return (torch.add(mask, q @ k.mT, alpha=scale).softmax(dim=-1) @ v).transpose(-3, -2)
    return _fused(q, k, v, scale, None) if q.dim() == 4 else _fused(q[None], k[None], v[None], scale, None).squeeze(0)


class Pack(ABC):
    """The texts of one batch. All indices are worked out on the host, so nothing waits for the device."""

    def __init__(self, rows: TokenRows, prompt_length: int, runtime: Runtime) -> None:
        self.prompt_length, self.runtime = prompt_length, runtime
        self.lengths = np.array([len(row) for row in rows])
        self.offsets = np.concatenate([np.arange(length) for length in self.lengths])  # of each token in its text
        self.ends = np.cumsum(self.lengths)
        self.ids = runtime.put(list(chain.from_iterable(rows)))
        self.positions = runtime.put(self.offsets + prompt_length)
        self.last = runtime.put(self.ends - 1)

    def mask(self, lengths: list[int]) -> Tensor:
        """[tokens, prompt + tokens] for texts laid end to end: 0 where a token may look, -inf elsewhere."""
        visible = torch.block_diag(*(torch.ones(length, length).tril() for length in lengths))
        return self.runtime.put(F.pad(visible.log(), (self.prompt_length, 0)).to(self.runtime.dtype))

    @abstractmethod
    def attend(self, q: Tensor, k: Tensor, v: Tensor, prompt: KeysValues, scale: float, last_only: bool) -> Tensor:
        """With ``last_only``, only each text's last token asks, and the result has one row per text."""


class GroupedPack(Pack):
    """One attention call for every few texts, and no padding at all. The choice on a CPU."""

    @cached_property
    def _grouped(self) -> list[tuple[list[int], Tensor]]:
        groups: list[list[int]] = [[]]
        for length in self.lengths.tolist():
            if groups[-1] and sum(groups[-1]) + length > GROUP_TOKENS:
                groups.append([])
            groups[-1].append(length)
        return [(group, self.mask(group)) for group in groups]

    @cached_property
    def _single(self) -> list[tuple[list[int], Tensor]]:
        return [([length], self.mask([length])) for length in self.lengths.tolist()]

    def attend(self, q: Tensor, k: Tensor, v: Tensor, prompt: KeysValues, scale: float, last_only: bool) -> Tensor:
        shared = prompt[0].dim() == 3
        groups = self._grouped if shared else self._single
        prompt_k, prompt_v = ([x] * len(groups) if shared else x.unbind() for x in prompt)
        sizes = [sum(lengths) for lengths, _ in groups]
        queries = q[self.last].split([len(lengths) for lengths, _ in groups]) if last_only else q.split(sizes)
        results = []
        for i, ((lengths, mask), own_k, own_v) in enumerate(zip(groups, k.split(sizes), v.split(sizes), strict=True)):
            keys, values = torch.cat([prompt_k[i], own_k]), torch.cat([prompt_v[i], own_v])
            results.append(_plain(queries[i], keys, values, scale, mask[np.cumsum(lengths) - 1] if last_only else mask))
        return torch.cat(results)


class PaddedPack(Pack):
    """One fused attention call for the batch, padded inside the attention alone. The choice where launches are dear."""

    def __init__(self, rows: TokenRows, prompt_length: int, runtime: Runtime) -> None:
        super().__init__(rows, prompt_length, runtime)
        lengths, longest = self.lengths, int(self.lengths.max())
        spread = np.minimum((self.ends - lengths)[:, None] + np.arange(longest), self.ends[:, None] - 1)
        self.spread = runtime.put(spread.ravel())  # padding repeats the last token, and no real token sees it
        self.real = runtime.put(np.repeat(np.arange(len(rows)) * longest, lengths) + self.offsets)
        self.causal = self.mask([longest])
        self.from_last = self.causal.index_select(0, runtime.put(lengths - 1))[:, None, None]

    def _padded(self, x: Tensor) -> Tensor:
        return x.index_select(0, self.spread).unflatten(0, (len(self.lengths), -1))

    def attend(self, q: Tensor, k: Tensor, v: Tensor, prompt: KeysValues, scale: float, last_only: bool) -> Tensor:
        keys, values = (
            torch.cat([shared.expand(len(self.lengths), -1, -1, -1), self._padded(own)], dim=1)
            for shared, own in zip(prompt, (k, v), strict=True)
        )
        if last_only:
            return _fused(q.index_select(0, self.last)[:, None], keys, values, scale, self.from_last).squeeze(1)
        return _fused(self._padded(q), keys, values, scale, self.causal).flatten(0, 1).index_select(0, self.real)
