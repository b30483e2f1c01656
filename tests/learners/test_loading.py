"""Every learner refuses the same broken models. The Hub here is a folder laid out as its cache, read offline."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from unconfound import RobustClassifier, load
from unconfound.backend.pretrained import with_commit
from unconfound.backend.runtime import choose_runtime
from unconfound.errors import ModelError
from unconfound.learners.registry import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")
COMMIT = "c" * 40
OPTIONAL = ("modules.json", "config_sentence_transformers.json", "sentence_bert_config.json")


def prepared(name, model):
    learner = LEARNERS[name](LEARNERS[name].settings(model=str(model)), runtime=choose_runtime("cpu"))
    learner.prepare(("good",))
    return learner


@pytest.fixture(params=["embeddings", "encoder", "prompt"])
def name(request):
    return request.param


@pytest.fixture
def folder(name, tiny_bert, tiny_gpt2, tmp_path):
    return Path(shutil.copytree(tiny_gpt2 if name == "prompt" else tiny_bert, tmp_path / "model"))


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a folder in the cache as ``own/model``. The files ``absent`` are on record as not being in it."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    root = tmp_path / "hub" / "models--own--model"

    def publish(folder, revision="main", absent=OPTIONAL, commit=COMMIT):
        marks = {root / ".no_exist" / commit / file: "" for file in absent}
        for path, content in {root / "refs" / revision: commit, **marks}.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        return Path(shutil.copytree(folder, root / "snapshots" / commit))

    return publish


def without(folder, part):
    weights = load_file(folder / "model.safetensors")
    save_file({key: value for key, value in weights.items() if part not in key}, folder / "model.safetensors")
    return folder


def test_a_model_with_missing_layers_is_refused(name, folder):
    with pytest.raises(ModelError, match=r"has no weights for \S*\.1\."):
        prepared(name, without(folder, ".1."))


def test_a_model_without_tokenizer_files_is_refused(name, folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(ModelError, match="no tokenizer files"):
        prepared(name, folder)


def test_a_missing_pooler_does_not_matter_to_embeddings(tiny_bert, tmp_path):
    bare = prepared("embeddings", without(Path(shutil.copytree(tiny_bert, tmp_path / "model")), "pooler"))
    assert np.array_equal(bare.embed(["good"]), prepared("embeddings", tiny_bert).embed(["good"]))


def test_pickled_weights_on_the_hub_are_refused_and_no_conversion_is_sought(name, folder, publish, monkeypatch):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    publish(folder)
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda *_, **__: pytest.fail("it was sought"))
    with pytest.raises(ModelError, match=r"^No safetensors weights .* own/model@refs/pr/1"):
        prepared(name, "own/model")


def test_a_revision_may_hold_slashes(name, folder, publish):
    publish(folder, "refs/pr/1")
    assert with_commit("own/model@refs/pr/1") == f"own/model@{COMMIT}"
    assert prepared(name, "own/model@refs/pr/1").unread(("good",)) == [0]


def test_a_saved_layer_keeps_its_commit_when_the_branch_moves_on(tiny_bert, publish, tmp_path, shortcut_rows):
    publish(tiny_bert, "refs/pr/1")
    rows = shortcut_rows(40, 0.7, 0)
    fitted = RobustClassifier("plain", "embeddings", "own/model@refs/pr/1").fit(rows["text"], rows["label"])
    fitted.save(tmp_path / "saved")
    without(publish(tiny_bert, "refs/pr/1", commit="d" * 40), ".1.")
    assert load(tmp_path / "saved").decision_function(["good"]) == pytest.approx(fitted.decision_function(["good"]))


def test_a_gated_model_gets_advice_about_access(name, publish, monkeypatch):
    from huggingface_hub.errors import GatedRepoError

    def refuse(*_, **__):
        raise GatedRepoError.__new__(GatedRepoError)

    monkeypatch.setattr("transformers.utils.hub.hf_hub_download", refuse)
    with pytest.raises(ModelError, match=r"^The model 'own/model' is gated\. .*hf auth login") as refusal:
        prepared(name, "own/model")
    assert "connection" not in str(refusal.value)


@pytest.mark.parametrize("lost", [None, *OPTIONAL, "1_Pooling/config.json"])
def test_offline_no_default_stands_in_for_a_file_that_was_never_downloaded(lost, tiny_bert, publish, tmp_path):
    from sentence_transformers import SentenceTransformer

    whole = SentenceTransformer(tiny_bert, device="cpu")
    whole[1].pooling_mode = "cls"
    whole.save(str(tmp_path / "model"), create_model_card=False)
    snapshot = publish(tmp_path / "model", absent=())
    if lost is None:
        expected = whole.encode(["good film"], normalize_embeddings=True)
        assert prepared("embeddings", "own/model").embed(["good film"]) == pytest.approx(expected, abs=1e-5)
        return
    (snapshot / lost).unlink()
    with pytest.raises(ModelError, match=r"^Cannot download .* connection"):
        prepared("embeddings", "own/model")


def test_offline_a_tokenizer_is_not_built_without_its_settings(name, folder, publish):
    (publish(folder) / "tokenizer_config.json").unlink()
    with pytest.raises(ModelError, match=r"^Cannot download .* connection"):
        prepared(name, "own/model")


def test_a_hub_entry_without_a_config_gives_one_line(tmp_path, publish):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "params.json").write_text(json.dumps({}))
    publish(tmp_path / "other", absent=["config.json"])
    with pytest.raises(ModelError, match=r"has no config\.json"):
        with_commit(f"own/model@{COMMIT}")
