"""A model with a second last layer, for the source, which lets it follow the mix of a batch."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from unconfound.baselines.heads import Head, spread_of
from unconfound.baselines.regression import fit_regression
from unconfound.data.cells import Codes, cell_table
from unconfound.evaluation.logits import Floats, as_logits
from unconfound.evaluation.mix import Follower
from unconfound.learners.base import Model
from unconfound.learners.composed import Wrapper, head_of
from unconfound.learners.task import Rows, Texts

MOST_ROWS = 8_000  # a source is easy to learn
PENALTY = 10.0  # C, for features with a total variance of 1. ``Follower`` then sets the logits' scale


@dataclass(frozen=True, eq=False)
class Following(Wrapper):
    """It is ``base`` until it is given a ``mix``. ``usual`` counts held-out training rows by their likeliest cell."""

    head: Head
    follower: Follower
    usual: Codes
    mix: Floats | None = None

    def evidence(self, texts: Texts) -> Floats:
        """[texts, classes, sources]."""
        return self.follower.evidence(self.base.logits(texts), as_logits(self.head.score(self.features(texts))))

    def logits(self, texts: Texts) -> Floats:
        return self.base.logits(texts) if self.mix is None else self.follower.logits(self.evidence(texts), self.mix)

    def _own(self) -> dict[str, Any]:
        return {**asdict(self.head), **asdict(self.follower), "usual": self.usual, "mix": self.mix}

    @classmethod
    def _made(cls, base: Model, own: dict[str, Any]) -> Self:
        follower = Follower(own["scales"], own["leak"], own["bias"], own["trained"])
        return cls(base, head_of(own), follower, own["usual"], own["mix"])


def likeliest_cells(evidence: Floats) -> Codes:
    return np.bincount(evidence.reshape(len(evidence), -1).argmax(axis=1), minlength=evidence[0].size)


def following(model: Model, train: Rows, held: Rows, held_logits: Floats) -> Following:
    """The source's layer is the mirror image of logit adjustment: its loss is told what the class says of the source.

    ``held_logits`` are ``model``'s for the rows ``held``, or those of a like model that has not seen them.
    """
    (y, z), (some, few) = train.cells, (slice(None, None, 1 + len(rows) // MOST_ROWS) for rows in (train, held))
    counts = cell_table(y, z, (held_logits.shape[1], held.cells[1].max() + 1)) + 1.0
    features, given_class = model.features(train.texts)[some], np.log(counts / counts.sum(axis=1, keepdims=True))
    head = fit_regression(
        features, z[some], counts.shape[1], PENALTY / spread_of(features), offsets=given_class[y[some]]
    )
    both = held_logits[few], as_logits(head.score(model.features(held.texts)[few]))
    follower = Follower.fit(*both, *held[few].cells, counts / counts.sum())
    return Following(model, head, follower, likeliest_cells(follower.evidence(*both)))
