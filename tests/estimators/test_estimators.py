import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from unconfound import UnconfoundWarning, shift_report
from unconfound.errors import InputError, TrainingError
from unconfound.estimators.divergence import check_training
from unconfound.estimators.tasks import Coded, code_classes
from unconfound.learners.task import Rows
from unconfound.training import History

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.UnconfoundWarning")


def test_predictions_agree_with_each_other_and_use_the_callers_labels(fitted, notes, method):
    model, texts = fitted[method], notes["note"]
    margins, probabilities = model.decision_function(texts), model.predict_proba(texts)
    assert model.classes_.tolist() == ["ill", "well"]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(np.log(probabilities[:, 1] / probabilities[:, 0]), margins, atol=1e-9)  # even classes
    assert model.predict(texts).tolist() == ["well" if margin > 0 else "ill" for margin in margins]
    np.testing.assert_allclose(model.decision_function(texts[7:8]), margins[7:8], atol=1e-4)
    assert model.predict_proba([]).shape == (0, 2)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(texts), margins)


def test_cft_learns_the_task_whichever_label_is_positive(fitted, make, notes):
    flipped = make("cft", positive_label="ill").fit(notes["note"], notes["outcome"])
    assert (flipped.classes_.tolist(), flipped.positive_label_) == (["ill", "well"], "ill")
    for model in (fitted["cft"], flipped):
        assert roc_auc_score(notes["outcome"], model.decision_function(notes["note"])) > 0.95


def test_hypa_moves_along_the_confounder_by_the_best_lambda_on_validation_rows(make, notes):
    texts = notes["note"] + " " + notes["note"].str.split().str[1]  # the site's word comes last, where it is plainest
    model = make("hypa", template="{text}", lambdas=(-9, 9)).fit(texts, notes["outcome"], confounder=notes["site"])
    held, model.calibration_ = notes.assign(note=texts).iloc[model.validation_rows_], None
    plain, corrected = model.control_scores(held["note"])["task-only"], model.decision_function(held["note"])
    assert model.lambda_ == max(model.lambda_scores_, key=model.lambda_scores_.get) != 0
    for strength, scores in [(0, plain), (model.lambda_, corrected)]:
        ausc = shift_report(held["outcome"], scores, held["site"]).ausc
        assert model.lambda_scores_[strength] == pytest.approx(ausc)
    assert roc_auc_score(held["site"] == model.groups_[1], (corrected - plain) / model.lambda_) > 0.9


def test_lists_series_and_datasets_columns_give_one_model(fitted, make, notes, method):
    from datasets import Dataset

    columns = Dataset.from_dict(notes.to_dict("list"))
    model = make(method).fit(columns["note"], columns["outcome"], confounder=notes["site"].tolist())
    np.testing.assert_array_equal(
        model.decision_function(columns["note"]), fitted[method].decision_function(notes[["note"]])
    )


def test_renaming_a_site_changes_nothing(fitted, make, notes):
    renamed = make("hypa").fit(notes["note"], notes["outcome"], confounder=notes["site"].replace("North", "Zenith"))
    assert (renamed.groups_, fitted["hypa"].groups_) == (["Süd", "Zenith"], ["Süd", "North"])
    assert renamed.alpha_ == pytest.approx(3)
    assert renamed.lambda_scores_ == fitted["hypa"].lambda_scores_
    assert np.array_equal(renamed.parts_["confounder_vector"], fitted["hypa"].parts_["confounder_vector"])


def test_naming_the_positive_label_equals_renaming_it(fitted, make, notes):
    model = make("hypa", positive_label="able")
    model.fit(notes["note"], notes["outcome"].replace("well", "able"), confounder=notes["site"])
    np.testing.assert_array_equal(
        model.predict_proba(notes["note"]), fitted["hypa"].predict_proba(notes["note"])[:, ::-1]
    )


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.integers(1, 3), min_size=4, max_size=4))
def test_the_confounders_coding_ignores_its_names_even_at_equal_rates(counts):
    y, z = np.divmod(np.repeat(range(4), counts), 2)
    one, other = (Coded.of([""] * len(y), y, names, None, None).oriented() for names in (z, 1 - z))
    np.testing.assert_array_equal(one.rows.sources, other.rows.sources)
    assert one.sources == other.sources[::-1]
    assert y[one.rows.sources == 1].mean() >= y[one.rows.sources == 0].mean()


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.integers(0, 9), max_size=30), st.floats(0.01, 0.99))
def test_no_text_is_on_both_sides_of_the_validation_split(repeats, fraction):
    numbers = np.array([*range(6), *repeats])
    texts = [f"text {i}" for i in range(6)] + [f" TEXT  {i}." for i in repeats]
    task, held = Coded.of(texts, numbers % 2, None, None, None).task(fraction, 0)
    assert sorted([*task.train.texts, *task.validation.texts]) == sorted(texts)
    assert not set(numbers[held]) & set(np.delete(numbers, held))
    assert set(task.train.labels) == set(task.validation.labels) == {0, 1}


@pytest.mark.parametrize("labels", [[True, False], [7, -1], [2.0, 1.0], ["b", "a"]])
def test_labels_keep_their_type_even_when_held_as_objects(labels):
    codes, classes, place = code_classes(pd.Series(labels, dtype=object), None)
    assert (codes.tolist(), classes.tolist(), place) == ([1, 0], labels[::-1], 1)
    assert sklearn.metrics.accuracy_score(labels, classes[codes]) == 1


def test_clone_pipeline_and_routed_cross_validation(fitted, notes, method):
    model = clone(fitted[method])
    assert is_classifier(model)
    assert model.get_params() == fitted[method].get_params()
    with pytest.raises(NotFittedError):
        model.predict(["a text"])
    pipeline = make_pipeline(FunctionTransformer(lambda table: table["note"]), model.set_params(epochs=1))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = {"params": {"confounder": notes["site"]}, "scoring": "roc_auc", "error_score": "raise"}
        found = cross_validate(pipeline, notes, notes["outcome"], cv=2, return_estimator=True, **routed)
    assert np.isfinite(found["test_score"]).all()
    assert set(found["estimator"][0].predict(notes)) <= {"ill", "well"}


def test_set_params_waits_for_the_next_fit(fitted, notes, method):
    model = pickle.loads(pickle.dumps(fitted[method])).set_params(max_length=4)
    np.testing.assert_array_equal(model.predict_proba(notes["note"]), fitted[method].predict_proba(notes["note"]))


def test_truncated_texts_are_counted(fitted, make, notes, method):
    with pytest.warns(UnconfoundWarning, match="2 of 3 texts were truncated"):
        fitted[method].predict(["good " * 99, "bad", "the " * 99])
    with pytest.warns(UnconfoundWarning, match="120 of 120 texts were truncated to 4 tokens"):
        make(method, max_length=4, epochs=1).fit(notes["note"], notes["outcome"], confounder=notes["site"])


def test_a_task_prompt_near_chance_is_reported_by_group(make, notes):
    with pytest.warns(UnconfoundWarning, match=r"near chance.*in Süd, .* in North"):
        make("hypa", max_length=3).fit(
            "x" + notes["note"], notes["outcome"], confounder=notes["site"]
        )  # all that is read of each text is the x


@pytest.mark.parametrize(
    ("changes", "spoil", "message"),
    [
        ({"selection": "oracle"}, {}, "chooses λ on test rows"),
        ({"selection": "reweigted"}, {}, "Did you mean 'reweighted'"),
        ({"epochs": 0}, {}, "epochs.*0"),
        ({"max_length": "many"}, {}, "max_length.*valid integer"),
        ({"label_words": " no"}, {}, "label_words"),
        ({"learning_rate": np.nan}, {}, "learning_rate.*(finite|nan)"),
        ({"validation_fraction": 1}, {}, "between 0 and 1"),
        ({"lambdas": [np.inf]}, {}, "finite number"),
        ({"random_state": -1}, {}, "0 or more"),
        ({"device": "gpu"}, {}, "Unknown device"),
        ({"positive_label": "fine"}, {}, "never takes the value 'fine'"),
        ({}, {"confounder": None}, "needs each text's source"),
        ({}, {"X": "one text"}, "Pass a list"),
        ({}, {"X": ["a", None]}, "position 1"),
        ({}, {"X": ["\ud800"]}, "not valid Unicode"),
        ({}, {"X": ["a"]}, "Lengths differ"),
        ({}, {"X": ["same"] * 120}, "No validation row has label 'ill' with confounder 'Süd'"),
        ({}, {"y": ["a"] * 120}, "exactly two values"),
        ({}, {"y": [0, 1, None] * 40}, "40 missing"),
        ({}, {"y": [0, 1] * 60, "confounder": [0, 1] * 60}, "No training row has label 0"),
    ],
)
def test_bad_input_is_refused_before_a_model_is_loaded(make, notes, tmp_path, changes, spoil, message):
    model = make("hypa", model=tmp_path, **changes)
    with pytest.raises(InputError, match=message):
        model.fit(**{"X": notes["note"], "y": notes["outcome"], "confounder": notes["site"], **spoil})
    assert not hasattr(model, "classes_")


def rows_of(labels):
    return Rows(("",) * len(labels), np.array(labels))


@pytest.mark.parametrize(("train", "validation"), [([2, 900, 2], [5, 0.7]), ([2], [40])])
def test_a_loss_that_blew_up_and_left_nothing_is_an_error(train, validation):
    with pytest.raises(TrainingError, match=r"diverged.*Lower the learning rate \(now 5\)"):
        check_training("CFT", History(train, [], validation), rows_of([0, 1]), 5)


@pytest.mark.filterwarnings("error")
def test_a_model_is_held_to_the_best_constant_score():
    check_training("CFT", History([2, 900, 1], [], [5, 0.5]), rows_of([0, 1]), 5)  # it recovered
    with pytest.warns(UnconfoundWarning, match=r"no better than a constant.* 0\.5, .* 0\.325"):
        check_training("CFT", History([2, 1], [], [0.5]), rows_of([0] * 9 + [1]), 5)
