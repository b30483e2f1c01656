"""The two forms of Eq. 3, against plain references."""

import math

import pytest
import torch

from unconfound.cft.invariance import contrastive_loss, softmax_entropy_loss
from unconfound.errors import InputError

LOSSES = [softmax_entropy_loss, contrastive_loss]


@pytest.fixture
def views():
    c, noise = torch.randn(2, 12, 5, generator=torch.Generator().manual_seed(0))
    return c, c + 0.5 * noise


def plain_contrastive(c0, c1):
    def one_way(a, b):
        distances = [[math.dist(row, other) ** 2 for other in b.tolist()] for row in a.tolist()]
        return sum(row[i] + math.log(sum(math.exp(-d) for d in row)) for i, row in enumerate(distances)) / len(a)

    return (one_way(c0, c1) + one_way(c1, c0)) / 2


@pytest.mark.parametrize("offset", [0, 1000])
def test_contrastive_loss_matches_a_plain_loop_even_far_from_the_origin(views, offset):
    c0, c1 = (view + offset for view in views)
    assert contrastive_loss(c0, c1).item() == pytest.approx(plain_contrastive(c0, c1), abs=1e-5)


def test_softmax_entropy_loss_is_the_mean_error_minus_each_rows_entropy_per_dimension(views):
    entropy = sum(torch.distributions.Categorical(logits=view).entropy().mean() / 5 for view in views)
    expected = (views[0] - views[1]).square().mean() - entropy
    assert softmax_entropy_loss(*views).item() == pytest.approx(expected.item(), abs=1e-6)


def test_only_the_authors_form_prefers_a_constant_to_a_perfect_code(views):
    perfect, constant = views[0], torch.ones(12, 5)
    assert softmax_entropy_loss(constant, constant).item() == pytest.approx(-2 * math.log(5) / 5)
    assert softmax_entropy_loss(constant, constant) < softmax_entropy_loss(perfect, perfect)
    assert contrastive_loss(constant, constant).item() == pytest.approx(math.log(12))
    assert contrastive_loss(constant, constant) > contrastive_loss(perfect, perfect) + 1


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("rows", "scale"), [(1, 1), (12, 1e4)])
def test_both_views_get_finite_gradients_for_one_row_or_huge_values(views, loss, rows, scale):
    c0, c1 = ((view[:rows] * scale).requires_grad_() for view in views)
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(loss(c0, c1), [c0, c1]))


@pytest.mark.parametrize("loss", LOSSES)
def test_mixed_precision_does_not_round_the_loss(views, loss):
    c0, c1 = (view.bfloat16() for view in views)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = loss(c0, c1)
    assert mixed.item() == pytest.approx(loss(c0.double(), c1.double()).item(), abs=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_no_value_is_read_back_to_the_host(views, loss):
    class Unreadable(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            if function.__name__ in {"item", "tolist", "numpy", "cpu", "nonzero", "__bool__", "__float__", "__int__"}:
                raise RuntimeError("read back")
            return super().__torch_function__(function, types, args, kwargs)

    value = loss(*(view.as_subclass(Unreadable) for view in views))
    assert value.shape == ()
    with pytest.raises(RuntimeError, match="read back"):
        value.item()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shapes", [((4, 3), (4, 1)), ((4, 3), (5, 3)), ((4,), (4,)), ((0, 3), (0, 3))])
def test_views_of_the_wrong_shape_are_refused(loss, shapes):
    with pytest.raises(InputError, match="same shape"):
        loss(*map(torch.zeros, shapes))
