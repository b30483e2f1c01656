"""Texts as one padded matrix of token ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unconfound.backend.long_texts import batches, shared_start, shorten_to_start
from unconfound.errors import InputError


@dataclass(frozen=True)
class Tokens:
    """``ids`` is [rows, max_length], padded on the right. The length is fixed so that Φ never depends on the batch."""

    ids: NDArray[np.int64]
    lengths: NDArray[np.int64]
    truncated: int = 0

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: NDArray[np.int64]) -> "Tokens":
        return Tokens(self.ids[rows], self.lengths[rows])


def _closing_markers(tokenizer: Any) -> int:
    """How many of its markers the tokenizer puts after a text."""
    markers, marked = tokenizer(["", "a"])["input_ids"]
    return shared_start(markers[::-1], marked[::-1])


def encode(tokenizer: Any, texts: Sequence[str], max_length: int) -> Tokens:
    """The first ``max_length`` tokens of each text, the tokenizer's own markers included.

    The cut is made here, since only some tokenizers say that they cut, and some are set to cut the start.
    """
    markers = tokenizer.num_special_tokens_to_add()
    if not isinstance(max_length, int | np.integer) or max_length <= markers:
        raise InputError(f"max_length = {max_length!r} leaves no room for text. Give a whole number above {markers}.")
    if tokenizer.pad_token_id is None:
        raise InputError("This tokenizer has no padding token. CFT needs a BERT-like encoder.")
    if not len(texts):
        raise InputError("There are no texts. Give at least one.")
    ids = np.full((len(texts), max_length), tokenizer.pad_token_id, dtype=np.int64)
    closing, lengths, truncated = _closing_markers(tokenizer), np.zeros(len(texts), dtype=np.int64), 0
    shortened = ([shorten_to_start(tokenizer, text, max_length) for text in batch] for batch in batches(texts))
    found = (tokenizer(batch, split_special_tokens=True, verbose=False)["input_ids"] for batch in shortened)
    for place, row in enumerate(chain.from_iterable(found)):
        if len(row) > max_length:
            row = row[: max_length - closing] + row[len(row) - closing :]
            truncated += 1
        ids[place, : len(row)], lengths[place] = row, len(row)
    return Tokens(ids, lengths, truncated)
