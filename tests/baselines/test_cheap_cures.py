"""Each cure removes a shortcut planted in synthetic features, and a control that lacks its key step does not."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from unconfound.baselines.backdoor import fit_backdoor
from unconfound.baselines.dfr import cross_fitted_scores, fit_dfr
from unconfound.baselines.heads import linear_head, logistic, spread_of
from unconfound.baselines.leace import fit_eraser, fit_leace
from unconfound.data.cells import cell_shares, whole_counts
from unconfound.data.sampling import cap_cells
from unconfound.errors import InputError
from unconfound.hypa.tangent import Tangent, tune_vector
from unconfound.objectives import Balanced, Objective, Upweighted
from unconfound.training import Schedule, fit


def world(rows, alpha, seed):
    """Column 0 reads Y through noise, column 1 gives Z away, and the rest are noise, all in odd units."""
    rng = np.random.default_rng(seed)
    y, z = np.divmod(rng.permutation(np.repeat(np.arange(4), whole_counts(rows, cell_shares(alpha)))), 2)
    h = rng.normal(size=(rows, 6))
    h[:, 0] += 2 * y - 1
    h[:, 1] = 0.2 * h[:, 1] + 2 * z - 1
    return h * [1, 2, 1, 0.5, 1, 3] + 0.5, y, z


TRAIN, TEST = world(2000, 9, 0), world(4000, 1, 1)


def worst_cell(margins):
    """Accuracy in the worst of the four cells. The best possible is 0.84, and the shortcut brings it to 0.5."""
    _, y, z = TEST
    return min(np.mean((margins > 0)[2 * y + z == cell] == cell // 2) for cell in range(4))


def trained(objective):
    h = torch.tensor(np.c_[TRAIN[0], np.ones(len(TRAIN[0]))], dtype=torch.float32)
    weight = torch.zeros(7, requires_grad=True)

    def batch_loss(batch):
        rows = objective.draw(batch)
        return objective.loss(h[rows] @ weight, rows)

    schedule = Schedule(20, 200, 0.1, linear_decay=True, evaluate_every=200)
    fit([weight], batch_loss, len(h), lambda: 0.0, schedule, 0, "test")
    return linear_head(weight.detach().numpy()[:-1], weight[-1].item())


@pytest.fixture(scope="module")
def plain():
    return linear_head(*logistic(*TRAIN[:2], 1.0))


def test_a_plain_head_takes_the_shortcut_and_equals_scikit_learns(plain):
    assert worst_cell(plain.score(TEST[0])) < 0.55
    reference = make_pipeline(StandardScaler(), LogisticRegression()).fit(*TRAIN[:2])
    assert np.allclose(plain.score(TEST[0]), reference.decision_function(TEST[0]))


def test_balanced_batches_remove_it_only_with_the_true_groups():
    _, y, z = TRAIN
    assert worst_cell(trained(Balanced(y, z)).score(TEST[0])) > 0.78
    assert worst_cell(trained(Balanced(y, np.random.default_rng(0).permutation(z))).score(TEST[0])) < 0.55
    assert worst_cell(trained(Objective(y)).score(TEST[0])) < 0.55


def test_jtt_removes_it_only_when_the_errors_are_the_shortcuts():
    h, y, _ = TRAIN
    wrong = (linear_head(*logistic(h, y, 1e-3)).score(h) > 0) != y  # a first run held back by its penalty
    assert worst_cell(trained(Upweighted(y, wrong)).score(TEST[0])) > 0.65
    assert worst_cell(trained(Upweighted(y, np.random.default_rng(0).permutation(wrong))).score(TEST[0])) < 0.55


def test_a_tangent_step_removes_it_only_on_balanced_rows(plain):
    def tangent(h):  # of a linear model, whose gradient is its features
        return Tangent(plain.score(h).astype(np.float32), np.c_[h, np.ones(len(h))].astype(np.float32), (1, 7))

    def stepped(rows):
        own, y = tangent(TRAIN[0][rows]), TRAIN[1][rows]
        return tangent(TEST[0]).score(tune_vector(own, y, own, y, Schedule(40, 100, 0.05)).value)

    table = pd.DataFrame({"label": TRAIN[1], "confounder": TRAIN[2], "row": range(2000)})
    assert worst_cell(stepped(cap_cells(table, 100)["row"].to_numpy())) > 0.78
    assert worst_cell(stepped(np.arange(400))) < 0.6


def test_dfr_removes_it_only_with_the_true_groups():
    h, y, z = world(1000, 9, 2)
    assert worst_cell(fit_dfr(h, y, z).score(TEST[0])) > 0.78
    assert worst_cell(fit_dfr(h, y, np.random.default_rng(0).permutation(z)).score(TEST[0])) < 0.6


def test_dfrs_penalty_is_l1():
    assert np.flatnonzero(fit_dfr(*world(400, 1, 2), c=0.03).weight).tolist() == [0]


def test_dfr_never_judges_c_on_rows_it_was_fitted_on():
    _, y, z = world(80, 1, 3)
    noise = np.random.default_rng(0).normal(size=(80, 300))
    assert np.mean((fit_dfr(noise, y, z).score(noise) > 0) == y) == 1
    assert np.mean((cross_fitted_scores(noise, y, z, 1.0) > 0) == y) < 0.65


def test_the_back_door_removes_it_only_when_z_is_cheap():
    assert worst_cell(fit_backdoor(*TRAIN, c=0.01).score(TEST[0])) > 0.78
    assert worst_cell(fit_backdoor(*TRAIN, c=0.01, scale=0).score(TEST[0])) < 0.55


def test_the_back_door_averages_probabilities_over_z():
    h, y, z = (column[TRAIN[2] | (np.arange(2000) % 3 == 0) == 1] for column in TRAIN)  # so that P(Z) is not even
    scaler = StandardScaler().fit(h)
    model = LogisticRegression(max_iter=2000).fit(np.c_[scaler.transform(h), 10 * np.eye(2)[z]], y)
    given = [model.predict_proba(np.c_[scaler.transform(h), 10 * np.eye(2)[0 * z + k]])[:, 1] for k in (0, 1)]
    assert z.mean() > 0.7
    assert np.allclose(expit(fit_backdoor(h, y, z).score(h)), (1 - z.mean()) * given[0] + z.mean() * given[1])


def test_leace_removes_it_only_when_fitted_on_balanced_rows():
    assert worst_cell(fit_leace(*TRAIN).score(TEST[0])) > 0.78
    assert worst_cell(fit_leace(*TRAIN, balance=False).score(TEST[0])) < 0.6


@pytest.mark.parametrize("spread", [0, 1e-33, 1e-9])
def test_a_dead_feature_does_not_bring_the_erased_source_back(spread):
    def with_dead(h):
        return np.insert(h, 3, spread * np.random.default_rng(0).normal(size=len(h)), axis=1)

    margins = fit_leace(with_dead(TRAIN[0]), *TRAIN[1:]).score(with_dead(TEST[0]))
    assert np.allclose(margins, fit_leace(*TRAIN).score(TEST[0]))


def test_the_eraser_is_the_packages_and_leaves_equal_means():
    from concept_erasure import LeaceEraser

    h, y, z = TEST
    matrix, shift = fit_eraser(h, y, z)
    erased = h @ matrix + shift
    reference = LeaceEraser.fit(torch.tensor(h), torch.tensor(z), constrain_cov_trace=False)
    assert np.allclose(erased, reference(torch.tensor(h)))
    assert np.allclose(erased[z == 0].mean(axis=0), erased[z == 1].mean(axis=0))
    assert np.allclose(fit_leace(h, y, z).score(h), linear_head(*logistic(erased, y, 1.0)).score(erased))


@pytest.mark.parametrize("cure", [fit_dfr, fit_backdoor, fit_leace])
def test_bad_input_is_named(cure):
    h, y, z = world(40, 1, 0)
    bad = {
        "finite": (h * np.nan, y, z),
        "matrix": (h[:, 0], y, z),
        "Lengths differ": (h, y[1:], z),
        "neither 0 nor 1": (h, y, z + 0.5),
        "No rows have": (h, y, y),
        "C = 0": (h, y, z, 0),
    }
    for message, arguments in bad.items():
        with pytest.raises(InputError, match=message):
            cure(*arguments)


@pytest.mark.parametrize("rows", [100, 1000, 8000])
def test_rows_that_are_all_alike_have_no_spread_to_divide_by(rows):
    alike = np.tile(np.random.default_rng(rows).random(9, np.float32), (rows, 1))
    assert spread_of(sparse.csr_matrix(alike)) == spread_of(alike) == 1
    alike[::2, 0] += 4
    assert [spread_of(sparse.csr_matrix(alike)), spread_of(alike)] == pytest.approx([4, 4], rel=1e-3)
