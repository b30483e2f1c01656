"""A BERT-like encoder that gives a sentence vector r, and the embeddings that Φ is made from."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from unconfound.backend.families import (
    differ,
    on_trial,
    position_limit,
    require_embedded_id,
    vocabulary_size,
    with_named_outputs,
)
from unconfound.backend.pretrained import load_model
from unconfound.backend.products import linear
from unconfound.backend.progress import progress
from unconfound.backend.runtime import Runtime, choose_runtime, seeded
from unconfound.cft.dropout import attend, dropout
from unconfound.cft.tokens import Tokens
from unconfound.errors import InputError, ModelError, unknown

Sentence = Literal["pooler", "cls"]
EXAMPLE = "google-bert/bert-base-uncased"
_on_trial = partial(on_trial, job="a BERT-like encoder of texts", example=EXAMPLE)


def _not_an_encoder(model: Any, reason: str) -> ModelError:
    return ModelError(
        f"This {model.config.model_type} model is not a BERT-like encoder: {reason}. Give one such as {EXAMPLE}."
    )


class Encoder(nn.Module):
    """The general path, through the model's own ``forward``. A model without a pooler gives its first state."""

    def __init__(self, model: Any, runtime: Runtime, sentence: Sentence = "pooler") -> None:
        super().__init__()
        if sentence not in ("pooler", "cls"):
            raise unknown("sentence vector", sentence, ["pooler", "cls"])
        if getattr(model.config, "is_decoder", False) or getattr(model.config, "is_encoder_decoder", False):
            raise _not_an_encoder(model, "it has a decoder")
        self.model, self.runtime = with_named_outputs(model).to(runtime.device), runtime
        self.pooled = sentence == "pooler" and getattr(model, "pooler", None) is not None
        self.sees_padding = False  # despite the mask, as a convolution or a Fourier transform does
        self.has_embedding_layer = True  # one that runs alone; XLM's is part of the model's own ``forward``
        with _on_trial(model):
            self.max_positions, self.vocabulary_size = position_limit(model), vocabulary_size(model)
            self.width, self.embedding_width = self._measure()

    def _sample(self, lengths: list[int], positions: int) -> Tokens:
        """Rows of ordinary tokens, to try the model on."""
        ids = (self.vocabulary_size // 2 + np.arange(len(lengths) * positions)) % self.vocabulary_size
        real = np.arange(positions) < np.array(lengths)[:, None]
        padding = getattr(self.model.config, "pad_token_id", None) or 0
        return Tokens(np.where(real, ids.reshape(real.shape), padding), np.array(lengths))

    @torch.no_grad()
    def _measure(self) -> tuple[int, int]:
        """The widths of r and of the embeddings. Configs name these in many ways, so other models than BERT are run."""
        if self.model.config.model_type in PackedEncoder.MODEL_TYPES:
            return self.model.config.hidden_size, self.model.config.hidden_size
        was_training, sample = self.model.training, self._sample([9], 12)
        self.model.eval()
        self.has_embedding_layer = False
        with suppress(AttributeError, TypeError):
            self.has_embedding_layer = self.model.embeddings(input_ids=self._ids(sample, 12)).dim() == 3
        bare, padded = (self._run(sample, positions).last_hidden_state[:, :9] for positions in (9, 12))
        self.sees_padding = differ(bare, padded, 1e-4)
        widths = self(sample).shape[1], self.layer_states(sample, 12, 0).shape[2]
        self.model.train(was_training)
        return widths

    @torch.no_grad()
    def require_bidirectional(self) -> None:
        """Refuse a model whose first token cannot see the others: r would be the same for every text."""
        sample = self._sample([12, 12], 12)
        sample.ids[1, 0] = sample.ids[0, 0]
        with _on_trial(self.model):
            one, other = self._run(sample, 12).last_hidden_state[:, 0]
        if not differ(one, other, 1e-6):
            raise _not_an_encoder(self.model, "its first token does not see the later ones")

    def rehearse(self, max_length: int) -> None:
        """Go forwards and back through the shortest and the longest text, so that what would fail later fails now."""
        with _on_trial(self.model), seeded(0), torch.enable_grad():
            for length in (min(2, max_length), max_length):
                with self.runtime.autocast():
                    r = self(self._sample([length], max_length))
                torch.autograd.grad(r.sum(), [p for p in self.parameters() if p.requires_grad], allow_unused=True)

    def _ids(self, tokens: Tokens, positions: int) -> Tensor:
        if self.max_positions and tokens.ids.shape[1] > self.max_positions:
            raise InputError(
                f"max_length = {tokens.ids.shape[1]} passes this model's limit of {self.max_positions}. Lower it."
            )
        require_embedded_id(int(tokens.ids.max()), self.vocabulary_size)
        return self.runtime.put(tokens.ids[:, :positions].copy())

    def _run(self, tokens: Tokens, positions: int, **options: Any) -> Any:
        mask = self.runtime.put((np.arange(positions) < tokens.lengths[:, None]).astype(np.int64))
        return self.model(input_ids=self._ids(tokens, positions), attention_mask=mask, **options)

    def forward(self, tokens: Tokens) -> Tensor:
        """r, [rows, width]. A model that sees padding is given all of it, so that r never depends on the batch."""
        output = self._run(tokens, tokens.ids.shape[1] if self.sees_padding else int(tokens.lengths.max()))
        return output.pooler_output if self.pooled else output.last_hidden_state[:, 0]

    def together(self, *batches: Tokens) -> Sequence[Tensor]:
        """r of each batch, from one pass over them all."""
        ids, lengths = (np.concatenate([getattr(each, name) for each in batches]) for name in ("ids", "lengths"))
        return self(Tokens(ids, lengths)).split([len(each) for each in batches])

    def each(self, *batches: Tokens) -> Sequence[Tensor]:
        """r of each batch. A GPU takes them together, since starting its kernels costs more than running them."""
        return self.together(*batches) if self.runtime.device.type == "cuda" else [self(each) for each in batches]

    @torch.no_grad()
    def layer_states(self, tokens: Tokens, positions: int, layer: int) -> Tensor:
        """A layer's output at the first ``positions``, padding included. Layer 0 is the embeddings."""
        if layer == 0 and self.has_embedding_layer:
            return self.model.embeddings(input_ids=self._ids(tokens, positions))
        return self._run(tokens, tokens.ids.shape[1], output_hidden_states=True).hidden_states[layer][:, :positions]

    def layer_width(self, layer: int) -> int:
        if layer and layer > (layers := self.model.config.num_hidden_layers):
            raise InputError(f"This encoder has no layer {layer}. Give 0, for the embeddings, to {layers}.")
        return self.width if layer else self.embedding_width


def _through(layer: nn.Module, x: Tensor) -> Tensor:
    """``layer(x)``. A layer that a caller has wrapped or hooked runs its own code."""
    plain = type(layer) is nn.Linear and not (layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks)
    return linear(x, layer.weight, layer.bias) if plain and isinstance(layer, nn.Linear) else layer(x)


class PackedEncoder(Encoder):
    """The fast path for BERT's own layers: only attention sees padding, and the last layer only the first token."""

    MODEL_TYPES = ("bert", "roberta", "xlm-roberta")

    def pays_to_pack(self, real_share: float) -> bool:
        """On a GPU, moving tokens in and out of the pack costs more than computing on a little padding."""
        return self.runtime.device.type != "cuda" or real_share < 0.7

    def forward(self, tokens: Tokens) -> Tensor:
        lengths, longest, put = tokens.lengths, int(tokens.lengths.max()), self.runtime.put
        real = np.arange(longest) < lengths[:, None]
        packed = self.pays_to_pack(real.mean())
        starts = np.cumsum(lengths) - lengths if packed else longest * np.arange(len(tokens))
        mask, keep, first = put(real[:, None, None]), put(np.flatnonzero(real)), put(starts)
        spread = put((starts[:, None] + np.arange(longest) * real).ravel())
        heads, layers = self.model.config.num_attention_heads, self.model.encoder.layer

        def pack(x: Tensor) -> Tensor:
            return x.index_select(0, keep) if packed else x

        def pad(x: Tensor) -> Tensor:
            return x.index_select(0, spread) if packed else x

        def by_head(x: Tensor) -> Tensor:
            return x.view(len(tokens), -1, heads, self.width // heads).transpose(1, 2)

        def add_and_norm(block: Any, x: Tensor, residual: Tensor) -> Tensor:
            return block.LayerNorm(dropout(_through(block.dense, x), block.dropout.p * self.training) + residual)

        hidden = pack(self.model.embeddings(input_ids=self._ids(tokens, longest)).flatten(0, 1))
        for layer in layers:
            own, last = layer.attention.self, layer is layers[-1]
            k, v = (by_head(pad(_through(part, hidden))) for part in (own.key, own.value))
            hidden = hidden.index_select(0, first) if last else hidden
            q = _through(own.query, hidden)
            q = by_head(q if last else pad(q))
            attended = attend(q, k, v, mask, own.dropout.p * self.training).transpose(1, 2).reshape(-1, self.width)
            hidden = add_and_norm(layer.attention.output, attended if last else pack(attended), hidden)
            widened = layer.intermediate.intermediate_act_fn(_through(layer.intermediate.dense, hidden))
            hidden = add_and_norm(layer.output, widened, hidden)
        return self.model.pooler(hidden[:, None]) if self.pooled else hidden


def wrap_encoder(model: Any, runtime: Runtime, sentence: Sentence = "pooler") -> Encoder:
    """The fast path where it is exact, the general one otherwise."""
    absolute = getattr(model.config, "position_embedding_type", "absolute") == "absolute"
    fast = model.config.model_type in PackedEncoder.MODEL_TYPES and absolute
    return (PackedEncoder if fast else Encoder)(model, runtime, sentence).eval()


def load_encoder(name: str | Path, runtime: Runtime | None = None, sentence: Sentence = "pooler") -> Encoder:
    """``name`` is a Hub name or a folder."""
    encoder = wrap_encoder(load_model(name, causal=False), runtime or choose_runtime(), sentence)
    if not isinstance(encoder, PackedEncoder):
        encoder.require_bidirectional()
    return encoder


@torch.no_grad()
def map_rows(function: Callable[[Tokens], Tensor], tokens: Tokens, runtime: Runtime, description: str) -> Tensor:
    """``function`` of every row, in their order, in float32 on the CPU. Rows of like length go together."""
    size = max(1, (2048 if runtime.device.type == "cpu" else 16384) // tokens.ids.shape[1])
    order = np.argsort(tokens.lengths, kind="stable")
    with runtime.autocast():
        chunks = progress(np.split(order, range(size, len(order), size)), description, unit="batch")
        found = torch.cat([function(tokens[rows]).float() for rows in chunks])
    return found.cpu()[np.argsort(order)]


def sentence_vectors(encoder: Encoder, tokens: Tokens) -> Tensor:
    """r for every row, with dropout off. Taken before fine-tuning, this is r0."""
    return map_rows(encoder.eval(), tokens, encoder.runtime, "encoding")
