"""Which words a written report may show. People pass it on, so it must not name anyone."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from unconfound.data.corpora.movies import movie_reviews
from unconfound.evaluation.diagnosis import Diagnosis

LEAST_REVIEWS = 5  # of 5,000
MOST_TEXTS = 20_000


@cache
def _english() -> pa.Array:
    """Reviews from IMDB, which keep their capitals."""
    return pa.array(movie_reviews().query("confounder == 0")["text"][::5], pa.large_string())


def _in_lower_case(word: str, texts: pa.Array) -> int:
    """How many of the texts have the word in lower case, or 0 if more have it only with capitals, as a name would."""
    having = texts.filter(pc.match_substring_regex(texts, rf"\b{word}\b", ignore_case=True))
    lower = pc.match_substring_regex(having, rf"\b{word}\b").true_count
    return lower if 2 * lower >= len(having) else 0


def is_everyday(word: str, texts: pa.Array) -> bool:
    """Whether reviewers of films use it as an ordinary English word, and these texts do too."""
    if not (word.isascii() and word.isalpha()):
        return False
    return _in_lower_case(word, _english()) >= LEAST_REVIEWS and _in_lower_case(word, texts) > 0


def shown_words(diagnosis: Diagnosis, texts: Sequence[str], every_word: bool) -> dict[Any, list[str | None]]:
    """Each source's words, with None in place of any that may be a name or an identifier."""
    sample = pa.array(texts[:: 1 + len(texts) // MOST_TEXTS], pa.large_string())
    found: dict[Any, list[str | None]] = {}
    for word, source in zip(diagnosis.words["word"], diagnosis.words["source"], strict=True):
        found.setdefault(source, []).append(word if every_word or is_everyday(word, sample) else None)
    return found
