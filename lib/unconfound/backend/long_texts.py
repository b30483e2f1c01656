"""Very long texts, shortened before they are tokenised, so that the cost follows the tokens kept and not the text.

A tokenizer reads a word at a time, so a cut at the end of a word changes only the tokens beside it. Each end is
therefore cut at a word's end, and ``SPARE`` tokens past the last that anyone reads. A text without such a place,
say one huge word, stays whole: there a token can depend on letters any distance away.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

SPARE = 256
BATCH = 128  # texts tokenised at once: a tokenizer's output takes far more room than the ids we keep
_CHARACTERS_PER_TOKEN = 6  # a first guess
_SPACE = re.compile(r"(?<=\S)\s")
_WORD_END = re.compile(r"(?<=\S)[ \t\r\n]|(?<=[^\W_])[!-/:-@，。、；：！？]")


def tokenise(tokenizer: Any, texts: str | list[str], offsets: bool = False) -> Any:
    """The tokens of the texts alone. No marker is added, and one that a text spells out stays text."""
    return tokenizer(
        texts, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=offsets, verbose=False
    )


def text_tokens(tokenizer: Any, text: str) -> list[int]:
    return tokenise(tokenizer, text)["input_ids"]


def shared_start(first: Sequence[int], second: Sequence[int]) -> int:
    """How many ids the two begin with alike."""
    unlike = (place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(unlike, min(len(first), len(second)))


def _end(tokenizer: Any, text: str, tokens: int, last: bool) -> str | None:
    """The start or the end of ``text``, with more than ``tokens`` in it. None if that would save little."""
    size = _CHARACTERS_PER_TOKEN * (tokens + SPARE)
    while 8 * size < len(text):
        place = len(text) - 2 * size if last else size
        if cut := _WORD_END.search(text, place, place + size):
            part = text[cut.start() :] if last else text[: cut.start()]
            if len(text_tokens(tokenizer, part)) > tokens + SPARE:
                return part
        size *= 2
    return None


def shorten(tokenizer: Any, text: str, tokens: int) -> str:
    """``text`` without its middle. Its first and last ``tokens`` ids are the same, and so is whether it has more.

    Both ends stay whichever is read, since either can merge with a template's words.
    """
    start = _end(tokenizer, text, tokens, last=False)
    end = start and _end(tokenizer, text, tokens, last=True)
    return start + end if start and end else text


def shorten_to_start(tokenizer: Any, text: str, tokens: int) -> str:
    """As ``shorten``, for a reader of the first ``tokens`` ids who puts no words after the text."""
    return _end(tokenizer, text, tokens, last=False) or text


def split_to_fit(tokenizer: Any, text: str, tokens: int) -> list[tuple[str, int]]:
    """``text`` in parts of about one length and at most so many ``tokens``, each with its count of them.

    It is cut at spaces. Only a part that is too long and has none is cut at punctuation, or failing that anywhere.
    """
    size = len(text_tokens(tokenizer, text))
    if size <= tokens or len(text) == 1:
        return [(text, size)]
    ends = ([end.start() for end in pattern.finditer(text)] for pattern in (_SPACE, _WORD_END))
    places, parts = next(filter(None, ends), range(1, len(text))), math.ceil(size / tokens)
    cuts = {places[min(bisect_left(places, k * len(text) / parts), len(places) - 1)] for k in range(1, parts)}
    spans = pairwise([0, *sorted(cuts), len(text)])
    return [part for start, end in spans for part in split_to_fit(tokenizer, text[start:end], tokens)]


def batches(texts: Sequence[str]) -> Iterator[list[str]]:
    listed = list(texts)
    return (listed[at : at + BATCH] for at in range(0, len(listed), BATCH))
