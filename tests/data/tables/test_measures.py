"""The fairness gaps, the inspection and their figures."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats.contingency import relative_risk
from sklearn.metrics import confusion_matrix

from unconfound import shift_report
from unconfound.data.cells import cell_weights
from unconfound.data.inspection import alpha_interval, inspect_examples
from unconfound.errors import InputError
from unconfound.evaluation.fairness import fairness_gaps
from unconfound.plots.curves import plot_shift_curves
from unconfound.plots.theme import METHOD_COLOURS


def scored(seed):
    rng = np.random.default_rng(seed)
    y, z = rng.integers(0, 2, (2, 400))
    return y, np.round(y - z + rng.normal(size=400), 1), z


@pytest.mark.parametrize("alpha", [None, 0.2, 5])
@pytest.mark.parametrize("threshold", [0, 0.5])
def test_rates_agree_with_weighted_confusion_matrices(alpha, threshold):
    y, s, z = scored(0)
    weights = np.ones(len(y)) if alpha is None else cell_weights(y, z, alpha)
    first, second, pooled = (
        confusion_matrix(y[rows], s[rows] > threshold, sample_weight=weights[rows], normalize="true")[:, 1]
        for rows in (z == 0, z == 1, z >= 0)
    )
    gaps = fairness_gaps(y, s, z, threshold=threshold, alpha=alpha)
    assert [gaps.delta_fpr, gaps.delta_tpr] == pytest.approx(abs(first - second))
    assert [gaps.fpr[1], gaps.tpr[1]] == pytest.approx(second)
    assert [gaps.overall_fpr, gaps.overall_tpr] == pytest.approx(pooled)


def test_gaps_need_every_cell_and_a_real_threshold():
    with pytest.raises(InputError, match="No rows have Y=1, Z=1"):
        fairness_gaps([0, 0, 1], [0, 0, 1], [0, 1, 0])
    with pytest.raises(InputError, match="threshold nan"):
        fairness_gaps(*scored(0), threshold=float("nan"))


def test_the_interval_of_alpha_agrees_with_scipy():
    reference = relative_risk(12, 12 + 70, 45, 45 + 30).confidence_interval(0.95)
    assert alpha_interval(np.array([30, 70, 45, 12])) == pytest.approx(tuple(reference))


def test_a_flat_curve_is_not_magnified():
    y, _, z = scored(0)
    low, high = plot_shift_curves(shift_report(y, np.arange(400) / 400 + 0.9 * y, z), ax=Figure().subplots()).get_ylim()
    assert high - low >= 0.1


def test_duplicates_are_counted_with_their_conflicts():
    texts = ["A b", "a  B ", "c", "d", "c", "e"]
    found = inspect_examples(texts, [0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 1, 0])
    assert (found.duplicates, found.conflicting_texts, found.distinct_cells) == (2, 1, (1, 1, 1, 1))


@pytest.mark.parametrize(("distinct", "enough"), [(800, True), (799, False)])
def test_only_distinct_texts_count_towards_enough_rows(distinct, enough):
    rows = np.arange(1600)
    assert inspect_examples([str(min(i, distinct - 1)) for i in rows], rows % 2, rows // 2 % 2).enough_rows is enough


def test_curves_show_the_mean_over_seeds_in_the_method_s_colour():
    reports = [shift_report(*scored(seed), alpha_train=0.2) for seed in (0, 1)]
    ax = plot_shift_curves({"$mine^$": reports[0], "HyPA": reports}, ax=Figure().subplots())
    ax.figure.draw_without_rendering()  # would fail if the name were read as maths
    mine, hypa, mark = ax.lines
    assert hypa.get_ydata() == pytest.approx((reports[0].curve["auprc"] + reports[1].curve["auprc"]).to_numpy() / 2)
    assert hypa.get_color() == METHOD_COLOURS["HyPA"] != mine.get_color()
    assert (ax.get_xscale(), mark.get_xdata()[0]) == ("log", 0.2)
