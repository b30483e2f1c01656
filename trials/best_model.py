"""Is the model that ``compare`` saves as good as fifteen lines of scikit-learn? Prints ``results/best_model.csv``.

Name the corpora. Each gives 20 tables with a shortcut and 5 without, in about five minutes of one core. Every model is
scored on development rows that no table has.
"""

import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from unconfound import cell_report, compare, shift_report
from unconfound.data.cells import even_weights
from unconfound.data.corpora import load_corpus
from unconfound.data.sampling import Sizes, cap_cells, draw_splits
from unconfound.learners.embeddings import Embeddings
from unconfound.learners.settings import EmbeddingsSettings

TABLES = [*((0.2, seed) for seed in range(20)), *((1.0, seed) for seed in range(5))]
COLUMNS = {"text": "text", "label": "label", "confounder": "confounder"}
VECTORS: dict[str, Any] = {}


def embed_once(learner: Embeddings, texts: Sequence[str], embed: Any = Embeddings.embed) -> Any:
    """The tables share most of their texts."""
    if new := [text for text in texts if text not in VECTORS]:
        VECTORS.update(zip(new, embed(learner, new), strict=True))
    return np.stack([VECTORS[text] for text in texts])


def trial(name: str, encoder: Embeddings) -> Iterator[dict[str, Any]]:
    corpus = cap_cells(load_corpus(name).sample(frac=1, random_state=0), 2200)
    corpus["text"] = [" ".join(text.split()[-50:]) for text in corpus["text"]]
    for alpha, seed in TABLES:
        drawn = draw_splits(corpus, alpha, Sizes(2000, 200, 1600), seed, "development", "separate")
        train, (new, y, z) = drawn.train, (drawn.test[column] for column in COLUMNS)
        result = compare(train, **COLUMNS, learners="words,embeddings", resamples=200, seed=seed)
        scores = {model: getattr(result, model).decision_function(new) for model in ("best", "plain")}
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(train["text"])
        weights = len(train) * even_weights(train["label"], train["confounder"])
        for rival, features in {"script-vectors": encoder.features, "script-tfidf": words.transform}.items():
            fitted = LogisticRegression().fit(features(tuple(train["text"])), train["label"], weights)
            scores[rival] = fitted.decision_function(features(tuple(new)))
        table = {"corpus": name, "alpha": alpha, "seed": seed, "chosen": result.comparison.recommendation.best}
        for model, each in scores.items():
            cells, ausc = cell_report(y, (each > 0).astype(int), z), shift_report(y, each, z, alpha).ausc
            yield table | {"model": model, "ausc": ausc, "worst": cells.worst_accuracy, "mean": cells.mean_accuracy}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    Embeddings.embed = embed_once  # type: ignore[assignment]
    lines = [line for name in sys.argv[1:] for line in trial(name, Embeddings(EmbeddingsSettings()))]
    pd.DataFrame(lines).round(4).to_csv(sys.stdout, index=False)
