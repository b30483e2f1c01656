"""How much of a text a tokenizer has no tokens for."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from unconfound.backend.long_texts import batches, tokenise

WINDOWS, WINDOW = 10, 200  # a longer text is judged on so many stretches of so many characters, from start to end


def _sample(text: str) -> str:
    if len(text) <= WINDOWS * WINDOW:
        return text
    return " ".join(text[at : at + WINDOW] for at in np.linspace(0, len(text) - WINDOW, WINDOWS, dtype=int))


def unknown_shares(tokenizer: Any, texts: Sequence[str]) -> Iterator[float]:
    """For each text, the share of its characters, spaces aside, that fall in unknown tokens.

    A tokenizer that is written in Python does not say where its tokens lie, so there the share is of the tokens.
    """
    offsets, unknown = getattr(tokenizer, "is_fast", False), tokenizer.unk_token_id
    for batch in batches(texts):
        samples = list(map(_sample, batch))
        found = tokenise(tokenizer, samples, offsets)
        for place, (text, ids) in enumerate(zip(samples, found["input_ids"], strict=True)):
            if offsets and unknown in ids:
                spans = (
                    span for span, each in zip(found["offset_mapping"][place], ids, strict=True) if each == unknown
                )
                lost = {at for span in spans for at in range(*span) if not text[at].isspace()}
                yield len(lost) / max(1, sum(map(len, text.split())))
            else:
                yield ids.count(unknown) / max(1, len(ids))
