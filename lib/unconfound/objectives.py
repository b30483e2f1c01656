"""What a training step minimises: plain cross-entropy, or one of the cures that change the loss or the batch.

An objective knows the rows' targets and groups but no model, so each serves a prompt, an encoder or a whole network.
"""

import math
from typing import Any

import numpy as np
import torch.nn.functional as F
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from unconfound.backend.runtime import Runtime
from unconfound.backend.seeds import derive_seed
from unconfound.data.binary import require_same_length
from unconfound.data.cells import cell_members, cell_numbers, require_usable_cells
from unconfound.errors import InputError
from unconfound.evaluation.logits import as_scores
from unconfound.training import Rows


def cross_entropy(scores: Tensor, targets: Tensor, reduction: str = "mean") -> Tensor:
    """Of margins, [rows], or of logits, [rows, classes]. ``targets`` holds the classes as floats."""
    if scores.dim() == 1:
        return F.binary_cross_entropy_with_logits(scores, targets, reduction=reduction)
    return F.cross_entropy(scores, targets.long(), reduction=reduction)


class Objective:
    """Cross-entropy on the batch as it comes. A step calls ``draw``, runs the model on those rows, then ``loss``.

    A learner that takes no steps reads ``weights`` and ``offsets`` instead.
    """

    weights: NDArray[np.float64] | None = None  # each row's chance of being drawn, if they differ
    offsets: NDArray[np.float32] | None = None  # [rows, classes], added to the logits in the loss

    def __init__(self, targets: ArrayLike) -> None:
        self.targets = np.asarray(targets, dtype=np.float32)
        self.carry: dict[str, Any] = {}  # what changes from step to step, for checkpoints

    def restart(self) -> dict[str, Any]:
        """Forget any earlier training run, and give the ``carry`` of the next."""
        self.carry = {}
        return self.carry

    def identity(self) -> dict[str, Any]:
        """All that decides what it does, for a cache key."""
        return {"kind": type(self).__name__, **{name: value for name, value in vars(self).items() if name != "carry"}}

    def draw(self, batch: Rows) -> Rows:
        return batch

    def loss(self, margins: Tensor, rows: Rows) -> Tensor:
        if self.offsets is not None:
            margins = margins + Runtime(margins.device).put(as_scores(self.offsets[rows]))
        return cross_entropy(margins, self._targets_for(margins, rows))

    def _targets_for(self, margins: Tensor, rows: Rows) -> Tensor:
        return Runtime(margins.device).put(self.targets[rows])


class Offset(Objective):
    """Each row's ``offsets`` are added to its logits, so the model need not learn what they already say."""

    def __init__(self, targets: ArrayLike, offsets: ArrayLike) -> None:
        require_same_length(targets=targets, offsets=offsets)
        super().__init__(targets)
        self.offsets = np.asarray(offsets, dtype=np.float32)


class _Stratified(Objective):
    """Each batch takes equally many rows of every stratum, with replacement, in stratum order."""

    def __init__(self, targets: ArrayLike, strata: NDArray[np.int64], least: int, seed: int) -> None:
        super().__init__(targets)
        self.members = cell_members(strata)
        self.weights = 1 / (len(self.members) * np.bincount(strata)[strata])
        self.least, self.seed = least, derive_seed(seed, "stratified batches")

    def draw(self, batch: Rows) -> Rows:
        rng = np.random.default_rng([self.seed, *batch])  # no state, so a resumed run draws the same rows
        each = max(self.least, len(batch) // len(self.members))
        return np.concatenate([rng.choice(rows, each) for rows in self.members])


def _cells(labels: ArrayLike, confounder: ArrayLike) -> NDArray[np.int64]:
    require_same_length(labels=labels, confounder=confounder)
    require_usable_cells(labels, confounder)
    return cell_numbers(labels, confounder)


class Balanced(_Stratified):
    """Group-balanced batches: the Y × Z cells weigh the same, so Z says nothing of Y."""

    def __init__(self, labels: ArrayLike, confounder: ArrayLike, seed: int = 0) -> None:
        super().__init__(labels, _cells(labels, confounder), 1, seed)


class GroupDro(Balanced):
    """Sagawa et al. 2020. The cells' weights q grow by exp(step × loss), so the worst cell comes to dominate."""

    def __init__(self, labels: ArrayLike, confounder: ArrayLike, step: float = 0.01, seed: int = 0) -> None:
        if not 0 <= step < math.inf:
            raise InputError(f"GroupDRO's step of {step!r} is impossible. Give 0 or more, such as 0.01.")
        super().__init__(labels, confounder, seed)
        self.step = step

    def loss(self, margins: Tensor, rows: Rows) -> Tensor:
        losses = cross_entropy(margins, self._targets_for(margins, rows), reduction="none")
        by_cell = losses.view(len(self.members), -1).mean(dim=1)
        log_q = self.carry["log_q"] = self.carry.get("log_q", 0) + self.step * by_cell.detach()
        return log_q.softmax(dim=0) @ by_cell


class Irm(_Stratified):
    """IRMv1 (Arjovsky et al. 2019), with Z's values as the environments.

    The penalty is the squared slope of an environment's risk in a factor w on the margins, at w = 1. Multiplying the
    slopes of two half batches estimates that square without bias.
    """

    def __init__(self, labels: ArrayLike, confounder: ArrayLike, penalty: float = 1.0, seed: int = 0) -> None:
        if not 0 <= penalty < math.inf:
            raise InputError(f"IRM's penalty weight of {penalty!r} is impossible. Give 0 or more, such as 1.")
        super().__init__(labels, _cells(labels, confounder) % 2, 2, seed)
        self.penalty = penalty

    def loss(self, margins: Tensor, rows: Rows) -> Tensor:
        targets = self._targets_for(margins, rows)
        slopes = ((margins.sigmoid() - targets) * margins).view(2, -1)  # [environment, row]: d loss / d w
        squared = slopes[:, 0::2].mean(dim=1) * slopes[:, 1::2].mean(dim=1)
        return super().loss(margins, rows) + self.penalty * squared.mean()


class Upweighted(Objective):
    """JTT's second run (Liu et al. 2021): rows that the first run got wrong are drawn ``weight`` times as often."""

    def __init__(self, labels: ArrayLike, wrong: ArrayLike, weight: float = 6.0, seed: int = 0) -> None:
        if not 0 < weight < math.inf:
            raise InputError(f"JTT's weight of {weight!r} is impossible. Give a number above 0, such as 6.")
        require_same_length(labels=labels, wrong=wrong)
        super().__init__(labels)
        weights = np.where(np.asarray(wrong, dtype=bool), weight, 1.0)
        self.weights, self.seed = weights / weights.sum(), derive_seed(seed, "upweighted batches")

    def draw(self, batch: Rows) -> Rows:
        return np.random.default_rng([self.seed, *batch]).choice(len(self.targets), len(batch), p=self.weights)
