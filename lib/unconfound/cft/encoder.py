"""A BERT-like encoder that gives a sentence vector r, and the embeddings that Φ is made from."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from unconfound.cft.dropout import attend, dropout
from unconfound.cft.tokens import Tokens
from unconfound.errors import InputError, ModelError, unknown
from unconfound.pretrained import load_model
from unconfound.products import linear
from unconfound.progress import progress
from unconfound.runtime import Runtime, choose_runtime

Sentence = Literal["pooler", "cls"]


class Encoder(nn.Module):
    """The general path, through the model's own ``forward``. A model without a pooler gives its first state."""

    def __init__(self, model: Any, runtime: Runtime, sentence: Sentence = "pooler") -> None:
        super().__init__()
        if sentence not in ("pooler", "cls"):
            raise unknown("sentence vector", sentence, ["pooler", "cls"])
        if not hasattr(model, "embeddings") or getattr(model.config, "is_decoder", False):
            raise ModelError(
                f"This {model.config.model_type} model is not a BERT-like encoder. "
                "Give one such as google-bert/bert-base-uncased."
            )
        self.model, self.runtime = model.to(runtime.device), runtime
        self.pooled = sentence == "pooler" and getattr(model, "pooler", None) is not None
        self.width: int = model.config.hidden_size
        self.embedding_width: int = model.get_input_embeddings().weight.shape[1]
        table = getattr(model.embeddings, "position_embeddings", None)
        reserved = getattr(table, "padding_idx", None)  # RoBERTa counts positions from after its padding id
        self.max_positions: int = model.config.max_position_embeddings - (0 if reserved is None else reserved + 1)

    def _ids(self, tokens: Tokens, positions: int) -> Tensor:
        if tokens.ids.shape[1] > self.max_positions:
            raise InputError(
                f"max_length = {tokens.ids.shape[1]} passes this model's limit of {self.max_positions}. Lower it."
            )
        return self.runtime.put(tokens.ids[:, :positions].copy())

    def forward(self, tokens: Tokens) -> Tensor:
        """r, [rows, width]."""
        longest = int(tokens.lengths.max())
        mask = self.runtime.put((np.arange(longest) < tokens.lengths[:, None]).astype(np.int64))
        output = self.model(input_ids=self._ids(tokens, longest), attention_mask=mask)
        return output.pooler_output if self.pooled else output.last_hidden_state[:, 0]

    @torch.no_grad()
    def embeddings(self, tokens: Tokens, positions: int) -> Tensor:
        """The embedding layer's output at the first ``positions``, padding included. No gradient flows back."""
        return self.model.embeddings(input_ids=self._ids(tokens, positions))

    @torch.no_grad()
    def layer_states(self, tokens: Tokens, positions: int, layer: int) -> Tensor:
        """As ``embeddings``, which is layer 0, from the output of any layer."""
        if layer == 0:
            return self.embeddings(tokens, positions)
        length = tokens.ids.shape[1]
        mask = self.runtime.put((np.arange(length) < tokens.lengths[:, None]).astype(np.int64))
        output = self.model(input_ids=self._ids(tokens, length), attention_mask=mask, output_hidden_states=True)
        return output.hidden_states[layer][:, :positions]

    def layer_width(self, layer: int) -> int:
        if layer > (layers := self.model.config.num_hidden_layers):
            raise InputError(f"This encoder has no layer {layer}. Give 0, for the embeddings, to {layers}.")
        return self.width if layer else self.embedding_width


def _through(layer: nn.Module, x: Tensor) -> Tensor:
    """``layer(x)``. A layer that a caller has wrapped or hooked runs its own code."""
    plain = type(layer) is nn.Linear and not (layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks)
    return linear(x, layer.weight, layer.bias) if plain and isinstance(layer, nn.Linear) else layer(x)


class PackedEncoder(Encoder):
    """The fast path for BERT's own layers: only attention sees padding, and the last layer only the first token."""

    MODEL_TYPES = ("bert", "roberta", "xlm-roberta")

    def forward(self, tokens: Tokens) -> Tensor:
        lengths, longest, put = tokens.lengths, int(tokens.lengths.max()), self.runtime.put
        real, starts = np.arange(longest) < lengths[:, None], np.cumsum(lengths) - lengths
        mask, keep, first = put(real[:, None, None]), put(np.flatnonzero(real)), put(starts)
        spread = put((starts[:, None] + np.arange(longest) * real).ravel())
        heads, layers = self.model.config.num_attention_heads, self.model.encoder.layer

        def by_head(x: Tensor) -> Tensor:
            return x.view(len(tokens), -1, heads, self.width // heads).transpose(1, 2)

        def add_and_norm(block: Any, x: Tensor, residual: Tensor) -> Tensor:
            return block.LayerNorm(dropout(_through(block.dense, x), block.dropout.p * self.training) + residual)

        hidden = self.model.embeddings(input_ids=self._ids(tokens, longest)).flatten(0, 1).index_select(0, keep)
        for layer in layers:
            own, last = layer.attention.self, layer is layers[-1]
            k, v = (by_head(_through(part, hidden).index_select(0, spread)) for part in (own.key, own.value))
            hidden = hidden.index_select(0, first) if last else hidden
            q = _through(own.query, hidden)
            q = by_head(q if last else q.index_select(0, spread))
            attended = attend(q, k, v, mask, own.dropout.p * self.training).transpose(1, 2).reshape(-1, self.width)
            hidden = add_and_norm(layer.attention.output, attended if last else attended.index_select(0, keep), hidden)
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
    return wrap_encoder(load_model(name, causal=False), runtime or choose_runtime(), sentence)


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
