"""What the estimators share: the one way to fit, scikit-learn's conventions, the caller's labels, and saving."""

import os
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save_file
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from unconfound.backend.runtime import choose_runtime
from unconfound.data.binary import as_vector, require_same_length, value_codes
from unconfound.errors import InputError, StorageError, first_line, unknown, warn
from unconfound.estimators.divergence import check_training
from unconfound.estimators.folders import writing
from unconfound.estimators.inputs import as_texts, number_between, plain, seed_of, whole_number
from unconfound.estimators.tasks import Coded, make_task
from unconfound.evaluation.calibration import Calibration, calibrate, mix_weights
from unconfound.evaluation.logits import Floats, as_scores
from unconfound.evaluation.usefulness import doubts, truncation_doubts
from unconfound.learners.base import Learner, Model, Saved
from unconfound.learners.registry import LEARNERS
from unconfound.learners.store import Arrays, NoStore, Store
from unconfound.methods.base import Method
from unconfound.methods.rules import VALIDATION_RULES, Fitted, settle

WEIGHTS = "weights.safetensors"
Settings = dict[str, Any]
Learners = dict[Hashable, Learner]  # estimators that are fitted with the same one share models and stages


def warn_truncated(truncated: int, texts: int, max_length: int) -> None:
    if truncated:
        warn(f"{truncated:,} of {texts:,} texts were truncated to {max_length} tokens. Raise max_length to read more.")


@dataclass(frozen=True)
class Recipe:
    """What an estimator's parameters come to. ``changes`` are to the learner's default settings."""

    method: Method
    learner: str
    changes: Settings
    rule: str = "reweighted"
    options: Settings = field(default_factory=dict)


class TextClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Predictions use ``settings_``, the parameters as they were at ``fit``. ``set_params`` acts on the next fit.

    ``doubts_`` lists any sign that the fitted model is of no use.
    """

    METHOD: str
    __metadata_request__fit: ClassVar = {"confounder": True, "groups": False}

    classes_: NDArray[Any]
    positive_label_: Any
    settings_: Settings
    doubts_: list[str]
    calibration_: Calibration | None
    _learner: Any
    _model: Model

    @abstractmethod
    def _recipe(self, settings: Settings) -> Recipe: ...

    @abstractmethod
    def _take(self, fitted: Fitted, coded: Coded) -> None:
        """Set the attributes that describe the fit."""

    @abstractmethod
    def _state(self, folder: Path) -> Saved:
        """What was learnt: the part for the manifest, and the part for the weights file."""

    @abstractmethod
    def _restore(self, folder: Path, fitted: Settings, weights: Arrays) -> None:
        """The inverse of ``_state``, once ``settings_`` and the learner are set."""

    def _before_training(self, coded: Coded, learner: Any) -> None:
        return

    def _checked_settings(self) -> Settings:
        settings = self.get_params()
        if settings["model"] is not None or "learner" not in settings:
            if not isinstance(settings["model"], str | os.PathLike) or not (model := os.fspath(settings["model"])):
                raise InputError(f"model = {settings['model']!r:.60} names no model. Give a Hub name or a folder.")
            folder = os.path.expanduser(model)
            settings["model"] = os.path.abspath(folder) if os.path.isdir(folder) else model
        for name in settings.keys() & {
            "max_length",
            "epochs",
            "batch_size",
            "prompt_length",
            "confounder_rows",
            "samples",
        }:
            settings[name] = whole_number(name, settings[name])
        for name, top in (("learning_rate", np.inf), ("validation_fraction", 1)):
            settings |= {name: number_between(name, settings[name], 0, top)} if name in settings else {}
        if (rule := settings.get("selection", "reweighted")) == "oracle":
            raise InputError("The oracle rule chooses λ on test rows, so it is no method. Use selection='reweighted'.")
        if rule not in VALIDATION_RULES:
            raise unknown("selection rule", rule, VALIDATION_RULES)
        settings["random_state"], settings["device"] = seed_of(settings["random_state"]), str(settings["device"])
        choose_runtime(settings["device"], settings["precision"])
        return settings

    def _learner_for(self, settings: Settings, rows: int) -> Learner:
        """Nothing is loaded yet."""
        recipe, runtime = self._recipe(settings), choose_runtime(settings["device"], settings["precision"])
        kind = LEARNERS[recipe.learner]
        return kind(kind.settings.for_table(recipe.changes, rows), Store(), runtime)

    def _ready(self, settings: Settings, rows: int, texts: tuple[str, ...], learners: Learners) -> Learner:
        """The learner, with its model loaded and checked."""
        new = self._learner_for(settings, rows)
        if (key := (new.settings, new.runtime)) not in learners:
            new.prepare(texts)
            learners[key], new.on_trained = new, check_training
        return learners[key]

    def fit(self, X: Any, y: Any, confounder: Any = None, *, groups: Any = None, split: Any = None) -> Self:
        """``X`` holds the texts, ``y`` their labels and ``confounder`` their sources, matched by position.

        Rows with one value of ``groups`` stay on one side of the validation split. Or give that ``split`` yourself,
        as the positions of the training rows and of the validation rows.
        """
        self._fit(X, y, confounder, groups, split, {})._learner.store = NoStore()
        return self

    def _fit(self, X: Any, y: Any, confounder: Any, groups: Any, split: Any, learners: Learners) -> Self:
        settings = self._checked_settings()
        recipe, shape = self._recipe(settings), (settings["validation_fraction"], settings["random_state"])
        sources = None if confounder is None else len(value_codes(confounder, "confounder")[1])
        recipe.method.check(recipe.learner, len(value_codes(y, "labels")[1]), sources)
        coded = make_task(X, y, confounder, groups, split, settings["positive_label"], *shape)
        task, held = coded.task, coded.task.validation
        learner = self._ready(settings, len(task.train), task.train.texts, learners)
        truncated, texts = (
            sum(learner.truncated(rows.texts) for rows in (task.train, held)),
            len(task.train) + len(held),
        )
        warn_truncated(truncated, texts, getattr(learner.settings, "max_length", 0))
        self._before_training(coded, learner)

        fitted = settle(recipe.method.fit(learner, task, **recipe.options), task, recipe.rule)
        found = doubts(fitted.model.scores(held.texts), held.labels, held.sources) + truncation_doubts(truncated, texts)
        for doubt in found:
            warn(f"Do not rely on this model. {doubt}")
        self.settings_, self.validation_rows_, self.doubts_, self.calibration_ = settings, coded.held, found, None
        self._learner = learner
        self._take(fitted, coded)
        self._model = fitted.model.settled()
        return self._set_labels(coded.classes, coded.positive)

    def _set_labels(self, classes: NDArray[Any], positive_place: int | None) -> Self:
        self.classes_, self._positive_place = classes, positive_place
        self.positive_label_ = None if positive_place is None else classes.tolist()[positive_place]
        return self

    def _as_classes(self, logits: Floats) -> NDArray[np.float64]:
        """From the order of the codes, in which the positive label is last, to that of ``classes_``. Or back."""
        return logits.astype(np.float64)[:, :: -1 if self._positive_place == 0 else 1]

    def _read(self, texts: list[str]) -> tuple[NDArray[np.float64], int]:
        """The model's own logits in the order of ``classes_``, and how many texts were truncated."""
        if not texts:
            return np.empty((0, len(self.classes_))), 0
        with self._learner.store.one_call():
            return self._as_classes(self._model.logits(rows := tuple(texts))), self._learner.truncated(rows)

    def _logits(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        logits, truncated = self._read(texts := as_texts(X))
        warn_truncated(truncated, len(texts), getattr(self._learner.settings, "max_length", 0))
        return logits

    def _probabilities(self, logits: Floats) -> NDArray[np.float64]:
        return softmax(self.calibration_.logits(logits) if self.calibration_ else logits, axis=1)

    def _evidence(self, logits: Floats) -> Floats:
        return self.calibration_.evidence(logits) if self.calibration_ else logits

    def decision_function(self, X: Any) -> Floats:
        """With two classes one margin per text, which is above 0 for ``classes_[1]``. With more, [texts, classes]."""
        logits = self._logits(X)
        return as_scores(self._evidence(logits))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """[texts, classes], in the order of ``classes_``."""
        logits = self._logits(X)
        return self._probabilities(logits) if len(logits) else logits

    def predict(self, X: Any) -> NDArray[Any]:
        """One of the caller's own labels per text."""
        logits = self._logits(X)
        return self.classes_[self._evidence(logits).argmax(axis=1)]

    def calibrate(self, X: Any, y: Any, confounder: Any = None, mix: float = 0.0) -> Self:
        """Set the probabilities and the threshold, on rows that ``fit`` has not seen.

        ``mix`` is the link between label and source where the model will be used: 1 as in these rows, 0 for none, and
        -1 for the reverse. The threshold makes each class count equally, so ``predict`` may then differ from the
        highest probability.
        """
        logits, place = self._logits(X), {label: code for code, label in enumerate(self.classes_.tolist())}
        labels = np.array([place.get(label, -1) for label in as_vector(y, "labels").tolist()])
        if set(labels.tolist()) != set(place.values()):
            raise InputError(f"These rows' labels are not the model's, {list(place)}. Give rows of each, and no other.")
        z = np.zeros_like(labels) if confounder is None else value_codes(confounder, "confounder")[0]
        require_same_length(texts=logits, labels=labels, confounder=z)
        self.calibration_ = calibrate(logits, labels, mix_weights(labels, z, number_between("mix", mix, -2, 2)))
        return self

    def _labels(self) -> dict[str, Any]:
        return {"classes": plain(self.classes_), "positive": self._positive_place}

    def save(self, path: str | Path) -> None:
        """Write a folder for ``load``. It may replace a saved model, and never anything else."""
        check_is_fitted(self)
        details = {
            "method": self.METHOD,
            "estimator": self._saved_as(),
            **self._labels(),
            "settings": plain(self.settings_),
        }
        details |= {"doubts": self.doubts_, "calibration": self.calibration_ and asdict(self.calibration_)}
        try:
            with writing(path, "model", details) as folder:
                details["fitted"], weights = self._state(folder)
                save_file({name: np.ascontiguousarray(value) for name, value in weights.items()}, folder / WEIGHTS)
        except SafetensorError as error:
            raise StorageError(f"Cannot write {path}: {first_line(error)}. Free some space.") from error

    def _saved_as(self) -> str:
        """The name of the estimator of ours that this is, or is derived from."""
        return next(kind.__name__ for kind in type(self).__mro__ if TextClassifier in kind.__bases__)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        return tags
