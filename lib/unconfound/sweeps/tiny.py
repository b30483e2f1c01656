"""Tiny random models with real tokenizers, for the smoke profile and the tests. They need no network."""

import string
from pathlib import Path

from unconfound.learners.store import Arrays
from unconfound.sweeps.cache import cached

_VOCABULARY = (
    "the and a of to is it was in all this that with for as but not film movie story review good bad great terrible "
    "no yes answer positive negative or sentiment best worst funny dull"
)
_WORDS = _VOCABULARY.split()


def _save_causal_tokenizer(folder: Path) -> int:
    """Returns the size of its vocabulary."""
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import GPT2Tokenizer

    # Each word is built from its leading space outwards, so no merge can take another's letters.
    merges = list(dict.fromkeys((f"Ġ{word[:n]}", word[n]) for word in _WORDS for n in range(len(word))))
    tokens = ["<|endoftext|>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    GPT2Tokenizer(vocab={token: i for i, token in enumerate(tokens)}, merges=merges).save_pretrained(folder)
    return len(tokens)


def _build_gpt2(folder: Path) -> Arrays:
    from transformers import GPT2Config, GPT2LMHeadModel

    tokens = _save_causal_tokenizer(folder)
    size = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 512, "initializer_range": 0.1}
    GPT2LMHeadModel(GPT2Config(vocab_size=tokens, bos_token_id=0, eos_token_id=0, **size)).save_pretrained(folder)
    return {}


def _build_qwen3(folder: Path) -> Arrays:
    from transformers import Qwen3Config, Qwen3ForCausalLM

    tokens = _save_causal_tokenizer(folder)
    size = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "initializer_range": 0.1}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
    Qwen3ForCausalLM(Qwen3Config(vocab_size=tokens, tie_word_embeddings=True, **size, **heads)).save_pretrained(folder)
    return {}


def _build_bert(folder: Path) -> Arrays:
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = string.ascii_lowercase + string.digits + string.punctuation
    pieces = [*letters, *_WORDS, *(f"##{piece}" for piece in [*letters, "xxxxx", "yyyyy"])]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces])
    BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    size = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(vocab_size=len(tokens), initializer_range=0.1, **size)).save_pretrained(folder)
    return {}


_BUILDERS = {"tiny-gpt2": _build_gpt2, "tiny-qwen3": _build_qwen3, "tiny-bert": _build_bert}


def locate_model(name: str) -> str:
    """The folder of ``tiny-gpt2``, ``tiny-qwen3`` or ``tiny-bert``, built on first use; any other name as it is."""
    if name not in _BUILDERS:
        return name

    def build(folder: Path) -> Arrays:
        from unconfound.backend.pretrained import quiet_transformers
        from unconfound.backend.runtime import seeded

        with seeded(0), quiet_transformers():
            return _BUILDERS[name](folder)

    return str(cached(name, 1, {}, build).folder)
