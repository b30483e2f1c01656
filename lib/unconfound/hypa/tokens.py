"""From texts and label words to token ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from unconfound.backend.long_texts import batches, shared_start, shorten, text_tokens, tokenise
from unconfound.errors import InputError, unknown

TokenRows = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Encoded:
    rows: list[list[int]]
    truncated: int


def label_token_ids(tokenizer: Any, label_words: Sequence[str]) -> tuple[int, int]:
    """The tokens that stand for 0 and for 1."""
    if isinstance(label_words, str) or len(label_words) != 2 or not all(isinstance(w, str) for w in label_words):
        raise InputError(f"label_words = {label_words!r} is not a pair of words. Give two, such as (' no', ' yes').")
    ids = []
    for word in label_words:
        tokens = tokenizer.encode(word, add_special_tokens=False)
        if len(tokens) != 1:
            pieces = [tokenizer.decode([token]) for token in tokens]
            cure = "Choose a more common word, with its leading space, such as ' no' or ' yes'."
            if len(tokenizer.encode(word.strip(), add_special_tokens=False)) == 1:
                cure = f"This tokenizer reads {word.strip()!r}, without the space, as one: give that, or another word."
            raise InputError(
                f"The label word {word!r} is {len(tokens)} tokens {pieces}, and the margin is read from one. {cure}"
            )
        ids += tokens
    if ids[0] == ids[1]:
        raise InputError(f"The label words {tuple(label_words)!r} are the same token. Choose two different words.")
    return ids[0], ids[1]


def _between(tokenizer: Any, whole: str, ids: list[int], start: int, end: int) -> range:
    """The places in ``ids`` of ``whole[start:end]``, for a tokenizer that gives no offsets.

    They are the tokens that stay as they are without the words before, and also without the words after.
    """
    first = len(ids) - shared_start(ids[::-1], text_tokens(tokenizer, whole[start:])[::-1]) if start else 0
    return range(first, shared_start(ids, text_tokens(tokenizer, whole[:end])))


def encode(
    tokenizer: Any, texts: Sequence[str], template: str, max_length: int, keep: Literal["first", "last"] = "first"
) -> Encoded:
    """Fill ``template``, tokenise, and cut the text (never the template's words) to fit ``max_length`` tokens."""
    if template.count("{text}") != 1:
        raise InputError(f"The template {template!r} must hold {{text}} exactly once, as in '{{text}} Answer:'.")
    if keep not in ("first", "last"):
        raise unknown("part to keep", keep, ["first", "last"])
    before, after = template.split("{text}")
    offsets = getattr(tokenizer, "is_fast", False)
    rows: list[list[int]] = []
    truncated = 0
    for batch in batches(texts):
        filled = [before + shorten(tokenizer, text, max_length) + after for text in batch]
        found = tokenise(tokenizer, filled, offsets)
        for place, (whole, ids) in enumerate(zip(filled, found["input_ids"], strict=True)):
            if not ids:
                raise InputError(f"Text {len(rows)} is empty and the template adds no word. Drop it, or add a cloze.")
            if (excess := len(ids) - max_length) > 0:
                start, end = len(before.rstrip()), len(whole) - len(after)
                if offsets:
                    spans = found["offset_mapping"][place]
                    own = [i for i, (left, right) in enumerate(spans) if left >= start and right <= end]
                else:
                    own = list(_between(tokenizer, whole, ids, start, end))
                if excess >= len(own):
                    raise InputError(
                        f"max_length = {max_length} leaves no room for text: the template takes "
                        f"{len(ids) - len(own)} tokens. Raise max_length or shorten the template."
                    )
                cut = own[0] if keep == "last" else own[-excess]
                ids = ids[:cut] + ids[cut + excess :]
                truncated += 1
            rows.append(ids)
    return Encoded(rows, truncated)
