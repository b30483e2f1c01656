"""The right backbone for a model."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from unconfound.backend.families import on_trial, require_embedded_vocabulary
from unconfound.backend.pretrained import load_model, load_tokenizer
from unconfound.backend.runtime import Runtime, choose_runtime
from unconfound.hypa.backbone import Backbone
from unconfound.hypa.layers import has_stack
from unconfound.hypa.packed import PackedBackbone
from unconfound.hypa.tokens import label_token_ids

_on_trial = partial(on_trial, job="a decoder with a soft prompt", example="openai-community/gpt2")


def wrap_model(model: Any, label_ids: tuple[int, int], runtime: Runtime, tokenizer: Any = None) -> Backbone:
    """The fast path where it is exact, the general one otherwise."""
    if has_stack(model.config):
        return PackedBackbone(model, label_ids, runtime, tokenizer)
    with _on_trial(model):
        backbone = Backbone(model, label_ids, runtime, tokenizer)
        backbone.require_causal()
    return backbone


def load_backbone(name: str | Path, label_words: Sequence[str], runtime: Runtime | None = None) -> Backbone:
    """``name`` is a Hub name or a folder; ``label_words`` stand for 0 and for 1."""
    tokenizer = load_tokenizer(name)
    label_ids = label_token_ids(tokenizer, label_words)
    return wrap_model(load_model(name, causal=True), label_ids, runtime or choose_runtime(), tokenizer)


def require_trainable(backbone: Backbone, prompt_length: int, max_length: int) -> None:
    """Refuse now what would fail in training, or on some later text."""
    backbone.require_room(prompt_length, max_length)
    with _on_trial(backbone.model):
        require_embedded_vocabulary(backbone.model, backbone.tokenizer)
        if not isinstance(backbone, PackedBackbone):
            backbone.require_promptable()
