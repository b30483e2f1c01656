"""Rows to time. Only their lengths matter, so the ids are random and no tokenizer or network is needed."""

import numpy as np
from scipy.stats import lognorm

from unconfound.data.corpora import load_corpus
from unconfound.hypa.tokens import TokenRows

BATCH = 8  # HyPA's Table 4
TOKENS_PER_WORD = 1.3


def short_lengths(count: int) -> list[int]:
    """Mean 27 tokens, skewed as sentences are: evenly spaced quantiles of a log-normal with σ = 0.5."""
    lengths = lognorm(0.5).ppf((np.arange(count) + 0.5) / count)
    return np.round(27 * lengths / lengths.mean()).astype(int).tolist()


def review_lengths(count: int, limit: int = 256) -> list[int]:
    """Evenly spaced quantiles of the movie reviews' lengths, the two sites weighted equally as α sampling does."""
    table = load_corpus("movie_reviews").groupby("confounder").sample(2000, random_state=0)
    tokens = TOKENS_PER_WORD * (table["text"].str.count(" ").to_numpy() + 1)
    return np.quantile(tokens, (np.arange(count) + 0.5) / count).round().clip(1, limit).astype(int).tolist()


def random_rows(lengths: list[int], vocabulary: int) -> list[list[int]]:
    """Rows of these lengths, in a fixed random order."""
    rng = np.random.default_rng(0)
    order: list[int] = rng.permutation(lengths).tolist()
    return [rng.integers(5, vocabulary, size=length).tolist() for length in order]


def in_batches(rows: TokenRows, size: int) -> list[TokenRows]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
