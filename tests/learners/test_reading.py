"""How much of a text a learner reads, and how long it expects that to take."""

from itertools import cycle, islice
from types import SimpleNamespace

import numpy as np
import pytest

from unconfound.backend import coverage
from unconfound.backend.runtime import choose_runtime
from unconfound.errors import InputError
from unconfound.learners.registry import LEARNERS

TEXTS = ("the film was good", "good ดีมาก", "电影", "", " \n", "[UNK] <|endoftext|>")


def make(name, **settings):
    return LEARNERS[name](LEARNERS[name].settings(**settings), runtime=choose_runtime("cpu"))


@pytest.mark.parametrize("name", ["embeddings", "encoder"])
def test_unread_is_the_share_of_characters_in_unknown_tokens(name, tiny_bert, monkeypatch):
    monkeypatch.setattr("transformers.BertModel.forward", lambda *_, **__: pytest.fail("the model ran"))
    learner = make(name, model=tiny_bert)
    assert learner.unread(TEXTS) == pytest.approx([0, 5 / 9, 1, 0, 0, 0])
    assert learner.unread(()).shape == (0,)


def test_words_and_bytes_read_everything(tiny_gpt2):
    for learner in (make("words"), make("prompt", model=tiny_gpt2)):
        assert learner.unread(TEXTS).tolist() == [0] * len(TEXTS)


def test_a_huge_text_is_judged_on_a_little_of_every_part(tiny_bert, monkeypatch):
    sizes, tokenise = [], coverage.tokenise
    monkeypatch.setattr(coverage, "tokenise", lambda *given: sizes.extend(map(len, given[1])) or tokenise(*given))
    huge = "good " * 400_000 + "电影电影 " * 400_000
    assert make("encoder", model=tiny_bert).unread((huge,)) == pytest.approx([0.5], abs=0.01)
    assert sizes[0] < 2500


def test_a_tokenizer_without_offsets_counts_tokens(tmp_path):
    from transformers import EsmTokenizer

    (tmp_path / "vocab.txt").write_text("<unk>\n<pad>\n<cls>\n<eos>\n<mask>\nA\nB")
    tokenizer = EsmTokenizer(tmp_path / "vocab.txt")
    assert not tokenizer.is_fast
    assert list(coverage.unknown_shares(tokenizer, ["A B", "A 电", ""])) == [0, 0.5, 0]


def shown_to_the_model(learner, text):
    """The tokens of each chunk, as the model gets them."""
    seen, model = [], learner.encoder.transformers_model
    hook = model.embeddings.word_embeddings.register_forward_pre_hook(lambda _, ids: seen.extend(ids[0].tolist()))
    learner.embed([text])
    hook.remove()
    return [learner.tokenizer.convert_ids_to_tokens(ids, skip_special_tokens=True) for ids in seen]


@pytest.mark.parametrize("seed", range(4))
def test_chunks_hold_every_token_once_and_split_no_word(tiny_bert, seed):
    rng, learner = np.random.default_rng(seed), make("embeddings", model=tiny_bert, chunk_length=24)
    text = " ".join(rng.choice(["film", "unusually", "don't", "a", "3.14159", "well-made"], 60))
    chunks = shown_to_the_model(learner, text)
    assert sorted(token for chunk in chunks for token in chunk) == sorted(learner.tokenizer.tokenize(text))
    words = [word for chunk in chunks for word in "".join(chunk).replace("##", "").split("film")]
    assert sum(word.count("don't") + word.count("3.14159") for word in words) == text.count("'") + text.count(".")


@pytest.mark.parametrize("text", ["电影，" * 50, "电影" * 70, "x" * 90, "good" + " " * 500 + "film " * 40], ids=len)
def test_a_text_without_regular_spaces_is_read_whole_too(tiny_gpt2, text):
    from unconfound.backend.long_texts import split_to_fit, text_tokens
    from unconfound.backend.pretrained import load_tokenizer

    chunks = split_to_fit(tokenizer := load_tokenizer(tiny_gpt2), text, 20)
    assert "".join(part for part, _ in chunks) == text
    assert all(len(text_tokens(tokenizer, part)) == size <= 20 for part, size in chunks)


def test_a_models_own_prompt_pushes_no_word_out(tiny_bert, tmp_path):
    from sentence_transformers import SentenceTransformer

    prompted = SentenceTransformer(tiny_bert, device="cpu", prompts={"p": "review " * 14}, default_prompt_name="p")
    prompted.save(str(tmp_path), create_model_card=False)
    chunks = shown_to_the_model(make("embeddings", model=str(tmp_path), chunk_length=32), "good " * 96)
    assert {chunk.count("review") for chunk in chunks} == {14}
    assert sum(chunk.count("good") for chunk in chunks) == 96
    with pytest.raises(InputError, match=r"leave no room .* Raise chunk_length"):
        make("embeddings", model=str(tmp_path), chunk_length=16).prepare(())


@pytest.fixture
def clock(monkeypatch):
    """It ticks once for each real token that a model is given."""
    from sentence_transformers.base.modules import Transformer

    from unconfound.cft.encoder import PackedEncoder
    from unconfound.hypa.packed import PackedBackbone

    ticks = [0]

    def counted(owner, name, count):
        original = getattr(owner, name)

        def run(self, given, *others, **options):
            ticks[0] += int(count(given))
            return original(self, given, *others, **options)

        monkeypatch.setattr(owner, name, run)

    counted(Transformer, "forward", lambda batch: batch["attention_mask"].sum())
    counted(PackedEncoder, "forward", lambda tokens: tokens.lengths.sum())
    counted(PackedBackbone, "_text_pass", lambda rows: sum(map(len, rows)))
    monkeypatch.setattr("unconfound.learners.rates.time", SimpleNamespace(perf_counter=lambda: ticks[0]))
    return ticks


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", ["embeddings", "encoder", "prompt"])
def test_the_rate_is_that_of_all_the_texts_wherever_the_long_ones_stand(name, order, tiny_bert, tiny_gpt2, clock):
    texts = tuple("good " * words for words in [400] * 10 + list(islice(cycle([3, 8, 20]), 190)))[::order]
    sizes = {"embeddings": {}, "encoder": {"max_length": 300}, "prompt": {"max_length": 300}}[name]
    learner = make(name, model=tiny_gpt2 if name == "prompt" else tiny_bert, **sizes)
    rate = learner.rates(texts).score
    if name == "embeddings":
        tokens = sum(len(text.split()) + 2 for text in texts)
    else:
        tokens = sum(map(len, learner.tokens(texts))) if name == "prompt" else learner.tokens(texts).lengths.sum()
    assert rate == pytest.approx(tokens / len(texts), rel=0.1)


def test_one_huge_text_is_neither_timed_nor_taken_for_one_in_200(tiny_bert, clock):
    learner, usual = make("embeddings", model=tiny_bert), ("the film was good",) * 199
    assert learner.rates(("good " * 40_000, *usual)).score == pytest.approx(learner.rates(usual).score, rel=0.05)
    assert clock[0] < 1000
