"""CFT's model, its three losses (Algorithm 1) and its adjusted prediction (Algorithm 2)."""

from dataclasses import dataclass
from typing import Literal, get_args, get_type_hints

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from unconfound.cft.components import Head, LocalFeatures, Logits, average_probability, invariant_network, margin
from unconfound.cft.encoder import Encoder, map_rows
from unconfound.cft.invariance import contrastive_loss, softmax_entropy_loss
from unconfound.cft.tokens import Tokens
from unconfound.errors import InputError, unknown
from unconfound.runtime import seeded


@dataclass(frozen=True)
class Design:
    """What to build. The defaults are the authors' code; ``text`` is what the paper's text describes instead.

    The head sees C and a shuffled Φ (``CFT``), C and the row's own Φ (``CFT-N``), C alone, or Φ alone.
    """

    variant: Literal["CFT", "CFT-N", "CFT-C", "CFT-Phi"] = "CFT"
    local: Literal["authors", "text"] = "authors"
    head: Literal["authors", "text"] = "authors"
    invariance: Literal["authors", "contrastive"] = "authors"
    positions: int = 40
    patches: int = 10
    samples: int = 20  # K
    layer: int = 0  # that Φ is made from; 0 is the embeddings

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(Design).items():
            value = getattr(self, name)
            if kind is not int and value not in get_args(kind):
                raise unknown(name, value, get_args(kind))
            least = 0 if name == "layer" else 1
            if kind is int and (not isinstance(value, int) or value < least):
                raise InputError(f"{name} = {value!r} is impossible. Give a whole number, {least} or more.")


@dataclass(frozen=True)
class Losses:
    supervised: Tensor  # Eq. 2
    invariance: Tensor  # Eq. 3
    adjusted: Tensor  # the head's cross-entropy
    c_variance: Tensor  # across the batch; near 0 when C has collapsed

    @property
    def total(self) -> Tensor:
        return self.supervised + self.invariance + self.adjusted


class CftModel(nn.Module):
    """The tuned encoder and its heads. The frozen encoder is no part of it: training is given r0."""

    bank: Tensor  # Φ of K training rows

    def __init__(self, encoder: Encoder, design: Design | None = None, seed: int = 0) -> None:
        super().__init__()
        self.encoder, self.design = encoder, design or Design()
        phi_width = encoder.layer_width(self.design.layer)
        with seeded(seed):
            self.classifier = Logits(encoder.width, 2)
            self.invariant = invariant_network(encoder.width)
            self.local = LocalFeatures(phi_width, self.design.patches, self.design.local)
            self.head = Head(encoder.width // 4, phi_width, self.design.head)
        self.register_buffer("bank", torch.zeros(self.design.samples, phi_width))
        self.to(encoder.runtime.device).eval()

    def phi(self, tokens: Tokens) -> Tensor:
        return self.local(self.encoder.layer_states(tokens, self.design.positions, self.design.layer))

    def _unadjusted(self, c: Tensor, tokens: Tokens, order: Tensor | None = None) -> Tensor:
        """The head on what this variant may see, with Φ taken from the rows that ``order`` names."""
        if self.design.variant == "CFT-C":
            return self.head(c, c.new_zeros(self.bank.shape[1]))
        phi = self.phi(tokens)
        c = torch.zeros_like(c) if self.design.variant == "CFT-Phi" else c
        return self.head(c, phi if order is None else phi[order])

    def losses(
        self, x: Tokens, y: Tensor, r0: Tensor, order: Tensor, others: tuple[Tokens, Tokens] | None = None
    ) -> Losses:
        """One step's losses. ``order`` is the shuffle that makes Φ′.

        ``others`` are Algorithm 1's x̃ and x̄, rows with the same labels as ``x``, and ``r0`` belongs to x̄. Without
        them x serves as all three: the expected loss is the same, and the encoder runs once.
        """
        with self.encoder.runtime.autocast():
            r1 = self.encoder(x)
            r1_tilde, r1_bar = (r1, r1) if others is None else map(self.encoder, others)
            c = self.invariant(r1)
            c0, c1 = self.invariant(r0), c if others is None else self.invariant(r1_bar)
            plain = margin(self.classifier(r1_tilde))
            adjusted = self._unadjusted(c, x, order if self.design.variant == "CFT" else None)
        invariance = softmax_entropy_loss if self.design.invariance == "authors" else contrastive_loss
        return Losses(
            supervised=F.binary_cross_entropy_with_logits(plain, y),
            invariance=invariance(c0.float(), c1.float()),
            adjusted=F.binary_cross_entropy_with_logits(adjusted, y),
            c_variance=c.detach().float().var(dim=0, correction=0).mean(),
        )

    def fill_bank(self, tokens: Tokens) -> None:
        """Store Φ of these K training rows, to stand for p(Φ′)."""
        self.eval()
        self.bank.copy_(map_rows(self.phi, tokens, self.encoder.runtime, "filling the bank"))

    def score(self, tokens: Tokens, adjust: bool | None = None) -> NDArray[np.float32]:
        """Margins, each from its own text and the bank alone.

        ``adjust`` averages the head over the bank; by default only ``CFT`` does. On ``CFT-N`` it gives CFT-adjusted.
        """
        adjust = self.design.variant == "CFT" if adjust is None else adjust
        if adjust and self.design.variant not in ("CFT", "CFT-N"):
            raise InputError(f"{self.design.variant}'s head does not see both C and Φ. Adjust CFT or CFT-N instead.")

        def margins(batch: Tokens) -> Tensor:
            c = self.invariant(self.encoder(batch))
            return average_probability(self.head(c[:, None], self.bank)) if adjust else self._unadjusted(c, batch)

        self.eval()
        return map_rows(margins, tokens, self.encoder.runtime, "scoring").numpy()

    @torch.no_grad()
    def score_by_shuffling(self, tokens: Tokens, batch_size: int = 128, seed: int = 0) -> NDArray[np.float32]:
        """Algorithm 2 as written: Φ′ comes from K shuffles of the test batch, so a score depends on its batch mates."""
        self.eval()
        runtime, rng = self.encoder.runtime, np.random.default_rng(seed)
        c = runtime.put(map_rows(lambda batch: self.invariant(self.encoder(batch)), tokens, runtime, "scoring"))
        phi = runtime.put(map_rows(self.phi, tokens, runtime, "local features"))
        found = []
        for batch_c, batch_phi in zip(c.split(batch_size), phi.split(batch_size), strict=True):
            shuffles = np.stack([rng.permutation(len(batch_c)) for _ in range(self.design.samples)], axis=1)
            found.append(average_probability(self.head(batch_c[:, None], batch_phi[runtime.put(shuffles)])))
        return torch.cat(found).cpu().numpy()
