"""How large a model is and how long a corpus's texts are, with no download and no weights read."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from unconfound.data.corpora.files import reading
from unconfound.data.corpora.movies import movie_reviews
from unconfound.data.corpora.prepared import find_prepared
from unconfound.data.corpora.registry import EMBEDDED
from unconfound.errors import InputError

TOKENS_PER_WORD = 1.3
_SAMPLE = 4000  # rows
# Of the built-in profiles' models, so that they can be sized before they are downloaded.
KNOWN_WEIGHTS = {
    "openai-community/gpt2": 85e6,
    "distilbert/distilgpt2": 42.5e6,
    "HuggingFaceTB/SmolLM2-135M": 106e6,
    "Qwen/Qwen3-0.6B": 440e6,
    "Qwen/Qwen3-1.7B": 1410e6,
    "google-bert/bert-base-uncased": 85e6,
    "sentence-transformers/all-MiniLM-L6-v2": 10.6e6,
    **dict.fromkeys(("tiny-gpt2", "tiny-qwen3", "tiny-bert"), 0.02e6),
}


def weights_in_config(path: Path) -> float | None:
    """The weights in a transformer's blocks, which every token passes through."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError):
        config = json.loads(path.read_text(encoding="utf-8"))
        width = config.get("hidden_size") or config.get("n_embd") or config["dim"]
        layers = config.get("num_hidden_layers") or config.get("n_layer") or config["n_layers"]
        inner = config.get("intermediate_size") or 4 * width
        if not config.get("num_key_value_heads"):
            return float(layers * width * (4 * width + 2 * inner))
        heads = config["num_attention_heads"]  # grouped queries, which come with a gated MLP
        attention = 2 * (heads + config["num_key_value_heads"]) * (config.get("head_dim") or width // heads)
        return float(layers * width * (attention + 3 * inner))
    return None


@cache
def block_weights(model: str) -> float | None:
    """None for a model that is neither known nor on this machine."""
    if Path(model).is_dir():
        return weights_in_config(Path(model, "config.json"))
    if model in KNOWN_WEIGHTS:
        return KNOWN_WEIGHTS[model]
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a Hub name
        if isinstance(found := try_to_load_from_cache(model, "config.json"), str):
            return weights_in_config(Path(found))
    return None


@cache
def _words(corpus: str, path: Path | None) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None:
    """The words and the source of a sample of rows."""
    with suppress(InputError, KeyError, AttributeError):  # the job that reads a damaged table will say what is wrong
        if path:
            with reading(path, ""), pq.ParquetFile(path) as parquet:
                columns = [name for name in ("text", "confounder") if name in parquet.schema_arrow.names]
                batches = parquet.iter_batches(_SAMPLE, columns=columns)
                step = max(1, parquet.metadata.num_rows // _SAMPLE)
                rows = [row for batch in batches for row in batch.take(np.arange(0, len(batch), step)).to_pylist()]
        elif corpus == EMBEDDED:
            rows = movie_reviews().sample(_SAMPLE, random_state=0).to_dict("records")
        else:
            return None
        return np.array([len(row["text"].split()) for row in rows]), np.array(
            [row.get("confounder", 0) for row in rows]
        )
    return None


def mean_tokens(corpus: str, max_length: int, added_words: int, source: int | None = None) -> float:
    """The mean length of a cut text, with both sources weighing the same; ``max_length`` for an absent corpus."""
    if (found := _words(corpus, find_prepared(corpus))) is None:
        return max_length
    words, sources = found
    lengths = np.minimum(max_length, TOKENS_PER_WORD * (words + added_words))
    means = [lengths[sources == each].mean() for each in np.unique(sources) if source in (None, each)]
    return float(np.mean(means)) if means else max_length
