import numpy as np
import pandas as pd
import pytest

from unconfound.data.cells import cell_counts
from unconfound.data.sampling import Sizes
from unconfound.data.sources import TAGS, add_tag, both_tags, has_early_the, source_benchmark
from unconfound.errors import InputError, UnconfoundWarning


def corpus(name, rows=2000):
    texts = [f"{'the' if i % 10 else 'a'} {name} number {i}" for i in range(rows)]
    return pd.DataFrame({"text": texts, "label": np.arange(rows) // 10 % 2})


def draw(sizes=(400, 100, 200), seed=0, **options):
    return source_benchmark(corpus("cafe"), corpus("kettle"), Sizes(*sizes), seed, **options)


def counts(rows):
    return cell_counts(rows["label"], rows["confounder"]).tolist()


def test_a_tag_follows_each_whole_the():
    assert add_tag("The other, then the end", "a.b") == "The a.b a.b a.b other, then the a.b a.b a.b end"
    assert [has_early_the(text) for text in ("then other", "x" * 36 + " the", "x" * 37 + " the")] == [
        False,
        True,
        False,
    ]


def test_shares_are_exact_and_the_tag_names_the_true_source():
    splits = draw()
    assert (counts(splits.train), counts(splits.validation)) == ([180, 20, 20, 180], [45, 5, 5, 45])
    for ratio, rows in splits.test_rows.items():
        usual = round(100 * ratio)
        assert counts(splits.test.iloc[rows]) == [usual, 100 - usual, 100 - usual, usual]
    for rows in (splits.train, splits.validation, splits.test):
        for z, name in enumerate(("cafe", "kettle")):
            assert rows.loc[rows["confounder"] == z, "text"].str.startswith(f"the {f'{TAGS[z]} ' * 3}{name}").all()
    assert counts(splits.clean_test) == [50] * 4
    assert not splits.clean_test["text"].str.contains("xxx|yyy").any()
    assert counts(both_tags(splits.clean_test)) == [100] * 4


def test_the_test_texts_are_fixed_and_no_text_is_in_two_splits():
    first, second = draw(seed=0), draw(seed=1)
    assert first.test.equals(second.test)
    assert not first.train.equals(second.train)
    assert pd.concat([first.train, first.validation, first.test])["text"].is_unique
    assert not set(first.train["text"]) & set(draw(test_rows="final").test["text"])


def test_a_short_corpus_shrinks_every_split_and_keeps_the_classes_equal():
    with pytest.warns(UnconfoundWarning, match="shrinks"):
        splits = draw((4000, 1000, 2000))
    for rows in (splits.train, splits.validation, *(splits.test.iloc[rows] for rows in splits.test_rows.values())):
        assert rows["label"].mean() == 0.5
    assert np.mean(splits.train["label"] == splits.train["confounder"]) == pytest.approx(0.9, abs=0.005)


def test_an_impossible_ratio_is_refused():
    with pytest.raises(InputError, match="ratio of 1"):
        draw(ratio=1)


def test_at_word_boundaries_punctuation_does_not_hide_the():
    assert (has_early_the("(the end)"), has_early_the("(the end)", "words")) == (False, True)
    assert add_tag("(the end)", "a.b", "words") == "(the a.b a.b a.b end)"


def test_splits_sized_separately_keep_their_ratio():
    with pytest.warns(UnconfoundWarning, match="that split shrinks"):
        splits = draw((400, 100, 4000), sizing="separate")
    assert (counts(splits.train), counts(splits.validation)) == ([180, 20, 20, 180], [45, 5, 5, 45])
    usual, rare, *_ = counts(splits.test.iloc[splits.test_rows[0.9]])
    assert usual / (usual + rare) == pytest.approx(0.9, abs=0.005)
    assert usual < 250


def test_commas_go_only_where_one_corpus_has_lost_them():
    def commas(first, second):
        texts = source_benchmark(corpus(first), corpus(second), Sizes(400, 100, 200), 0).train["text"]
        return texts.str.contains(",").mean(), texts.str.contains('"').mean()

    assert commas("cafe", 'a "kettle", new') == (0, 0)
    assert commas("cafe, old", 'a "kettle", new') == (1, 0)
