"""Tiny random models with real tokenizers, for the smoke profile and the tests. They need no network."""

import string
from functools import partial
from pathlib import Path
from typing import Any

from unconfound.learners.store import Arrays
from unconfound.sweeps.cache import cached

_WORDS = (
    "the and a of to is it was in all this that with for as but not film movie story review good bad great terrible "
    "no yes answer positive negative or sentiment best worst funny dull"
)
_SIZE = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
_HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
_ENDS = {"bos_token_id": 0, "eos_token_id": 0}
_MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "tiny-gpt2": ("GPT2LMHeadModel", {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 512, **_ENDS}),
    "tiny-qwen3": ("Qwen3ForCausalLM", {**_SIZE, **_HEADS, "tie_word_embeddings": True}),
    "tiny-bert": ("BertModel", {**_SIZE, "num_attention_heads": 2}),
}


def _build(name: str, folder: Path) -> Arrays:
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    from unconfound.backend.pretrained import quiet_transformers
    from unconfound.backend.runtime import seeded

    if name == "tiny-bert":
        letters = string.ascii_lowercase + string.digits + string.punctuation
        pieces = [*letters, *_WORDS.split(), *(f"##{piece}" for piece in [*letters, "xxxxx", "yyyyy"])]
        tokens = list(dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces]))
        tokenizer: Any = transformers.BertTokenizer
    else:  # each word is built from its leading space outwards, so no merge can take another's letters
        merges = list(dict.fromkeys((f"Ġ{word[:n]}", word[n]) for word in _WORDS.split() for n in range(len(word))))
        tokens = ["<|endoftext|>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
        tokenizer = partial(transformers.GPT2Tokenizer, merges=merges)
    kind, size = getattr(transformers, _MODELS[name][0]), _MODELS[name][1]
    with seeded(0), quiet_transformers():
        tokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
        kind(kind.config_class(vocab_size=len(tokens), initializer_range=0.1, **size)).save_pretrained(folder)
    return {}


def locate_model(name: str) -> str:
    """The folder of ``tiny-gpt2``, ``tiny-qwen3`` or ``tiny-bert``, built on first use; any other name as it is."""
    return str(cached(name, 1, {}, partial(_build, name)).folder) if name in _MODELS else name
