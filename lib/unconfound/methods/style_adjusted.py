"""Logit adjustment for a hidden source: what the commonest tokens say of the class stands in for the source.

That suits a marker that many texts carry. Where common words are real evidence, as "not" is, it does harm.
"""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_val_predict

from unconfound.data import text
from unconfound.errors import InputError
from unconfound.learners.base import Learner, Model
from unconfound.learners.task import Task
from unconfound.learners.words import sample_of
from unconfound.methods.logit_adjusted import with_offsets

FOLDS = 5


def fit(learner: Learner, task: Task, tokens: int = 100) -> Model:
    """A training row's offset comes from a regression that was fitted without it."""
    train, style = task.train, LogisticRegression(max_iter=1000)
    if np.bincount(train.labels).min() < FOLDS or (train.groups is not None and len(set(train.groups)) < FOLDS):
        raise InputError(f"style-adjusted needs {FOLDS} training rows of each class, in as many groups. Add rows.")
    commonest = CountVectorizer(analyzer=text.tokens, binary=True, max_features=tokens).fit(sample_of(train.texts))
    present, held_present = commonest.transform(train.texts), commonest.transform(task.validation.texts)
    splitter = StratifiedKFold if train.groups is None else StratifiedGroupKFold
    folds = splitter(FOLDS, shuffle=True, random_state=task.seed % 2**32).split(present, train.labels, train.groups)
    found = cross_val_predict(style, present, train.labels, cv=folds, method="predict_proba")
    held = style.fit(present, train.labels).predict_proba(held_present)
    return with_offsets(learner, task, np.log(found.clip(1e-6)), np.log(held.clip(1e-6)))
