"""Algorithm 1: training CFT, literally or with one encoder pass a step."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from unconfound.backend.runtime import seeded
from unconfound.backend.seeds import derive_seed, random_stream
from unconfound.cft.encoder import sentence_vectors
from unconfound.cft.model import CftModel
from unconfound.cft.tokens import Tokens
from unconfound.data.binary import require_same_length
from unconfound.errors import unknown
from unconfound.training import History, Rows, Schedule, Watch, fit, logistic_loss

Step = Literal["one_pass", "literal"]
CheckpointRule = Literal["predictions", "authors"]
TRACED = ("supervised", "invariance", "adjusted", "c_variance")


@dataclass(frozen=True)
class CftHistory:
    history: History
    trace: NDArray[np.float32]  # [steps, TRACED]


def same_label_rows(labels: NDArray[np.generic], batch: Rows, rng: np.random.Generator) -> Rows:
    """For each row of ``batch``, a random row with its label."""
    drawn = batch.copy()
    for label in np.unique(labels[batch]):
        places = labels[batch] == label
        drawn[places] = rng.choice(np.flatnonzero(labels == label), places.sum())
    return drawn


def tune_cft(
    model: CftModel,
    tokens: Tokens,
    labels: ArrayLike,
    validation_tokens: Tokens,
    validation_labels: ArrayLike,
    schedule: Schedule,
    seed: int = 0,
    step: Step = "one_pass",
    r0: Tensor | None = None,
    checkpoint: CheckpointRule = "predictions",
    validation_r0: Tensor | None = None,
    watch: Watch | None = None,
) -> CftHistory:
    """Train ``model`` in place, from its pretrained encoder. Pass ``r0`` if the frozen vectors are at hand.

    The weights kept have the lowest cross-entropy of the model's own ``predictions`` on the validation rows, or the
    lowest ``authors_validation_loss``, which also reads ``validation_r0``.
    """
    if checkpoint not in get_args(CheckpointRule):
        raise unknown("checkpoint rule", checkpoint, get_args(CheckpointRule))
    if step not in ("one_pass", "literal"):
        raise unknown("step", step, ["one_pass", "literal"])
    require_same_length(texts=tokens, labels=labels)
    require_same_length(validation_texts=validation_tokens, validation_labels=validation_labels)
    put, y = model.encoder.runtime.put, np.asarray(labels, dtype=np.float32)
    frozen = put(sentence_vectors(model.encoder, tokens) if r0 is None else r0)
    if checkpoint == "authors" and validation_r0 is None:
        validation_r0 = sentence_vectors(model.encoder, validation_tokens)
    carry: dict[str, Any] = {"rng": random_stream(seed, "shuffles"), "trace": []}
    bank_rows = np.resize(random_stream(seed, "bank").permutation(len(tokens)), model.design.samples)

    def batch_loss(batch: Rows) -> Tensor:
        rng, bar, others = carry["rng"], batch, None
        if step == "literal":
            tilde, bar = same_label_rows(y, batch, rng), same_label_rows(y, batch, rng)
            others = tokens[tilde], tokens[bar]
        order = put(rng.permutation(len(batch)))
        losses = model.train().losses(tokens[batch], put(y[batch]), frozen[put(bar)], order, others)
        carry["trace"].append(torch.stack([getattr(losses, name).detach() for name in TRACED]))
        return losses.total

    def validation_loss() -> float:
        model.fill_bank(tokens[bank_rows])
        if checkpoint == "authors" and validation_r0 is not None:
            return model.authors_validation_loss(validation_tokens, validation_labels, validation_r0)
        return logistic_loss(model.score(validation_tokens), validation_labels)

    with seeded(derive_seed(seed, "dropout")):
        tuned = model.parameters()
        history = fit(
            tuned, batch_loss, len(tokens), validation_loss, schedule, seed, "training CFT", carry, None, watch
        )
    model.fill_bank(tokens[bank_rows])
    return CftHistory(history, torch.stack(carry["trace"]).cpu().numpy())
