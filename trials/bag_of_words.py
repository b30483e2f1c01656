"""What a bag of words learns from the rows and tokens that GPT-2 is given. Prints rows of ``results/trials.csv``."""

import sys

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from unconfound.data.cells import cell_weights
from unconfound.sweeps.borrowing import texts_as_seen
from unconfound.sweeps.hypa_run import HypaRun

RECIPES = {  # the benchmark, and its training and test rows
    "cloze": ("hate_speech", 1680, 600),
    "more-rows": ("hate_speech", 6720, 600),
    "cloze-hatexplain": ("hatexplain", 1400, 400),
}


def trial(run: HypaRun) -> pd.DataFrame:
    """Logistic regression on TF-IDF of words and pairs of words: as the rows come, and with equal cells."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    train = words.fit_transform(texts_as_seen(run, run.tables["train"]))
    test = words.transform(texts_as_seen(run, run.tables["test"]))
    y, values = run.column("train", "label"), {}
    equal = cell_weights(y, run.column("train", "confounder"), 1)
    for method, weights in {"bag-of-words": None, "bag-of-words-balanced": equal / equal.mean()}.items():
        margins = LogisticRegression(C=3).fit(train, y, weights).decision_function(test)
        values[method, "none"] = run.measure(margins, within_groups=True)
    return run.tidy("words", values).assign(backbone="TF-IDF")


if __name__ == "__main__":
    found = []
    for recipe, (benchmark, train_rows, test_rows) in RECIPES.items():
        changes = {"test_rows": "development", "hypa.rows.train": train_rows, "hypa.rows.test": test_rows}
        found.append(trial(HypaRun("laptop", overrides=changes, benchmark=benchmark)).assign(recipe=recipe))
    pd.concat(found).round(6).to_csv(sys.stdout, index=False)
