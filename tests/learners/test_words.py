import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from unconfound import RobustClassifier
from unconfound.data.text import tokens
from unconfound.errors import InputError
from unconfound.learners.settings import WordsSettings
from unconfound.learners.words import Words


@pytest.mark.parametrize("ngrams", [1, 2, 3])
def test_the_hashed_features_are_scikit_learns_in_another_order(shortcut_rows, ngrams):
    train, new = (tuple(shortcut_rows(200, 0.7, seed)["text"]) for seed in (0, 1))
    shape = {"tokenizer": tokens, "token_pattern": None, "ngram_range": (1, ngrams)}
    expected = TfidfVectorizer(min_df=2, sublinear_tf=True, **shape).fit(train).transform(new)
    found = Words(WordsSettings(ngrams=ngrams)).reader(train).features(new)
    assert found.shape == expected.shape
    np.testing.assert_allclose((found @ found.T).toarray(), (expected @ expected.T).toarray(), atol=1e-5)


def test_texts_that_share_no_word_are_refused():
    with pytest.raises(InputError, match="No word occurs in two"):
        RobustClassifier("plain", "words").fit([f"w{i}" for i in range(20)], [0, 1] * 10)
