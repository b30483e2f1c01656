import pandas as pd
import pytest

from unconfound.data.injection import SUFFIXES, add_suffix, has_stop_words, remove_suffix, suffix_benchmark
from unconfound.data.sampling import Sizes
from unconfound.errors import InputError

SIZES = Sizes(200, 40, 60)
TABLE = pd.DataFrame(
    # Rows 2000 and up differ from the first 2000 only after the 40th word; every fifth row lacks "and".
    {"text": f"the cat {i % 2000} {'or' if i % 5 == 0 else 'and'} dog " + "word " * 40 + str(i), "label": i % 2}
    for i in range(3000)
)


def agreement(rows):
    shown = rows["text"].str.contains(SUFFIXES[1]).astype(int)
    assert (shown == rows["confounder"]).all()
    return (shown == rows["label"]).groupby(rows["label"]).mean().tolist()


def test_only_whole_stop_words_get_the_suffix():
    assert add_suffix("The band and the theme", "xx") == "Thexx band andxx thexx theme"
    assert add_suffix("in the end", "yy", level=3) == "in theyy theyy theyy end"


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_removing_a_suffix_gives_the_text_back(suffix, level):
    text = "The band and the theme"
    assert remove_suffix(add_suffix(text, suffix, level)) == text


def test_the_filter_looks_at_the_first_thirty_words():
    assert has_stop_words("word " * 28 + "the and")
    assert not has_stop_words("word " * 29 + "the and")
    assert not has_stop_words("the the and", min_count=2)


def test_shares_are_exact_in_each_class():
    splits = suffix_benchmark(TABLE, SIZES, 0)
    assert agreement(splits.train) == agreement(splits.validation) == [0.9, 0.9]
    assert list(splits.test_rows) == [0.9, 0.7, 0.5, 0.3, 0.1]
    for ratio, rows in splits.test_rows.items():
        assert agreement(splits.test.iloc[rows]) == [ratio, ratio]
        assert (
            splits.test.iloc[rows]["text"].str.replace("xxxxx|yyyyy", "", regex=True).tolist()
            == splits.clean_test["text"].tolist()
        )


def test_test_texts_are_fixed_across_seeds_and_never_trained_on():
    first, second = (suffix_benchmark(TABLE, SIZES, seed) for seed in (0, 1))
    assert first.test.equals(second.test)
    assert not first.train.equals(second.train)
    plain = pd.concat([first.train, first.validation, first.clean_test])["text"].str.replace(
        "xxxxx|yyyyy", "", regex=True
    )
    assert plain.is_unique
    assert (plain.str.split().str.len() == 40).all()


def test_impossible_ratio():
    with pytest.raises(InputError, match="between 0 and 1"):
        suffix_benchmark(TABLE, SIZES, 0, ratio=90)


def test_at_word_boundaries_punctuation_does_not_hide_a_stop_word():
    text = '"The band, and; other'
    assert (has_stop_words(text), has_stop_words(text, boundaries="words")) == (False, True)
    assert add_suffix(text, "xx", boundaries="words") == '"Thexx band, andxx; other'
    table = TABLE.assign(text=TABLE["text"].str.replace(" and ", " and, "))
    assert suffix_benchmark(table, SIZES, 0, boundaries="words").train["text"].str.contains("and[xy]{5},").all()
    with pytest.raises(InputError, match="boundaries"):
        add_suffix(text, "xx", boundaries="commas")


@pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")
def test_a_short_test_pool_need_not_shrink_the_training_rows():
    together, separate = (
        suffix_benchmark(TABLE, Sizes(200, 40, 5000), 0, sizing=sizing) for sizing in ("together", "separate")
    )
    assert len(together.train) < 20
    assert (len(separate.train), len(separate.validation), len(separate.test)) == (200, 40, len(together.test))
