"""The small networks on top of the encoder: C from r, Φ from the embeddings, and the head on both."""

from itertools import pairwise
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

_PAIRS_AT_ONCE = 2**17


class Logits(nn.Linear):
    """A last layer that stays in float32 under autocast, where bf16 would tie many scores."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


def mlp(*widths: int, last: type[nn.Linear] = nn.Linear, between: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    hidden = [layer for pair in pairwise(widths[:-1]) for layer in (nn.Linear(*pair), between())]
    return nn.Sequential(*hidden, last(widths[-2], widths[-1]))


def margin(logits: Tensor) -> Tensor:
    return logits[..., 1] - logits[..., 0]


def scores_of(logits: Tensor) -> Tensor:
    """The margin if there are two classes, and else the logits as they are."""
    return margin(logits) if logits.shape[-1] == 2 else logits


def invariant_network(width: int) -> nn.Sequential:
    """p(c|r), shared by r0 and r1. C is a quarter as wide as r."""
    return mlp(width, width // 2, width // 4)


class LocalFeatures(nn.Module):
    """Φ from [rows, positions, width] embeddings.

    ``authors``: sum each patch, join the patches, and pass them through an MLP. ``text``: the mean over positions.
    """

    def __init__(self, width: int, patches: int, version: Literal["authors", "text"]) -> None:
        super().__init__()
        self.patches = patches
        self.network = mlp(patches * width, patches * width // 2, width, width) if version == "authors" else None

    def forward(self, embeddings: Tensor) -> Tensor:
        if self.network is None:
            return embeddings.mean(dim=1)
        padded = F.pad(embeddings, (0, 0, 0, -embeddings.shape[1] % self.patches))
        return self.network(padded.unflatten(1, (self.patches, -1)).sum(dim=2).flatten(1))


class Head(nn.Module):
    """The scores of p(y | Φ, c). Leading dimensions broadcast, so one call can pair every c with every Φ.

    ``authors``: an MLP on c, then one linear layer on it and Φ, so Φ only adds an offset. ``text``: one MLP on both.
    """

    def __init__(self, c_width: int, phi_width: int, version: Literal["authors", "text"], classes: int = 2) -> None:
        super().__init__()
        joined = c_width + phi_width
        self.before = mlp(c_width, c_width, c_width) if version == "authors" else nn.Identity()
        self.after = mlp(joined, *([] if version == "authors" else [c_width]), classes, last=Logits)

    def forward(self, c: Tensor, phi: Tensor) -> Tensor:
        shape = torch.broadcast_shapes(c.shape[:-1], phi.shape[:-1])
        return scores_of(self.after(torch.cat([self.before(c).expand(*shape, -1), phi.expand(*shape, -1)], dim=-1)))

    def pairs(self, c: Tensor, bank: Tensor) -> Tensor:
        """``self(c[:, None], bank)``, [rows, bank], without joining each pair: the first layer on them is a sum."""
        first, c = self.after[0], self.before(c)
        assert isinstance(first, nn.Linear)
        for_c, for_phi = first.weight.split([c.shape[1], bank.shape[1]], dim=1)
        return scores_of(self.after[1:](F.linear(c, for_c, first.bias)[:, None] + F.linear(bank, for_phi)))


def average_probability(margins: Tensor) -> Tensor:
    """The margin of the mean probability over the last dimension: Eq. 1's sum, safe from rounding to 0 or 1."""
    return F.logsigmoid(margins).logsumexp(dim=-1) - F.logsigmoid(-margins).logsumexp(dim=-1)


@torch.no_grad()
def adjusted_margins(head: Head, c: Tensor, bank: Tensor) -> NDArray[np.float64]:
    """Eq. 1 for every row of ``c``, over a bank of any size.

    It is in float64 because a head that leans on Φ leaves all rows within a hair of the same probability.
    """
    place = c.device if c.device.type == "cuda" else "cpu"  # MPS has no float64
    pairs = (head.pairs(part, bank).to(place).double() for part in c.split(max(1, _PAIRS_AT_ONCE // len(bank))))
    means = [average_probability(each) if each.dim() == 2 else each.log_softmax(-1).logsumexp(1) for each in pairs]
    return torch.cat(means).cpu().numpy()


def matching_threshold(margins: ArrayLike, labels: ArrayLike) -> float:
    """The cut above which lie as many rows as are positive, or as nearly as ties allow."""
    values, counts = np.unique(np.asarray(margins, dtype=np.float64), return_counts=True)
    cuts = np.concatenate([values[:1] - 1, (values[:-1] + values[1:]) / 2, values[-1:] + 1])
    below = np.concatenate([[0], np.cumsum(counts)])
    return float(cuts[np.abs(below - np.sum(np.asarray(labels) == 0)).argmin()])


def matching_thresholds(logits: NDArray[np.float64], labels: ArrayLike) -> NDArray[np.float64]:
    """For more classes: what to take from each logit so that each class is predicted as often as it occurs."""
    cuts = logits.mean(axis=0)
    for k in np.tile(np.arange(len(cuts)), 20):
        rivals = np.delete(logits - cuts, k, axis=1).max(axis=1)
        cuts[k] = matching_threshold(logits[:, k] - rivals, np.asarray(labels) == k)
    return cuts
