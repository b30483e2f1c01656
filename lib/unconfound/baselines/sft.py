"""Plain supervised fine-tuning (SFT), and a linear classifier on the frozen encoder (SFT0)."""

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from unconfound.backend.runtime import seeded
from unconfound.backend.seeds import derive_seed
from unconfound.baselines.averaging import Trajectory
from unconfound.cft.components import Logits, scores_of
from unconfound.cft.encoder import Encoder, map_rows
from unconfound.cft.tokens import Tokens
from unconfound.data.binary import require_same_length
from unconfound.objectives import Objective, cross_entropy
from unconfound.training import History, Rows, Schedule, Watch, fit, logistic_loss


class SftModel(nn.Module):
    def __init__(self, encoder: Encoder, seed: int = 0, classes: int = 2) -> None:
        super().__init__()
        self.encoder = encoder
        with seeded(seed):
            self.classifier = Logits(encoder.width, classes)
        self.to(encoder.runtime.device).eval()

    def forward(self, tokens: Tokens) -> Tensor:
        with self.encoder.runtime.autocast():
            return scores_of(self.classifier(self.encoder(tokens)))

    def score(self, tokens: Tokens) -> NDArray[np.float32]:
        return map_rows(self.eval(), tokens, self.encoder.runtime, "scoring").numpy()


def tune_sft(
    model: SftModel,
    tokens: Tokens,
    labels: ArrayLike,
    validation_tokens: Tokens,
    validation_labels: ArrayLike,
    schedule: Schedule,
    seed: int = 0,
    validation_weights: ArrayLike | None = None,
    objective: Objective | None = None,
    trajectory: Trajectory | None = None,
    watch: Watch | None = None,
    validation_offsets: ArrayLike | None = None,
) -> History:
    """Train the encoder and the classifier together, in place.

    The loss is the labels' cross-entropy, unless ``objective`` gives another. ``trajectory`` is shown the weights at
    each evaluation.
    """
    require_same_length(texts=tokens, labels=labels)
    require_same_length(validation_texts=validation_tokens, validation_labels=validation_labels)
    goal = objective or Objective(labels)
    carry = goal.restart()
    follow = trajectory.follow(model, carry) if trajectory else None

    def batch_loss(batch: Rows) -> Tensor:
        batch = goal.draw(batch)
        with model.encoder.runtime.autocast():
            r = model.train().encoder(tokens[batch])
        return goal.loss(scores_of(model.classifier(r)), batch) + goal.feature_loss(r.float(), batch)

    def validation_loss() -> float:
        return logistic_loss(model.score(validation_tokens), validation_labels, validation_weights, validation_offsets)

    with seeded(derive_seed(seed, "dropout")):
        tuned = [*model.parameters(), *goal.own_parameters(model.encoder.width, model.encoder.runtime, seed)]
        return fit(
            tuned, batch_loss, len(tokens), validation_loss, schedule, seed, "training SFT", carry, follow, watch
        )


def tune_sft0(
    r0: Tensor,
    labels: ArrayLike,
    validation_r0: Tensor,
    validation_labels: ArrayLike,
    schedule: Schedule,
    seed: int = 0,
) -> tuple[nn.Linear, History]:
    """A linear classifier on frozen sentence vectors; ``scores_of(classifier(r0))`` scores them."""
    require_same_length(vectors=r0, labels=labels)
    require_same_length(validation_vectors=validation_r0, validation_labels=validation_labels)
    y = torch.tensor(np.asarray(labels, dtype=np.float32))
    with seeded(seed):
        classifier = nn.Linear(r0.shape[1], max(2, int(y.max()) + 1))

    def batch_loss(batch: Rows) -> Tensor:
        return cross_entropy(scores_of(classifier(r0[batch])), y[batch])

    def validation_loss() -> float:
        return logistic_loss(scores_of(classifier(validation_r0)).numpy(), validation_labels)

    history = fit(classifier.parameters(), batch_loss, len(r0), validation_loss, schedule, seed, "training SFT0")
    return classifier.requires_grad_(False), history
