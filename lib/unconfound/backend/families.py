"""What differs between families of models, read through the interface that transformers gives them all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from unconfound.errors import ModelError, UnconfoundError, first_line

RESIZE = "Call the model's resize_token_embeddings(len(tokenizer)) and save it, or give the tokenizer it came with."


@contextmanager
def on_trial(model: Any, job: str, example: str) -> Iterator[None]:
    """Turn whatever the model's own code raises in the block into a refusal."""
    try:
        yield
    except UnconfoundError:
        raise
    except Exception as error:
        raise ModelError(
            f"This {model.config.model_type} model fails as {job} ({type(error).__name__}: {first_line(error)}). "
            f"Give one such as {example}."
        ) from error


def with_named_outputs(model: Any) -> Any:
    """``model``, set to return its outputs by name even if its config, or a part's, asks for tuples."""
    for part in model.modules():
        if getattr(getattr(part, "config", None), "return_dict", True) is False:
            part.config.return_dict = True
    return model


def differ(first: Tensor, second: Tensor, tolerance: float) -> bool:
    """Whether the two are further apart than ``tolerance`` times their size."""
    return bool((first - second).norm() > tolerance * first.norm())


def position_limit(model: Any) -> int | None:
    """The longest sequence allowed. Some rotary schemes change with the batch's longest row past a threshold."""
    config = model.config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        return rope.get("original_max_position_embeddings") or config.original_max_position_embeddings
    names = ("max_position_embeddings", "max_seq_len", "max_target_positions")
    limit = next(filter(None, (getattr(config, name, None) for name in names)), 0)
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    reserved = getattr(table, "padding_idx", None)  # RoBERTa counts positions from after its padding id
    return limit - (0 if reserved is None else reserved + 1) if limit > 0 else None


def vocabulary_size(model: Any) -> int:
    return model.get_input_embeddings().weight.shape[0]


def require_embedded_id(token_id: int, size: int) -> None:
    if token_id >= size:
        raise ModelError(f"The tokenizer gives the id {token_id}, but the model embeds only {size} tokens. {RESIZE}")


def require_embedded_vocabulary(model: Any, tokenizer: Any, markers: Iterable[int] = ()) -> None:
    """Refuse a tokenizer that can give an id without an embedding. Of its special tokens, only ``markers`` are used."""
    size = vocabulary_size(model)
    special = {place for place, token in tokenizer.added_tokens_decoder.items() if token.special}
    unused = {*special, *tokenizer.all_special_ids} - {*markers, tokenizer.unk_token_id}
    beyond = [(place, token) for token, place in tokenizer.get_vocab().items() if place >= size and place not in unused]
    if beyond:
        place, token = min(beyond)
        raise ModelError(
            f"The tokenizer's {token!r} has the id {place}, but the model embeds only {size} tokens. {RESIZE}"
        )
