"""A logistic regression on TF-IDF: the counts of words and word pairs, with common ones weighed down."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from unconfound.backend.progress import progress
from unconfound.baselines.heads import Features
from unconfound.errors import InputError
from unconfound.learners.base import Model, Saved
from unconfound.learners.composed import head_of
from unconfound.learners.linear import LinearLearner, LinearModel
from unconfound.learners.rates import Rates, seconds_per_row
from unconfound.learners.settings import WordsSettings
from unconfound.learners.store import Arrays
from unconfound.learners.task import Texts

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese, read by the character
_VOWEL_SIGNS = r"\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0970-\u0dff"  # that \w does not all match
TOKEN = rf"(?:[^\W{_UNSPACED}]+|[{_VOWEL_SIGNS}])+|\S"
VOCABULARY_CHARACTERS = 20_000_000  # the vocabulary is chosen on an even sample of the texts, of about this size
CHUNK_ROWS = 20_000
FILE = "vocabulary.json"


def sample_of(texts: Texts) -> Texts:
    return texts[:: 1 + sum(map(len, texts)) // VOCABULARY_CHARACTERS]


class Words(LinearLearner):
    NAME = "words"
    settings: WordsSettings

    def _vectorizer(self, **options: Any) -> TfidfVectorizer:
        shape = {"token_pattern": TOKEN, "ngram_range": (1, self.settings.ngrams)}
        return TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **shape, **options)

    def reader(self, texts: Texts) -> "Vocabulary":
        def count() -> Vocabulary:
            vectorizer = self._vectorizer(min_df=2, max_features=self.settings.vocabulary)
            try:
                return Vocabulary(self, vectorizer.fit(sample_of(texts)))
            except ValueError as error:
                raise InputError("No word occurs in two training texts. Check the text column, or add rows.") from error

        return self.store.keep((self.settings, texts), count)

    def rates(self, texts: Texts) -> Rates:
        read = self._vectorizer().build_analyzer()
        score = 2 * seconds_per_row(lambda n: list(map(read, texts[:n])), len(texts))  # as much again for the lookup
        return Rates(2 * score, score)

    def restore(self, about: Mapping[str, Any], arrays: Arrays, folder: Path) -> Model:
        vectorizer = self._vectorizer(vocabulary=json.loads((folder / FILE).read_bytes()))
        vectorizer.idf_ = arrays["idf"]
        return LinearModel(Vocabulary(self, vectorizer), head_of(arrays))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    learner: Words
    vectorizer: TfidfVectorizer

    def features(self, texts: Texts) -> Features:
        def count() -> Features:
            starts = progress(range(0, len(texts), CHUNK_ROWS), "counting words", unit="batch")
            return sparse.vstack([self.vectorizer.transform(texts[at : at + CHUNK_ROWS]) for at in starts], "csr")

        return self.learner.store.keep((self, texts), count)

    def save(self, folder: Path) -> Saved:
        (folder / FILE).write_text(json.dumps(self.vectorizer.get_feature_names_out().tolist()), encoding="ascii")
        return {"kind": "words"}, {"idf": self.vectorizer.idf_}
