"""Every method on every learner that has a network, from fitting on a GPU to scoring on a machine without one."""

import numpy as np
import pytest

from unconfound import RobustClassifier, load
from unconfound.methods.registry import METHODS

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore::unconfound.UnconfoundWarning")]
SETTINGS = {
    "embeddings": {},
    "encoder": {"epochs": 2, "learning_rate": 5e-3, "max_length": 12, "batch_size": 32},
    "prompt": {"epochs": 1, "prompt_length": 4, "lambdas": [-1, 1], "batch_size": 32, "template": "{text} it was"},
}
PAIRS = [(name, learner) for name, method in METHODS.items() for learner in method.learners if learner in SETTINGS]


@pytest.mark.parametrize(("name", "learner"), PAIRS)
def test_a_model_fitted_on_cuda_scores_alike_on_the_cpu(notes, tiny_gpt2, tiny_bert, tmp_path, name, learner):
    weights = tiny_gpt2 if learner == "prompt" else tiny_bert
    model = RobustClassifier(name, learner, weights, settings=SETTINGS[learner], device="cuda")
    model.fit(notes["note"], notes["outcome"], notes["site"]).save(tmp_path / "model")
    found = model.predict_proba(notes["note"])
    np.testing.assert_allclose(load(tmp_path / "model", device="cuda").predict_proba(notes["note"]), found, atol=1e-3)
    np.testing.assert_allclose(load(tmp_path / "model", device="cpu").predict_proba(notes["note"]), found, atol=0.05)
