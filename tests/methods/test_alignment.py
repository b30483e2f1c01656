"""CDANN and CORAL. A text has a word that agrees with its class 80% of the time, and a source that does so 90%."""

import numpy as np
import pytest
import torch

from unconfound.backend.runtime import choose_runtime
from unconfound.errors import InputError
from unconfound.learners.registry import LEARNERS
from unconfound.learners.task import Rows, Task
from unconfound.methods.cdann import Cdann
from unconfound.methods.coral import Coral
from unconfound.methods.registry import METHODS


def draw(rows, link, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    z, hint = y ^ (rng.random(rows) > link), y ^ (rng.random(rows) > 0.8)
    return Rows(tuple(f"{['film', 'story'][a]} {['bad', 'good'][b]}" for a, b in zip(z, hint, strict=True)), y, z)


@pytest.mark.parametrize("method", ["CDANN", "CORAL"])
def test_it_survives_a_reversed_link_and_without_its_penalty_does_not(method, tiny_bert):
    kind, changes = LEARNERS["encoder"], {"epochs": 6, "max_length": 6, "batch_size": 64, "learning_rate": 3e-3}
    learner = kind(kind.settings.for_table({"model": tiny_bert, **changes}, 1000), runtime=choose_runtime("cpu"))
    task, test = Task(draw(1000, 0.9, 0), draw(400, 0.9, 50)), draw(400, 0.1, 2)
    cured, control = (METHODS[method].fit(learner, task, **options).model(0) for options in ({}, {"strength": 0}))
    assert np.mean(cured.logits(test.texts).argmax(1) == test.labels) > 0.75
    assert np.mean(control.logits(test.texts).argmax(1) == test.labels) < 0.25
    assert not METHODS[method].entrant


Y, Z = np.divmod(np.repeat([0, 1, 2, 3, 4, 6, 7, 8], 6), 3)  # three classes and three sources, with one cell empty
ROWS = np.arange(len(Y))


def test_coral_sees_a_sources_mean_and_spread_but_not_a_classs():
    noise = torch.randn(6, 4, generator=torch.Generator().manual_seed(0))
    noise, y, z = (noise - noise.mean(0)).repeat(8, 1), torch.tensor(Y)[:, None], torch.tensor(Z)[:, None]
    coral = Coral(Y, Z, 1.0)
    assert coral.feature_loss(noise * (1 + y) + y, ROWS) == pytest.approx(0, abs=1e-9)
    assert coral.feature_loss(noise + z, ROWS) == pytest.approx((2 + 0.5 + 2) / 8)
    assert coral.feature_loss(noise * (1 + z), ROWS) > 0.1


def test_the_adversary_chooses_inside_a_class_and_the_encoder_gets_its_gradient_reversed():
    features = torch.randn(len(Y), 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    cdann = Cdann(Y, Z, 2.0)
    own = cdann.own_parameters(4, choose_runtime("cpu"), 0)
    logits, cells = cdann.network(features), ROWS // 6
    rivals = [np.unique(cells[label == Y]) for label in Y]
    plain = torch.stack([logits[i, rivals[i]].logsumexp(0) - logits[i, cells[i]] for i in ROWS]).mean()
    found, expected = (
        torch.autograd.grad(loss, [features, own[0]]) for loss in (cdann.feature_loss(features, ROWS), plain)
    )
    torch.testing.assert_close(found, (-2 * expected[0], expected[1]))
    with pytest.raises(InputError, match="strength of -1"):
        Cdann(Y, Z, -1)
