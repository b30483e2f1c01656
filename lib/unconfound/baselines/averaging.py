"""Models that come free with one fine-tuning run: SWA, WISE, and the last weights."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

Weights = dict[str, Tensor]


class Trajectory:
    """The last weights of a run, and their mean over the evaluations of its second half (SWA; Izmailov et al. 2018).

    A run that stops early, before its second half, has its last weights as that mean.
    """

    def __init__(self) -> None:
        self._carry: dict[str, Any] = {}

    def follow(self, model: nn.Module, carry: dict[str, Any]) -> Callable[[float], None]:
        """The training loop's ``after_evaluation``. The sums live in ``carry``, so checkpoints hold them."""
        self._carry = carry
        carry["averaged"] = 0

        @torch.no_grad()
        def look(share_done: float) -> None:
            now = carry["last"] = {name: value.clone() for name, value in model.state_dict().items()}
            carry["averaged"] += share_done > 0.5
            carry["mean"] = mix(carry["mean"], now, 1 / carry["averaged"]) if carry["averaged"] > 1 else now

        return look

    @property
    def last(self) -> Weights:
        return dict(self._carry["last"])

    @property
    def average(self) -> Weights:
        return dict(self._carry["mean"])


def mix(first: Mapping[str, Tensor], second: Mapping[str, Tensor], share: float) -> Weights:
    """``share`` of ``second`` and the rest of ``first``. What only ``second`` has, or holds as integers, is kept."""
    return {
        name: first[name].to(value.device).lerp(value, share) if name in first and value.is_floating_point() else value
        for name, value in second.items()
    }


def wise(pretrained: nn.Module, tuned: Mapping[str, Tensor], share: float = 0.5) -> Weights:
    """WISE (Wortsman et al. 2022): an ``SftModel``'s weights, its encoder mixed with the ``pretrained`` one."""
    return mix(pretrained.state_dict(prefix="encoder."), tuned, share)
