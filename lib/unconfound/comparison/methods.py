"""Each method and its controls, trained on the fit rows and scored on the others."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from unconfound.baselines.sft import SftModel, tune_sft
from unconfound.cft.encoder import load_encoder
from unconfound.cft.tokens import encode
from unconfound.comparison.split import Split
from unconfound.estimators import CFTClassifier, HyPAClassifier
from unconfound.estimators.cft import schedule_of
from unconfound.estimators.divergence import check_training
from unconfound.pretrained import load_tokenizer
from unconfound.runtime import choose_runtime
from unconfound.seeds import derive_seed

Estimator = HyPAClassifier | CFTClassifier
Either = TypeVar("Either", bound=Estimator)
Scores = dict[str, NDArray[np.float64]]


def fit_on(split: Split, estimator: Either) -> Either:
    """A copy of ``estimator``, fitted on the fit rows under the table's own labels."""
    labels = [split.label_values[code] for code in split.fit["label"]]
    groups = [split.confounder_values[code] for code in split.fit["confounder"]]
    fresh = clone(estimator).set_params(positive_label=split.label_values[1])
    return fresh.fit(split.fit["text"], labels, confounder=groups)


def _plain_fine_tuning(split: Split, cft: CFTClassifier) -> NDArray[np.float64]:
    """CFT's control: the same encoder, rows, validation rows and schedule, with cross-entropy alone."""
    settings, labels, held = cft.settings_, split.fit["label"].to_numpy(), cft.validation_rows_
    train, seed = np.setdiff1d(np.arange(len(labels)), held), settings["random_state"]
    tokenizer = load_tokenizer(settings["model"])
    tokens = encode(tokenizer, split.fit["text"].tolist(), settings["max_length"])
    runtime = choose_runtime(settings["device"], settings["precision"])
    encoder = load_encoder(settings["model"], runtime, settings["sentence"])
    model = SftModel(encoder, derive_seed(seed, "initialisation"))
    history = tune_sft(model, tokens[train], labels[train], tokens[held], labels[held], schedule_of(settings), seed)
    check_training("The control SFT", history, labels[held], settings["learning_rate"])
    return model.score(encode(tokenizer, split.held_out_texts, settings["max_length"])).astype(np.float64)


def method_scores(split: Split, fitted: Estimator) -> Scores:
    """The positive label's margins on ``split.held_out_texts``, by method. For CFT, this trains its control."""
    texts, sign = split.held_out_texts, 1 if fitted.classes_[1] == split.label_values[1] else -1
    if isinstance(fitted, HyPAClassifier):
        controls = {str(name): sign * column.to_numpy() for name, column in fitted.control_scores(texts).items()}
    else:
        controls = {"SFT": _plain_fine_tuning(split, fitted)}
    return {**controls, fitted.METHOD: sign * fitted.decision_function(texts)}
