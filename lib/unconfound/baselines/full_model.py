"""HyPA's Appendix E: the same classifier with every weight tuned, and arithmetic on those weights (Eq. 3).

There is no soft prompt here. Weights are dicts of tensors, and the backbone's own are never changed.
"""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from unconfound.data.binary import require_same_length
from unconfound.errors import InputError
from unconfound.hypa.backbone import Backbone
from unconfound.hypa.reference import linearised, pad_right
from unconfound.hypa.tokens import TokenRows
from unconfound.objectives import Objective
from unconfound.training import History, Rows, Schedule, fit, logistic_loss

Weights = dict[str, Tensor]


class _Reader(nn.Module):
    """The margin, from the label words' two rows of the head."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.model, self.backbone = backbone.model, backbone

    def forward(self, rows: TokenRows) -> Tensor:
        ids, mask = pad_right(self.backbone, rows)  # a causal model's real tokens cannot see the padding
        with self.backbone.runtime.autocast():
            hidden = self.model.base_model(input_ids=ids, use_cache=False)[0]
        return hidden[torch.arange(len(rows), device=ids.device), mask.sum(1) - 1].float() @ (
            self.backbone.task_direction()
        )


class FullModel:
    """m(x; θ) for any weights θ of a backbone's architecture. ``pretrained`` is θ0."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone, self._reader = backbone, _Reader(backbone)
        self.pretrained: Weights = {name: value.detach() for name, value in self._reader.named_parameters()}

    def margins(self, weights: Weights, rows: TokenRows) -> Tensor:
        if (limit := self.backbone.max_positions) and max(map(len, rows)) > limit:
            raise InputError(f"A text passes this model's limit of {limit} positions. Lower max_length.")
        return torch.func.functional_call(self._reader, weights, (rows,))

    def linear_margins(self, anchor: Weights, vector: Weights, rows: TokenRows) -> Tensor:
        """m(x; θ) + ∇_θ m · τ at θ = ``anchor`` (Eq. 4), differentiable in τ. A gradient per row would not fit."""
        return linearised(self.backbone.model, lambda weights: self.margins(weights, rows), anchor, vector)

    def score(self, weights: Weights, rows: TokenRows) -> NDArray[np.float32]:
        return self.backbone.map_rows(lambda chunk: self.margins(weights, chunk), rows, 0, "scoring")

    def tune(
        self,
        rows: TokenRows,
        objective: Objective,
        validation_rows: TokenRows,
        validation_targets: ArrayLike,
        schedule: Schedule,
        seed: int = 0,
        validation_weights: ArrayLike | None = None,
        anchor: Weights | None = None,
    ) -> tuple[Weights, History]:
        """The vector with the best validation loss: θ - θ0, or with an ``anchor``, τ in the model linearised there."""
        require_same_length(rows=rows, targets=objective.targets)
        require_same_length(validation_rows=validation_rows, validation_targets=validation_targets)
        begin = torch.clone if anchor is None else torch.zeros_like
        tuned = {name: begin(value).requires_grad_() for name, value in (anchor or self.pretrained).items()}

        def margins(chunk: TokenRows) -> Tensor:
            return self.margins(tuned, chunk) if anchor is None else self.linear_margins(anchor, tuned, chunk)

        def batch_loss(batch: Rows) -> Tensor:
            batch = objective.draw(batch)
            return objective.loss(margins([rows[i] for i in batch]), batch)

        def validation_loss() -> float:
            found = self.backbone.map_rows(margins, validation_rows, 0, "scoring")
            return logistic_loss(found, validation_targets, validation_weights)

        description, carry = "tuning every weight", objective.restart()
        every = [*tuned.values(), *objective.own_parameters(self.backbone.width, self.backbone.runtime, seed)]
        history = fit(every, batch_loss, len(rows), validation_loss, schedule, seed, description, carry)
        found = {name: value.detach() for name, value in tuned.items()}
        return (add(found, self.pretrained, -1) if anchor is None else found), history


def add(weights: Mapping[str, Tensor], vector: Mapping[str, Tensor], strength: float = 1.0) -> Weights:
    """θ + λ τ."""
    return {name: value.add(vector[name].to(value.device), alpha=strength) for name, value in weights.items()}
