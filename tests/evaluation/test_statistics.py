import numpy as np
import pandas as pd
import pytest
from scipy import stats

from unconfound.errors import InputError
from unconfound.evaluation.statistics import Interval, holm, paired_p, pairwise_tests, student_interval, welch_p

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("n", [2, 3, 5])
def test_the_tests_and_the_interval_are_scipys(n):
    a, b = np.random.default_rng(n).normal([[0], [1]], [[1], [3]], (2, n))
    assert welch_p(a, b) == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
    assert paired_p(a, b) == pytest.approx(stats.ttest_rel(a, b).pvalue)
    interval = student_interval(a, 0.99)
    assert (interval.low, interval.high) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval(0.99))


def test_values_that_do_not_vary():
    assert student_interval([0.1 + 0.2 - 0.3, 0, 0]) == Interval(0, 0, 0)
    assert np.isnan(student_interval([2]).low)
    assert (welch_p([1, 1], [1, 1]), welch_p([1, 1], [2, 2])) == (1, 0)
    assert welch_p([1, 1, 1], [1, 2, 3]) == pytest.approx(stats.ttest_1samp([1, 2, 3], 1).pvalue)
    assert (paired_p([0.1, 0.7], [0.1, 0.7]), paired_p([0.3, 0.9], [0.1, 0.7])) == (1, 0)


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


def test_pairs_use_the_seeds_that_both_have():
    scores = pd.DataFrame({"a": [1, 2, 4], "b": [2, 5, np.nan], "c": [0, np.nan, np.nan], "d": [0, 0, 1]})
    tests = pairwise_tests(scores)
    assert tests[["first", "second", "seeds"]].to_numpy().tolist() == [["a", "b", 2], ["a", "d", 3], ["b", "d", 2]]
    assert tests.loc[0, "difference"] == -2
    assert tests["paired_holm"].min() == pytest.approx(3 * tests["paired"].min())
    assert pairwise_tests(scores.iloc[:1]).empty


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (student_interval, [[]]),
        (student_interval, [[1, 2], 95]),
        (welch_p, [[1], [1, 2]]),
        (paired_p, [[1, 2], [1, 2, 3]]),
        (holm, [[0.1, np.nan]]),
    ],
)
def test_bad_input_is_refused(function, arguments):
    with pytest.raises(InputError):
        function(*arguments)
