import numpy as np
import pytest
import torch
import torch.nn.functional as F

from unconfound.data.cells import cell_counts, cell_shares, whole_counts
from unconfound.errors import InputError
from unconfound.objectives import Balanced, GroupDro, Irm, Objective, Upweighted
from unconfound.training import Schedule, fit

CELLS = np.repeat(np.arange(4), whole_counts(2400, cell_shares(5)))
Y, Z = CELLS // 2, CELLS % 2


def weights_learnt(objective):
    """A linear model on a noisy reading of the label, and on the source. Bayes' weights are 2 and ln 5."""
    content = 2 * Y - 1 + np.random.default_rng(0).normal(size=len(Y))
    x, w = torch.tensor(np.c_[content, 2 * Z - 1]).float(), torch.zeros(2, requires_grad=True)

    def batch_loss(batch):
        batch = objective.draw(batch)
        return objective.loss(x[batch] @ w, batch)

    fit([w], batch_loss, len(Y), lambda: 0.0, Schedule(15, 200, 0.1, linear_decay=True, evaluate_every=999), 0, "test")
    return w.tolist()


def test_plain_training_takes_the_shortcut_and_balanced_batches_do_not():
    assert weights_learnt(Objective(Y)) == pytest.approx([2, np.log(5)], abs=0.25)
    for objective in (Balanced(Y, Z), GroupDro(Y, Z)):
        assert weights_learnt(objective) == pytest.approx([2, 0], abs=0.25)


def test_a_batch_is_balanced_over_what_the_method_names():
    batch = np.arange(400)
    rows = Balanced(Y, Z).draw(batch)
    assert cell_counts(Y[rows], Z[rows]).tolist() == [100] * 4
    rows = Irm(Y, Z).draw(batch)
    assert Z[rows].tolist() == [0] * 200 + [1] * 200
    assert np.mean(Y[rows] == Z[rows]) > 0.75  # IRM balances the environments, and leaves the shortcut in
    assert not np.array_equal(rows, Irm(Y, Z).draw(batch + 1))


def test_group_dro_moves_its_weight_to_the_worst_cell():
    dro = GroupDro(Y, Z, step=0.5)
    rows = dro.draw(np.arange(8))
    margins = torch.tensor([-3.0, -3, 2, 2, 3, 3, 3, 3])  # wrong in cell 1 only
    losses = F.softplus(torch.tensor([-3.0, 2, -3, -3]))
    for steps in (1, 2):
        q = torch.exp(0.5 * steps * losses)
        assert dro.loss(margins, rows).item() == pytest.approx((q @ losses / q.sum()).item())
    assert dro.loss(margins, rows) > losses.mean()
    dro.restart()
    assert dro.loss(margins, rows) == GroupDro(Y, Z, step=0.5).loss(margins, rows)


def test_irms_penalty_is_the_squared_slope_in_a_dummy_factor():
    rows = np.repeat(Irm(Y, Z).draw(np.arange(8)), 2)  # equal halves, so that the estimate is the square itself
    margins, w = torch.linspace(-2, 3, 8).repeat_interleave(2), torch.ones((), requires_grad=True)
    targets = torch.tensor(Y[rows]).float()
    risks = [F.binary_cross_entropy_with_logits(w * margins[e], targets[e]) for e in (slice(8), slice(8, 16))]
    expected = sum(risk + 7 * torch.autograd.grad(risk, w)[0] ** 2 for risk in risks) / 2
    assert Irm(Y, Z, penalty=7).loss(margins, rows).item() == pytest.approx(expected.item(), rel=1e-5)
    assert expected > sum(risks) / 2 + 0.05


def test_jtt_draws_the_errors_six_times_as_often():
    wrong = np.arange(len(Y)) < len(Y) // 7
    assert wrong[Upweighted(Y, wrong).draw(np.arange(8000))].mean() == pytest.approx(0.5, abs=0.02)


def test_objectives_that_differ_have_different_identities():
    from unconfound.learners.store import fingerprint

    class_of = [Objective(Y), Objective(Z), Balanced(Y, Z), Balanced(Y, Z, seed=1), GroupDro(Y, Z)]
    tuned = [GroupDro(Y, Z, step=1), Irm(Y, Z), Irm(Y, Z, penalty=100), Upweighted(Y, Y != Z), Upweighted(Y, Y == Z)]
    assert len({fingerprint(each.identity()) for each in class_of + tuned}) == 10


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Balanced(Y, Y), "No rows have Y=0, Z=1"),
        (lambda: Irm(Y, Z, penalty=-1), "penalty weight of -1"),
        (lambda: GroupDro(Y, Z, step=float("nan")), "step of nan"),
        (lambda: Upweighted(Y, Y, weight=0), "weight of 0"),
        (lambda: Balanced(Y, Z[:5]), "5"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
