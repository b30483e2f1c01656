"""The method in a table is the method that a user gets."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from unconfound import CFTClassifier, HyPAClassifier, RobustClassifier, load
from unconfound.learners.registry import LEARNERS
from unconfound.learners.task import Rows, Task
from unconfound.methods.base import Method
from unconfound.methods.cost import Cost
from unconfound.methods.registry import METHODS
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.run import Run, cheap_learners

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")
SEED = 3
SIZES = {"train": 48, "validation": 48, "test": 16}
SMALL = {"hypa.rows": SIZES, "cft.rows": SIZES, "hypa.validation_per_cell": None, "cft.ratio": 0.75}
SMALL |= {"hypa.task.warmup_steps": 0, "hypa.lambdas": [-1, 1], "hypa.kappas": [0.5], "cft.tuning.batch_size": 16}
SMALL |= {"leaderboard": {"words": {}} | {name: {"model": "tiny-bert"} for name in ("embeddings", "words+embeddings")}}
PAIRS = [(name, learner) for name, method in METHODS.items() for learner in method.learners]
PAIRS = [pair for pair in PAIRS if not {"adapted", "features"} & set(pair)]  # these need a batch, and a matrix


@pytest.fixture(scope="module")
def runs():
    """At an α above 1, where the corpus's coding of Z is the one that an estimator works out from the rows."""
    return {"prompt": HypaRun("smoke", 5.0, SEED, "cpu", SMALL), "encoder": CftRun("smoke", SEED, "cpu", SMALL)}


def fitted_as_in(run, estimator):
    rows = pd.concat([run.tables["train"], run.tables["validation"]])
    split = np.split(np.arange(len(rows)), [len(run.tables["train"])])
    with patch("unconfound.estimators.tasks._shuffled", lambda places, _: places):  # so the batches are the run's too
        return estimator.fit(rows["text"], rows["label"], rows["confounder"], split=split)


@pytest.mark.parametrize(("method", "learner"), PAIRS)
def test_the_estimator_gives_the_sweeps_scores_and_so_does_its_saved_copy(runs, method, learner, tmp_path):
    run = runs.get(learner, runs["encoder"])
    cheap = next((each for each in cheap_learners(run.profile, "cpu") if learner == each.NAME), run.learner)
    settings = cheap.settings.model_dump(include=set(LEARNERS[learner].settings.model_fields) - {"model"})
    model = None if learner == "words" else cheap.source
    estimator = fitted_as_in(run, RobustClassifier(method, learner, model, SEED, settings=settings, device="cpu"))
    estimator.calibration_ = None  # a sweep records each method's own threshold
    found = estimator.decision_function(run.texts("test"))
    run = Run(run.data, cheap) if LEARNERS[learner].cheap else run
    np.testing.assert_allclose(found, run.margins(run.fit(method).model), atol=1e-6)
    estimator.save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").decision_function(run.texts("test")), found, atol=1e-6)


def test_the_papers_own_estimators_are_those_methods(runs):
    usual = {"device": "cpu", "random_state": SEED, "epochs": 2, "max_length": 20}
    for name, learner, kind in (("HyPA", "prompt", HyPAClassifier), ("CFT", "encoder", CFTClassifier)):
        run, texts = runs[learner], runs[learner].texts("test")
        own = fitted_as_in(run, kind(run.model_path, **usual))
        general = RobustClassifier(name, model=run.model_path, random_state=SEED, device="cpu")
        general = fitted_as_in(run, general.set_params(settings={"epochs": 2, "max_length": 20}))
        own.calibration_ = general.calibration_ = None  # the preset of CFT is calibrated with no source
        np.testing.assert_array_equal(own.decision_function(texts), general.decision_function(texts))


@pytest.mark.parametrize(
    ("needs", "seen"), [("never", []), ("validation", ["choice"]), ("training", ["train", "choice"])]
)
def test_a_method_is_shown_only_the_sources_that_it_says_it_needs(runs, needs, seen):
    shown, rows = [], Rows(("a", "b"), np.arange(2), np.arange(2))
    spy = Method("spy", lambda _, task: shown.append(task), "", "", Cost(), needs)
    spy.fit(runs["encoder"].learner, Task(rows, rows, known=rows))
    assert [part for part in ("train", "choice") if getattr(shown[0], part).sources is not None] == seen
