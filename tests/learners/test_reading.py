"""How much of a text a learner reads."""

import pytest

from unconfound.backend import coverage
from unconfound.backend.runtime import choose_runtime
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
