"""Each method and its controls, trained on the fit rows and scored on the others."""

from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from sklearn.base import clone

from unconfound.comparison.split import Split
from unconfound.estimators import HyPAClassifier, RobustClassifier
from unconfound.estimators.base import Learners, Recipe, TextClassifier
from unconfound.evaluation.logits import Floats, as_scores
from unconfound.evaluation.usefulness import truncation_doubts
from unconfound.learners.store import NoStore
from unconfound.methods.registry import plain_name

Estimator = TextClassifier
Either = TypeVar("Either", bound=Estimator)
Scores = dict[str, Floats]


def recipe_of(estimator: Estimator) -> Recipe:
    return estimator._recipe(getattr(estimator, "settings_", None) or estimator._checked_settings())


def name_of(estimator: Estimator) -> str:
    """The method, with the learner if it has more than one."""
    recipe = recipe_of(estimator)
    return recipe.method.name + f" on {recipe.learner}" * (len(recipe.method.learners) > 1)


def _blind(recipe: Recipe) -> bool:
    """CFT's validation rows are drawn without the source. So are its rivals', and all then get the same batches."""
    return recipe.learner == "encoder" and recipe.method.needs == "never" and recipe.method.name != "plain"


def controls_of(estimator: Estimator) -> list[RobustClassifier]:
    """What a cure has to beat: the same learner, rows, settings and seed, without it."""
    settings, recipe = getattr(estimator, "settings_", None) or estimator._checked_settings(), recipe_of(estimator)
    told = recipe.learner == "encoder" and not _blind(recipe)
    names = recipe.method.controls or ["plain" if told else plain_name(recipe.learner)]
    shared = {name: settings[name] for name in ("model", "random_state", "validation_fraction", "device", "precision")}
    shared |= {"settings": {k: v for k, v in recipe.changes.items() if k != "model"}, "selection": recipe.rule}
    return [RobustClassifier(name, recipe.learner, **shared) for name in names if recipe.method.cure]


def fit_on(split: Split, estimator: Either, learners: Learners | None = None) -> Either:
    """A copy of ``estimator``, fitted on the fit rows under the table's own labels."""
    labels = [split.label_values[code] for code in split.fit["label"]]
    sources = (
        None if _blind(recipe_of(estimator)) else [split.confounder_values[code] for code in split.fit["confounder"]]
    )
    fresh = clone(estimator).set_params(positive_label=split.label_values[1] if split.shape[0] == 2 else None)
    fresh._fit(split.fit["text"], labels, sources, split.fit.get("group"), None, {} if learners is None else learners)
    if learners is None:
        fresh._learner.store = NoStore()
    return fresh


def _in_table_order(split: Split, fitted: Estimator, logits: Floats) -> Floats:
    return as_scores(logits[:, [fitted.classes_.tolist().index(label) for label in split.label_values]])


def method_scores(split: Split, fitted: Estimator) -> Scores:
    """The scores of ``fitted`` and its controls on ``split.held_out_texts``, by name. This trains the controls."""
    texts = split.held_out_texts
    if isinstance(fitted, HyPAClassifier):  # it holds its controls
        sign = 1 if fitted.classes_[1] == split.label_values[1] else -1
        found = {str(name): sign * column.to_numpy() for name, column in fitted.control_scores(texts).items()}
        return {**found, fitted.METHOD: sign * fitted.decision_function(texts)}
    models = [*(fit_on(split, control) for control in controls_of(fitted)), fitted]
    return {name_of(model): _in_table_order(split, model, model._logits(texts)) for model in models}


@dataclass
class Field:
    """The models of one comparison, as they finish. They share pretrained models, embeddings and training runs."""

    split: Split
    models: dict[str, Estimator] = field(default_factory=dict)
    scores: Scores = field(default_factory=dict)
    rivals: dict[str, list[str]] = field(default_factory=dict)  # each cure's controls
    doubts: dict[str, list[str]] = field(default_factory=dict)
    learners: Learners = field(default_factory=dict)

    def _train(self, estimator: Estimator) -> str:
        if (name := name_of(estimator)) not in self.models:
            model = self.models[name] = fit_on(self.split, estimator, self.learners)
            read = [model._read(part["text"].tolist()) for part in (self.split.choice, self.split.test)]
            scores = _in_table_order(self.split, model, np.concatenate([logits for logits, _ in read]))
            self.scores[name], self.doubts[name] = scores, truncation_doubts(sum(cut for _, cut in read), len(scores))
        return name

    def add(self, estimator: Estimator) -> None:
        """Train and score it, and its controls."""
        name = self._train(estimator)
        if controls := [self._train(control) for control in controls_of(estimator)]:
            self.rivals[name] = controls

    def judged(self) -> Scores:
        """The scores, controls first, without any cure whose controls did not finish."""
        plain = [name for name in self.scores if not recipe_of(self.models[name]).method.cure]
        return {name: self.scores[name] for name in [*plain, *self.rivals]}
