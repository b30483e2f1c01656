import json
import shutil

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from unconfound import RobustClassifier, load
from unconfound.backend.pretrained import load_model, with_commit
from unconfound.backend.products import FastLinear
from unconfound.backend.runtime import choose_runtime
from unconfound.baselines.regression import fit_regression
from unconfound.errors import ModelError
from unconfound.evaluation.logits import as_logits
from unconfound.learners.embeddings import Embeddings
from unconfound.learners.settings import EmbeddingsSettings, WordsSettings
from unconfound.learners.words import Words

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_regression_is_scikit_learns(classes, form):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(classes, size=300), rng.uniform(0.2, 2, 300)
    h = rng.normal(size=(300, 5)) + np.eye(5)[y]
    reference = LogisticRegression(C=0.3, tol=1e-8).fit(h, y, weights / weights.mean())
    logits = as_logits(fit_regression(form(h), y, classes, 0.3, weights).score(form(h)))
    np.testing.assert_allclose(
        np.exp(logits) / np.exp(logits).sum(1, keepdims=True), reference.predict_proba(h), atol=2e-3
    )


def test_an_offset_takes_over_what_it_explains():
    rng = np.random.default_rng(0)
    h = rng.normal(size=(4000, 2))
    y = (rng.random(4000) < 1 / (1 + np.exp(-h @ [1, 2]))).astype(int)
    assert fit_regression(h, y, 2, 100, offsets=as_logits(2 * h[:, 1])).weight == pytest.approx([1, 0], abs=0.12)


@pytest.fixture(scope="module")
def embeddings(tiny_bert):
    return Embeddings(EmbeddingsSettings(model=tiny_bert, chunk_length=16), runtime=choose_runtime("cpu"))


def test_a_vector_is_the_mean_state_and_a_long_text_is_read_whole(embeddings, tiny_bert):
    ids = embeddings.encoder.tokenizer("the film was good", return_tensors="pt")
    plain = load_model(tiny_bert, causal=False)(**ids).last_hidden_state[0].mean(0).detach()
    assert any(isinstance(layer, FastLinear) for layer in embeddings.encoder.modules())
    np.testing.assert_allclose(embeddings.embed(["the film was good", "bad"])[0], plain / torch.norm(plain), atol=1e-5)
    good, bad = embeddings.embed(["the film " * 20 + ending * 4 for ending in ("good ", "bad ")])
    assert np.abs(good - bad).max() > 1e-3


def test_a_text_is_embedded_once(embeddings, monkeypatch):
    seen, embed = [], embeddings.embed
    monkeypatch.setattr(embeddings, "embed", lambda texts: seen.extend(texts) or embed(texts))
    first, second = embeddings.features(("dull story", "funny", "dull story")), embeddings.features(("worst", "funny"))
    assert sorted(seen) == ["dull story", "funny", "worst"]
    assert np.array_equal(first[1], second[1])


@pytest.mark.parametrize("kind", ["own.Layer", "sentence_transformers.models.Dense"])
def test_a_part_that_needs_code_or_a_pickle_is_refused(tiny_bert, tmp_path, kind):
    folder = shutil.copytree(tiny_bert, tmp_path / "base")
    (folder / "modules.json").write_text(json.dumps([{"idx": 0, "name": "0", "path": "2_Dense", "type": kind}]))
    with pytest.raises(ModelError, match="pickled weights or code of its own"):
        Embeddings(EmbeddingsSettings(model=str(folder))).prepare(())


def test_a_saved_layer_notices_another_encoder(tiny_bert, tmp_path, shortcut_rows):
    rows, folder = shortcut_rows(60, 0.7, 0), shutil.copytree(tiny_bert, tmp_path / "base")
    RobustClassifier("plain", model=folder).fit(rows["text"], rows["label"]).save(tmp_path / "saved")
    model = load_model(folder, causal=False).requires_grad_(False)
    model.embeddings.word_embeddings.weight.mul_(-1)
    model.save_pretrained(folder)
    with pytest.raises(ModelError, match="other weights"):
        load(tmp_path / "saved")
    assert len(load(tmp_path / "saved", model=tiny_bert).predict(["good"])) == 1


def test_a_hub_name_is_resolved_to_its_commit(monkeypatch, tiny_bert):
    def find(name, filename, subfolder, revision="newest"):
        return f"/cache/{name}/snapshots/commit-of-{revision}/{filename}"

    monkeypatch.setattr("transformers.utils.cached_file", find)
    assert [with_commit(name) for name in ("a/b", "a/b@v1")] == ["a/b@commit-of-newest", "a/b@commit-of-v1"]
    assert with_commit(tiny_bert) == tiny_bert
    keys = [Words(WordsSettings(), source=f"a/b@{each}").stage("s", 1, {}, lambda _: {}).key for each in "112"]
    assert keys[0] == keys[1] != keys[2]
