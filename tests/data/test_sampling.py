import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unconfound.data.binary import to_binary
from unconfound.data.cells import cell_counts, cell_shares, cell_weights, measure_alpha, whole_counts
from unconfound.data.corpora import load_corpus
from unconfound.data.sampling import Sizes, cap_cells, distinct_rows, draw_splits, text_key
from unconfound.errors import InputError, UnconfoundWarning

SIZES = Sizes(240, 120, 80)


def corpus(rows=6000, groups=None):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"text": [f"text {i}" for i in range(rows)]})
    table = table.assign(label=rng.integers(2, size=rows), confounder=rng.integers(2, size=rows))
    return table.assign(group=rng.integers(groups, size=rows)) if groups else table


def counts(rows):
    return cell_counts(rows["label"], rows["confounder"]).tolist()


def test_shares_worked_out_on_paper():
    assert cell_shares(5) == pytest.approx([5 / 12, 1 / 12, 1 / 12, 5 / 12])
    assert cell_shares(9) == pytest.approx([0.45, 0.05, 0.05, 0.45])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(0.2, 5), st.floats(0.05, 0.19), st.floats(0.1, 0.9), st.integers(1, 999))
def test_shares_have_the_asked_marginals_and_alpha(alpha, p_label, p_confounder, rows):
    s = cell_shares(alpha, p_label, p_confounder)
    assert [s.sum(), s[2] + s[3], s[1] + s[3]] == pytest.approx([1, p_label, p_confounder])
    assert (s[3] / p_confounder) / (s[2] / (1 - p_confounder)) == pytest.approx(alpha)
    assert whole_counts(rows, s).sum() == rows
    assert abs(whole_counts(rows, s) - rows * s).max() < 1


@pytest.mark.parametrize("alpha", [0, -1, float("nan"), float("inf"), "5", None, True])
def test_impossible_alpha(alpha):
    with pytest.raises(InputError, match=r"impossible.*above 0"):
        draw_splits(corpus(), alpha, SIZES, 0)


def test_alpha_that_the_marginals_forbid():
    with pytest.raises(InputError, match=r"P\(Y=1\|Z=1\) would be 1.5"):
        cell_shares(5, p_label=0.9)


def test_exact_counts_and_one_test_pool_for_every_alpha():
    low, high = (draw_splits(corpus(), alpha, SIZES, 0) for alpha in (0.2, 5))
    assert [counts(low.train), counts(low.validation), counts(low.test)] == [
        [20, 100, 100, 20],
        [10, 50, 50, 10],
        [20] * 4,
    ]
    assert measure_alpha(high.train["label"], high.train["confounder"]) == pytest.approx(5)
    assert low.test.equals(high.test)


@pytest.mark.parametrize("seed", range(3))
def test_no_text_or_group_is_in_two_splits(seed):
    table = corpus(groups=2000)
    copies = table.iloc[:300].assign(
        text=lambda t: "  " + t["text"].str.upper(), group=lambda t: t["group"][::-1].values
    )
    table = pd.concat([table, copies])
    splits = draw_splits(table, 5, SIZES, seed)
    rows = pd.concat(vars(splits), names=["split", "row"]).reset_index()
    assert not text_key(rows["text"]).duplicated().any()
    # A text belongs to every group that held a copy of it.
    every = rows.assign(key=text_key(rows["text"]))[["split", "key"]].merge(
        table.assign(key=text_key(table["text"]).values)
    )
    assert every.groupby("group")["split"].nunique().max() == 1


def test_rows_without_a_group_are_their_own():
    assert distinct_rows(corpus(50).assign(group=None))["unit"].nunique() == 50


def test_final_rows_are_never_seen_in_development_or_training():
    table = corpus()
    final = {
        text
        for seed in range(3)
        for text in draw_splits(table.sample(frac=1, random_state=seed), 1, SIZES, seed, "final").test["text"]
    }
    for seed in range(3):
        development, recorded = draw_splits(table, 5, SIZES, seed), draw_splits(table, 5, SIZES, seed, "final")
        others = pd.concat([*vars(development).values(), recorded.train, recorded.validation])
        assert not final & set(others["text"])


def test_the_seed_decides_the_rows():
    first, again, other = (draw_splits(corpus(), 5, SIZES, seed).train for seed in (0, 0, 1))
    assert first.equals(again)
    assert set(first["text"]) != set(other["text"])


def test_a_short_cell_shrinks_every_split_by_one_ratio():
    with pytest.warns(UnconfoundWarning, match="every split shrinks"):
        splits = draw_splits(corpus(), 5, Sizes(4800, 2400, 1600), 0)
    assert len(splits.validation) / len(splits.train) == pytest.approx(1 / 2, abs=0.01)
    assert len(splits.test) / len(splits.train) == pytest.approx(1 / 3, abs=0.01)
    assert splits.train["text"].is_unique


def test_an_empty_cell_is_named():
    with pytest.raises(InputError, match="Y=1, Z=1 has 0 rows"):
        draw_splits(corpus().query("not (label == 1 and confounder == 1)"), 5, SIZES, 0)


def test_capped_cells_are_weighted_back_to_alpha():
    capped = cap_cells(draw_splits(corpus(), 5, SIZES, 0).validation, 15)
    assert counts(capped) == [15, 10, 10, 15]
    weights = cell_weights(capped["label"], capped["confounder"], 5)
    assert capped.assign(w=weights).groupby(["label", "confounder"])["w"].sum().tolist() == pytest.approx(
        cell_shares(5)
    )


def test_any_two_values_are_coded_in_sorted_order():
    assert to_binary(pd.Series(["west", "east", "west"], index=[9, 3, 5]), "z")[0].tolist() == [1, 0, 1]
    assert to_binary([10, 9], "z")[0].tolist() == [1, 0]
    codes, classes = to_binary(["b", "a"], "z", positive="a")
    assert (codes.tolist(), classes.tolist()) == ([0, 1], ["b", "a"])


def test_the_embedded_reviews():
    table = load_corpus("movie_reviews")
    assert counts(table) == [12500, 4265, 12500, 4265]
    assert not table["text"].str.contains("<br />", regex=False).any()


def test_sized_separately_a_short_cell_shrinks_only_its_own_split():
    splits = draw_splits(corpus(), 5, Sizes(240, 120, 1200), 0, sizing="separate")
    assert (counts(splits.train), counts(splits.validation)) == ([100, 20, 20, 100], [50, 10, 10, 50])
    assert min(counts(splits.test)) < max(counts(splits.test)) == 300  # a short cell gives all it has
    with pytest.warns(UnconfoundWarning, match="that split shrinks"):
        splits = draw_splits(corpus(), 5, Sizes(24_000, 2400, 80), 0, sizing="separate")
    assert counts(splits.test) == [20] * 4
    assert measure_alpha(splits.train["label"], splits.train["confounder"]) == pytest.approx(5, rel=0.01)
    with pytest.raises(InputError, match="sizing"):
        draw_splits(corpus(), 5, SIZES, 0, sizing="apart")
