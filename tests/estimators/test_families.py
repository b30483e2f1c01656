"""Each family of models, with tiny random weights, either works from fit to load or is refused before training."""

import json
import shutil
import string
import sys

import numpy as np
import pytest
import torch
import transformers
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

from unconfound import UnconfoundWarning, load
from unconfound.backend.pretrained import SaveableTokenizer, load_tokenizer
from unconfound.backend.runtime import choose_runtime, seeded
from unconfound.cft import tokens as cft_tokens
from unconfound.cft.encoder import load_encoder
from unconfound.errors import InputError, ModelError
from unconfound.hypa import tokens as hypa_tokens

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.UnconfoundWarning")

SIZE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 48}
BERT = {**SIZE, "intermediate_size": 24, "initializer_range": 0.2}
NARROW = {**BERT, "embedding_size": 8}
XLM = {"emb_dim": 16, "n_layers": 1, "n_heads": 2, "max_position_embeddings": 48, "pad_index": 0, "init_std": 0.2}
LLAMA = {**BERT, "num_key_value_heads": 1, "head_dim": 8}
BART = {"d_model": 16, "max_position_embeddings": 48, "init_std": 0.2}
BART |= {f"{side}_{part}": 2 for side in ("encoder", "decoder") for part in ("layers", "attention_heads", "ffn_dim")}
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 8, "num_layers": 1, "num_heads": 2}
MAMBA = {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 4}
TUPLES = {"return_dict": False}

ENCODERS = [
    *(
        (kind, BERT)
        for kind in ("roberta", "xlm-roberta", "deberta-v2", "mpnet", "modernbert", "fnet", "megatron-bert")
    ),
    *((kind, NARROW) for kind in ("albert", "electra", "convbert")),
    ("distilbert", {**SIZE, "hidden_dim": 24}),
    ("distilbert", {**SIZE, "hidden_dim": 24, **TUPLES}),
    ("bert", BERT | TUPLES),
    ("mobilebert", {**NARROW, "intra_bottleneck_size": 8, "num_feedforward_networks": 1}),
    ("longformer", {**BERT, "attention_window": 8}),
    ("funnel", {"d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 8, "block_sizes": [1, 1]}),
    ("xlm", XLM),
    ("flaubert", XLM),
    ("xlnet", {"d_model": 16, "n_layer": 1, "n_head": 2, "d_head": 8, "d_inner": 8}),
]
DECODERS = [
    *((kind, LLAMA) for kind in ("llama", "mistral", "qwen2", "gemma2", "phi3")),
    *((kind, BERT) for kind in ("gpt_neox", "biogpt", "phi")),
    ("gpt2", SIZE | TUPLES),
    ("gpt_neox", BERT | TUPLES),
    ("opt", {**SIZE, "ffn_dim": 24, "word_embed_proj_dim": 8}),
    ("falcon", SIZE),
    ("bloom", {"hidden_size": 16, "n_layer": 1, "n_head": 2}),
    ("mamba", MAMBA),
]
REFUSED = [
    ("cft", "gpt2", SIZE, "first token does not see"),
    ("cft", "mamba", MAMBA, "first token does not see"),
    ("cft", "xlm", {**XLM, "causal": True}, "first token does not see"),
    ("cft", "bert", {**BERT, "is_decoder": True}, "has a decoder"),
    ("cft", "t5", T5, "has a decoder"),
    ("cft", "bart", BART, "has a decoder"),
    ("cft", "xmod", BERT, "fails as a BERT-like encoder.*language"),
    ("cft", "vit", {**BERT, "image_size": 8, "patch_size": 4}, "fails as a BERT-like encoder"),
    ("hypa", "roberta", BERT, "not causal"),
    ("hypa", "electra", {**NARROW, "hidden_size": 32, "initializer_range": 0.02}, "not causal"),
    ("hypa", "t5", T5, "wrong kind"),
    ("hypa", "mvp", {**BART, "scale_embedding": True}, "cannot take a soft prompt"),
]
WORDS = ["no", "yes", "it", "was", "good", "bad", "film", "story"]
TEXTS = ["good", "the film was good " * 9, "a bad story", "it was bad, it was"]


def name_of(value):
    return "tuples" if isinstance(value, dict) and "return_dict" in value else value if isinstance(value, str) else ""


@pytest.fixture
def build(tmp_path, tiny_bert, tiny_gpt2):
    def build(method, kind, options, tokenizer=None, size=None):
        tokenizer = tokenizer or load_tokenizer(tiny_bert if method == "cft" else tiny_gpt2)
        markers = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], tokenizer.pad_token_id or 0)
        config = AutoConfig.for_model(kind, **{"vocab_size": size or len(tokenizer), **markers, **options})
        config.architectures = ["FunnelModel"] if kind == "funnel" else None
        with seeded(0):
            model = (AutoModelForCausalLM if method == "hypa" and kind != "t5" else AutoModel).from_config(config)
        model.save_pretrained(tmp_path / "base")
        if not (tmp_path / "base").joinpath("vocab.txt").exists():
            tokenizer.save_pretrained(tmp_path / "base")
        return tmp_path / "base"

    return build


@pytest.fixture
def fit(make, notes):
    def fit(method, folder, **changes):
        rows = notes.groupby(["outcome", "site"]).head(4)
        estimator = make(method, **{"model": folder, "epochs": 1, "max_length": 12, **changes})
        return estimator.fit(rows["note"], rows["outcome"], confounder=rows["site"])

    return fit


@pytest.fixture
def untrained(monkeypatch):
    monkeypatch.setattr("unconfound.training.take_step", lambda *_: pytest.fail("Training began."))


def assert_works(model, folder):
    model.calibration_ = None  # whose scale would magnify the rounding
    with pytest.warns(UnconfoundWarning, match="of 4 texts were truncated"):
        margins = model.decision_function(TEXTS)
    assert np.isfinite(margins).all()
    np.testing.assert_allclose([model.decision_function([text])[0] for text in TEXTS], margins, atol=1e-5)
    model.save(folder / "saved")
    np.testing.assert_array_equal(load(folder / "saved").decision_function(TEXTS), margins)


@pytest.mark.parametrize(("kind", "options"), ENCODERS, ids=name_of)
def test_an_encoder_works_and_gives_its_own_sentence_vector(build, fit, tmp_path, kind, options):
    folder = build("cft", kind, options)
    assert_works(fit("cft", folder), tmp_path)
    encoder, tokens = load_encoder(folder, choose_runtime("cpu")), cft_tokens.encode(load_tokenizer(folder), TEXTS, 12)
    mask = torch.arange(12) < torch.tensor(tokens.lengths)[:, None]
    own = encoder.model(input_ids=torch.tensor(tokens.ids), attention_mask=mask.long())
    expected = own.pooler_output if encoder.pooled else own.last_hidden_state[:, 0]
    torch.testing.assert_close(encoder(tokens[np.array([0])]), expected[:1], atol=1e-4, rtol=1e-4)


def test_phi_comes_from_before_the_projection_where_saved_models_expect_it(build):
    assert load_encoder(build("cft", "electra", NARROW)).embedding_width == 8


@pytest.mark.parametrize(("kind", "options"), DECODERS, ids=name_of)
def test_a_decoder_works(build, fit, tmp_path, kind, options):
    assert_works(fit("hypa", build("hypa", kind, options)), tmp_path)


@pytest.mark.usefixtures("untrained")
@pytest.mark.parametrize(("method", "kind", "options", "reason"), REFUSED, ids=name_of)
def test_a_model_that_cannot_work_is_refused(build, fit, method, kind, options, reason):
    with pytest.raises(ModelError, match=reason):
        fit(method, build(method, kind, options))


@pytest.mark.usefixtures("untrained")
@pytest.mark.parametrize(
    ("method", "kind", "options", "max_length", "limit"),
    [
        ("hypa", "gpt2", SIZE, 45, 48),
        ("hypa", "roberta", {**BERT, "is_decoder": True}, 44, 47),
        ("cft", "xlm", XLM, 49, 48),
        ("cft", "mpnet", BERT, 47, 46),
    ],
    ids=name_of,
)
def test_a_length_past_the_window_is_refused_though_the_texts_are_short(
    build, fit, method, kind, options, max_length, limit
):
    with pytest.raises(InputError, match=f"limit of {limit}"):
        fit(method, build(method, kind, options), max_length=max_length)


@pytest.mark.usefixtures("untrained")
@pytest.mark.parametrize(("method", "added"), [("cft", "<pad>"), ("cft", "zebra"), ("hypa", "zebra")])
def test_a_token_without_an_embedding_is_refused(make, fit, tmp_path, method, added):
    folder = shutil.copytree(make(method).model, tmp_path / "base")
    tokenizer = load_tokenizer(folder)
    tokenizer.add_tokens([added]) if added == "zebra" else tokenizer.add_special_tokens({"pad_token": added})
    tokenizer.save_pretrained(folder)
    with pytest.raises(ModelError, match=f"'{added}' has the id .*resize_token_embeddings"):
        fit(method, folder)


def test_hypa_needs_no_embedding_for_an_added_padding_token(fit, tiny_gpt2, tmp_path):
    folder = shutil.copytree(tiny_gpt2, tmp_path / "base")
    tokenizer = load_tokenizer(folder)
    tokenizer.add_special_tokens({"pad_token": "<pad>"})
    tokenizer.save_pretrained(folder)
    assert fit("hypa", folder).decision_function(["<pad>"]) == fit("hypa", tiny_gpt2).decision_function(["<pad>"])


def test_a_models_own_code_is_not_run(tiny_bert, fit, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "base")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    code = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": code}))
    with pytest.raises(ModelError, match="code of its own"):
        fit("cft", folder)
    assert not (tmp_path / "ran").exists()


def python_tokenizer(name, folder):
    """One of the tokenizers without offsets, in a new ``folder``. Each of ``WORDS`` is one token."""
    folder.mkdir()
    letters = string.ascii_letters + string.digits + string.punctuation
    spelt = [[*word[:-1], f"{word[-1]}</w>"] for word in WORDS]
    merges = list(dict.fromkeys(("".join(parts[:n]), parts[n]) for parts in spelt for n in range(1, len(parts))))
    (folder / "merges.txt").write_text("".join(f"{left} {right} 1\n" for left, right in merges))
    if name == "Bertweet":
        pieces = [*letters, *(f"{letter}@@" for letter in letters), *WORDS]
        (folder / "vocab.txt").write_text("".join(f"{piece} 1\n" for piece in pieces))
        (folder / "merges.txt").rename(folder / "bpe.codes")
    else:
        markers = ["<pad>", "<s>", "</s>", "<unk>", *(f"<special{i}>" for i in range(10))]
        pieces = [*markers, *letters, *(f"{letter}</w>" for letter in letters), *map("".join, merges)]
        (folder / "vocab.json").write_text(json.dumps({piece: i for i, piece in enumerate(pieces)}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": f"{name}Tokenizer"}))
    return getattr(transformers, f"{name}Tokenizer").from_pretrained(folder)


@pytest.mark.parametrize(
    ("method", "name", "kind", "options"),
    [
        ("hypa", "BioGpt", "biogpt", BERT),
        ("cft", "Bertweet", "roberta", BERT),
        ("cft", "XLM", "xlm", XLM),
        ("cft", "Flaubert", "flaubert", XLM),
    ],
    ids=name_of,
)
def test_a_tokenizer_without_offsets_works_and_is_saved_intact(build, fit, tmp_path, method, name, kind, options):
    folder = build(method, kind, options, python_tokenizer(name, tmp_path / "base"))
    assert not load_tokenizer(folder).is_fast
    model = fit(method, folder)
    with pytest.warns(UnconfoundWarning, match="1 of 2 texts were truncated"):
        model.predict(["good " * 11, "good " * 10])
    if method == "cft":
        shutil.rmtree(folder)
    assert_works(model, tmp_path)


def test_a_tokenizer_that_changes_when_saved_is_refused(tmp_path, monkeypatch):
    python_tokenizer("Bertweet", tmp_path / "base")
    saveable = SaveableTokenizer(tmp_path / "base")
    saveable.files["bpe.codes"] = b""
    with pytest.raises(ModelError, match="other tokens once it is saved"):
        saveable.require_round_trip(TEXTS)


def test_a_missing_package_is_named(tmp_path, monkeypatch):
    python_tokenizer("BioGpt", tmp_path / "base")
    monkeypatch.setitem(sys.modules, "sacremoses", None)
    with pytest.raises(ModelError, match=r"needs another package: .*sacremoses"):
        load_tokenizer(tmp_path / "base")


@pytest.mark.parametrize("keep", ["first", "last"])
@pytest.mark.parametrize("template", ["{text}", "{text} it was", "review: {text}. it was", 'a "{text}"', "the\n{text}"])
def test_cutting_without_offsets_is_cutting_with_them(tiny_gpt2, monkeypatch, template, keep):
    tokenizer, texts = load_tokenizer(tiny_gpt2), [*TEXTS, "the film, " * 9, " odd ünï " * 9]
    expected = hypa_tokens.encode(tokenizer, texts, template, 12, keep)
    monkeypatch.setattr(type(tokenizer), "is_fast", False)
    assert hypa_tokens.encode(tokenizer, texts, template, 12, keep) == expected
    assert expected.truncated >= 3


def test_a_folder_with_only_a_sentencepiece_file_works(build, fit, notes, tmp_path):
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    folder = build("cft", "deberta-v2", BERT)
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with (folder / "spm.model").open("wb") as file:
        options = {"vocab_size": 40, "hard_vocab_limit": False, "num_threads": 1, "minloglevel": 2}
        SentencePieceTrainer.train(sentence_iterator=iter(notes["note"]), model_writer=file, **options)
    pieces = SentencePieceProcessor(model_file=str(folder / "spm.model")).encode("good", out_type=str)
    assert load_tokenizer(folder).tokenize("good") == pieces
    assert_works(fit("cft", folder), tmp_path)


def test_cft_reads_the_start_whatever_sides_the_tokenizer_is_set_to(tiny_bert):
    tokenizer = load_tokenizer(tiny_bert)
    expected = tokenizer(TEXTS, max_length=6, truncation=True, padding="max_length")["input_ids"]
    tokenizer.truncation_side = tokenizer.padding_side = "left"
    assert cft_tokens.encode(tokenizer, TEXTS, 6).ids.tolist() == expected
