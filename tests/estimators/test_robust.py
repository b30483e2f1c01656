import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_score

from unconfound import CFTClassifier, RobustClassifier, UnconfoundWarning, cell_report, load
from unconfound.errors import InputError
from unconfound.evaluation.accuracy import tilted_shares
from unconfound.evaluation.logits import as_logits
from unconfound.evaluation.usefulness import doubts
from unconfound.learners.task import Rows, Task
from unconfound.methods.base import Candidates
from unconfound.methods.rules import select


def fit(rows, method="logit-adjusted", learner="words", groups=None, **options):
    return RobustClassifier(method, learner, **options).fit(rows["text"], rows["label"], rows["source"], groups=groups)


def report(model, rows):
    return cell_report(rows["label"], model.predict(rows["text"]), rows["source"])


@pytest.mark.parametrize("shape", [(2, 2), (3, 4)])
@pytest.mark.parametrize("method", ["logit-adjusted", "balanced", "back-door", "DFR"])
def test_a_cure_lifts_the_worst_cell(shortcut_rows, method, shape):
    train, test = shortcut_rows(3000, 0.85, 0, *shape), shortcut_rows(2400, 1 / shape[0], 1, *shape)
    plain, cured = (report(fit(train, name), test) for name in ("plain", method))
    assert len(cured.cells) == shape[0] * shape[1]
    assert cured.worst_accuracy > plain.worst_accuracy + 0.08
    assert cured.mean_accuracy > plain.mean_accuracy


def test_style_adjustment_needs_no_source(shortcut_rows):
    train, test = shortcut_rows(2000, 0.9, 0), shortcut_rows(1000, 0.5, 1)
    blind = RobustClassifier("style-adjusted", "words", options={"tokens": 2}).fit(train["text"], train["label"])
    assert report(blind, test).worst_accuracy > report(fit(train, "plain"), test).worst_accuracy + 0.15


def test_probabilities_are_for_the_overall_class_mix(shortcut_rows):
    rows = shortcut_rows(4000, 0.8, 0)
    rows = rows[(rows["label"] == "bad") | (np.arange(4000) % 4 == 0)]
    fresh = shortcut_rows(4000, 0.5, 1)
    fresh = fresh[(fresh["label"] == "bad") | (np.arange(4000) % 4 == 0)]
    model = fit(rows)
    p = model.predict_proba(fresh["text"])
    assert p[:, 1].mean() == pytest.approx(0.2, abs=0.03)
    assert np.ptp(report(model, fresh).cells.groupby("label")["accuracy"].mean()) < 0.1
    model.calibrate(fresh["text"], fresh["label"], fresh["source"])
    assert model.predict_proba(fresh["text"])[:, 1].mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("method", ["DFR", "AFR"])
def test_a_last_layer_is_not_calibrated_on_the_rows_that_it_was_fitted_on(shortcut_rows, method):
    rows, rng = shortcut_rows(600, 0.5, 0), np.random.default_rng(0)
    rows["text"] = [" ".join(f"w{i}" for i in rng.integers(300, size=15)) for _ in range(600)]
    with pytest.warns(UnconfoundWarning, match="near chance"):
        assert fit(rows, method).predict_proba(rows["text"]).max() < 0.8


def test_calibration_is_for_the_mix_that_is_asked_for_and_is_saved(shortcut_rows, tmp_path):
    model, held = fit(shortcut_rows(1500, 0.9, 0), "plain"), shortcut_rows(1500, 0.9, 1)
    scales = [model.calibrate(held["text"], held["label"], held["source"], mix).calibration_.scale for mix in (1, 0)]
    assert scales[0] == pytest.approx(1, abs=0.25)
    assert scales[1] < 0.7 * scales[0]
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").predict_proba(held["text"]), model.predict_proba(held["text"]))


@pytest.mark.filterwarnings("ignore::unconfound.UnconfoundWarning")
@pytest.mark.parametrize("method", ["CFT", "CFT-adjusted", "SFT0", "logit-adjusted", "LEACE"])
def test_the_encoder_takes_three_classes(shortcut_rows, tiny_bert, tmp_path, method):
    rows = shortcut_rows(150, 0.6, 0, 3, 3)
    rows["text"] = rows["label"] + " " + rows["text"]
    small = {"epochs": 8, "learning_rate": 5e-3, "max_length": 6, "batch_size": 16}
    model = CFTClassifier(tiny_bert, **small) if method == "CFT" else RobustClassifier(method, "encoder", tiny_bert)
    model = model if method == "CFT" else model.set_params(settings=small)
    model.fit(rows["text"], rows["label"], rows["source"]).save(tmp_path / "m")
    if method == "CFT-adjusted":  # the label is a plain word here, so it is in Φ, which is averaged away
        assert len(set(model._model.logits(tuple(rows["text"])).argmax(axis=1))) == 3
    else:
        assert model.score(rows["text"], rows["label"]) > 0.7
    found = load(tmp_path / "m").predict_proba(rows["text"])
    assert found.shape == (150, 3)
    np.testing.assert_allclose(found, model.predict_proba(rows["text"]), atol=1e-6)


def test_it_follows_scikit_learn(shortcut_rows):
    rows, patients = shortcut_rows(300, 0.7, 0), np.arange(300) // 3
    model = fit(rows, groups=patients)
    held = np.isin(np.arange(300), model.validation_rows_)
    assert not set(patients[held]) & set(patients[~held])
    assert held.mean() == pytest.approx(0.2, abs=0.03)
    assert clone(model).get_params() == model.get_params()
    assert not model._learner.store._kept  # it holds none of the training texts
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(rows["text"]), model.predict_proba(rows["text"]))
    assert model.predict([]).shape == (0,)
    with sklearn.config_context(enable_metadata_routing=True):
        given = {"confounder": rows["source"], "groups": patients}
        assert cross_val_score(model, rows["text"], rows["label"], cv=GroupKFold(2), params=given).min() > 0.6


def test_a_method_with_folds_of_its_own_works_under_metadata_routing(shortcut_rows):
    rows, model = shortcut_rows(400, 0.8, 0), RobustClassifier("style-adjusted", "words")
    usual = clone(model).fit(rows["text"], rows["label"], groups=np.arange(400) // 4)
    with sklearn.config_context(enable_metadata_routing=True):
        model.fit(rows["text"], rows["label"], groups=np.arange(400) // 4)
    np.testing.assert_array_equal(model.predict_proba(rows["text"]), usual.predict_proba(rows["text"]))


def test_renaming_a_source_or_choosing_the_other_positive_changes_no_answer(shortcut_rows):
    rows = shortcut_rows(400, 0.8, 0)
    usual = fit(rows).predict_proba(rows["text"])
    renamed = fit(rows.replace({"source": {"film": "z"}}), positive_label="bad").predict_proba(rows["text"])
    np.testing.assert_allclose(renamed, usual, atol=1e-3)


def test_a_useless_model_says_so(shortcut_rows):
    rows = shortcut_rows(900, 0.5, 0).assign(label=np.random.default_rng(0).random(900) < 0.75)
    with pytest.warns(UnconfoundWarning, match="Do not rely on this model"):
        assert "near chance" in fit(rows).doubts_[0]
    assert doubts(np.arange(1, 101), np.arange(100) // 50) == ["It gives one answer for 100% of the held-out rows."]
    assert fit(shortcut_rows(900, 0.8, 0)).doubts_ == []


@pytest.mark.parametrize(("sign", "message"), [(-1, "only a λ below 0"), (1, "edge of its grid")])
def test_a_lambda_of_the_wrong_sign_has_its_own_warning(sign, message):
    rows = Rows(("",) * 40, np.arange(40) % 2, np.arange(40) // 20)
    found = Candidates(id, (-1.0, 0.0, 1.0), "lambda", sign=sign, judged=lambda at: at * (2.0 * rows.labels - 1))
    with pytest.warns(UnconfoundWarning) as caught:
        assert select(found, Task(rows, rows, alpha=5.0), "reweighted").value == 1
    assert [message in str(each.message) for each in caught] == [True]


def test_the_tilt_is_a_power_of_alpha_and_keeps_the_margins():
    assert tilted_shares([[5, 1], [1, 5]], -2)[1] == pytest.approx(np.array([25, 1]) / 52)
    counts = np.array([[30, 5, 1], [4, 20, 9]])
    assert tilted_shares(counts, 1) == pytest.approx(counts / 69)
    assert tilted_shares(counts, 0) == pytest.approx(np.outer(counts.sum(1), counts.sum(0)) / 69**2)


def test_a_cell_report_counts_each_cell_once():
    found = cell_report(list("aaaabb"), list("aaabba"), [1, 1, 1, 2, 1, 1])
    assert found.cells.to_numpy().tolist() == [["a", 1, 3, 1.0], ["a", 2, 1, 0.0], ["b", 1, 2, 0.5]]
    assert (found.mean_accuracy, found.worst_accuracy) == (0.5, 0)
    with pytest.raises(InputError, match="not scores"):
        cell_report(list("ab"), as_logits([0.2, 0.7])[:, 1], [1, 2])


@pytest.mark.parametrize(
    ("options", "spoil", "message"),
    [
        ({"method": "logit_adjusted"}, {}, "Did you mean 'logit-adjusted'"),
        ({"learner": "word"}, {}, "Did you mean 'words'"),
        ({"method": "LEACE"}, {}, "does not work on the learner 'words'"),
        ({"model": "a/b"}, {}, "no pretrained model"),
        ({"settings": {"ngram": 1}}, {}, "Did you mean 'ngrams'"),
        ({"method": "JTT", "options": {"wieght": 2}}, {}, "Did you mean 'weight'"),
        ({"method": "HyPA", "learner": "prompt"}, {"y": np.arange(60) % 3}, "3 labels"),
        ({}, {"confounder": None}, "needs each text's source"),
        ({}, {"confounder": np.arange(60).astype(str)}, "too many to be sources"),
        ({}, {"groups": np.zeros(60)}, "from more groups"),
        ({}, {"groups": [1]}, "Lengths differ"),
        ({}, {"split": ([0, 1], [1, 2])}, "two separate lists"),
    ],
)
def test_a_mistake_is_named(shortcut_rows, options, spoil, message):
    rows = shortcut_rows(60, 0.6, 0)
    given = {"X": rows["text"], "y": rows["label"], "confounder": rows["source"], **spoil}
    with pytest.raises(InputError, match=message):
        RobustClassifier(**{"learner": "words", **options}).fit(**given)
