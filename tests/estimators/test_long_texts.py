"""Tokenising only the ends of a long text, against tokenising all of it."""

import numpy as np
import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from unconfound import UnconfoundWarning
from unconfound.backend.long_texts import shorten, shorten_to_start
from unconfound.backend.pretrained import load_tokenizer
from unconfound.cft import tokens as cft_tokens
from unconfound.hypa import tokens as hypa_tokens

LENGTH = 16
PARTS = ["the", "film", "isn't", "good.", "1234567", "...", "  ", "\n\n", "é", "😀", "[SEP]", "电影，", "a" * 9, "-"]


def mixed(seed, glue):
    return glue.join(np.random.default_rng(seed).choice(PARTS, 5000))


PROSE = mixed(0, " ")
SHORTENED = [PROSE, mixed(1, ""), f"\n {PROSE}.", "电影很好。" * 3000, ("a" * 101 + " ") * 600]
OTHERS = ["good", "a" * 15001, "7" * 15001 + " end", f"good{' ' * 15000}bad", "a" * 3000 + PROSE + "7" * 3001]


def trained(model, trainer, splitter):
    """Trained on texts like those tested, so that tokens are long and lie across the cuts."""
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = splitter
    tokenizer.train_from_iterator([mixed(2, " ")[at : at + 60] for at in range(0, 3000, 60)], trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<unk>")


@pytest.fixture(scope="module", params=["bytes", "word-pieces", "unigram", "unsplit", "digits-in-threes"])
def tokenizer(request, tiny_gpt2, tiny_bert):
    options = {"vocab_size": 120, "special_tokens": ["<unk>", "<s>"], "show_progress": False}
    if request.param == "unigram":
        return trained(
            models.Unigram(), trainers.UnigramTrainer(unk_token="<unk>", **options), pre_tokenizers.Metaspace()
        )
    splitters = {
        "unsplit": pre_tokenizers.Metaspace(split=False),
        "digits-in-threes": pre_tokenizers.Split(Regex(r"\d{1,3}| ?\p{L}+|\s*\n|\s+"), "isolated"),
    }
    if request.param in splitters:
        return trained(models.BPE(unk_token="<unk>"), trainers.BpeTrainer(**options), splitters[request.param])
    found = load_tokenizer(tiny_gpt2 if request.param == "bytes" else tiny_bert)
    found.pad_token = found.unk_token
    return found


@pytest.mark.parametrize("keep", ["first", "last"])
def test_hypa_keeps_the_ids_of_the_whole_text(tokenizer, monkeypatch, keep):
    arguments = (tokenizer, SHORTENED + OTHERS, "the{text}.. good", LENGTH, keep)
    found = hypa_tokens.encode(*arguments)
    monkeypatch.setattr(hypa_tokens, "shorten", lambda _, text, __: text)
    assert found == hypa_tokens.encode(*arguments)


def test_cft_keeps_the_ids_that_the_tokenizers_own_truncation_does(tokenizer):
    texts, options = SHORTENED + OTHERS, {"truncation": True, "padding": "max_length", "split_special_tokens": True}
    found, expected = cft_tokens.encode(tokenizer, texts, LENGTH), tokenizer(texts, max_length=LENGTH, **options)
    assert found.ids.tolist() == expected["input_ids"]
    assert found.lengths.tolist() == list(map(sum, expected["attention_mask"]))
    whole = tokenizer(texts, split_special_tokens=True)["input_ids"]
    assert found.truncated == sum(len(ids) > LENGTH for ids in whole)


def test_the_texts_above_are_really_shortened(tiny_gpt2):
    tokenizer = load_tokenizer(tiny_gpt2)
    for cut in (shorten, shorten_to_start):
        assert max(len(cut(tokenizer, text, LENGTH)) for text in SHORTENED) < 7000 < min(map(len, SHORTENED))


def test_a_5_mb_text_is_never_tokenised_whole(fitted, method, monkeypatch):
    seen, call = [], PreTrainedTokenizerBase.__call__

    def counting(self, text, **options):
        seen.append(len("".join(text)))
        return call(self, text, **options)

    monkeypatch.setattr(PreTrainedTokenizerBase, "__call__", counting)
    with pytest.warns(UnconfoundWarning, match="2 of 2 texts were truncated"):
        long, short = fitted[method].decision_function(["the film was good " * 300_000, "the film was good " * 30])
    assert long == pytest.approx(short, abs=1e-5)
    assert 0 < sum(seen) < 20_000
