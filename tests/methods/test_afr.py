import numpy as np
import pytest

from unconfound import RobustClassifier, cell_report
from unconfound.comparison.entrants import line_up
from unconfound.learners.task import Rows
from unconfound.methods.afr import row_weights
from unconfound.sweeps.profiles import load_profile


def test_hard_rows_weigh_more_and_each_class_the_same():
    logits = np.log([[0.9, 0.1], [0.4, 0.6], [0.5, 0.5]])
    weights = row_weights(logits, Rows(("",) * 3, np.array([0, 0, 1])), gamma=2)
    assert weights[1] / weights[0] == pytest.approx(np.exp(2 * (0.9 - 0.4)))
    assert (weights[:2].sum(), weights[2]) == pytest.approx((1, 1))


def test_it_lifts_the_worst_cell_without_being_told_the_source(shortcut_rows):
    train, test = shortcut_rows(2000, 0.9, seed=0), shortcut_rows(1000, 0.5, seed=1)
    worst = []
    for method, options in (("plain", None), ("AFR", {"gamma": 0}), ("AFR", None)):
        model = RobustClassifier(method, "words", options=options).fit(train["text"], train["label"])
        worst.append(cell_report(test["label"], model.predict(test["text"]), test["source"]).worst_accuracy)
    assert worst[2] > max(worst[:2]) + 0.01


def test_its_registration_puts_it_in_compare_and_the_head_to_head():
    contest = load_profile("quick").contest
    assert "AFR" in set(contest.language_model) & set(contest.encoder)
    assert [learner for method, learner in line_up(None, None, 2, 2) if method.name == "AFR"] == ["words", "embeddings"]
