"""The one estimator: any method on any learner, under scikit-learn's conventions and the caller's own labels."""

import os
from collections.abc import Hashable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file
from sklearn.utils.validation import check_is_fitted

from unconfound.errors import InputError, StorageError, first_line, unknown, warn
from unconfound.estimators.divergence import check_training
from unconfound.estimators.drift import usual_words
from unconfound.estimators.folders import WEIGHTS, writing
from unconfound.estimators.inputs import number_between, plain, seed_of
from unconfound.estimators.predictor import Predictor
from unconfound.estimators.reading import default_learner, reading_doubts, reading_of, warn_of_reading
from unconfound.estimators.tasks import Coded
from unconfound.evaluation.logits import Floats, as_logits
from unconfound.evaluation.targets import Target, checked_target
from unconfound.evaluation.usefulness import doubts
from unconfound.learners.base import Learner
from unconfound.learners.following import following
from unconfound.learners.registry import learner_named
from unconfound.learners.store import NoStore, Store
from unconfound.learners.task import Rows, Task, Texts
from unconfound.methods.base import Method
from unconfound.methods.registry import method_named
from unconfound.methods.rules import NO_GAP, SOURCE_GAP, VALIDATION_RULES, applies, settle

Settings = dict[str, Any]
Learners = dict[Hashable, Learner]  # estimators that are fitted with the same one share models and stages
FITTED = ("details", "criteria", "groups", "alpha", "validation_loss", "followed")  # saved as JSON
MOST_FOLLOWED = 12  # sources, of which the last stands for all smaller ones


@dataclass(frozen=True)
class Recipe:
    """What an estimator's parameters come to. ``changes`` are to the learner's default settings."""

    method: Method
    learner: str
    changes: Settings
    rule: str = "reweighted"
    options: Settings = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The method, with the learner if it has more than one."""
        return self.method.name + f" on {self.learner}" * (len(self.method.learners) > 1)


class RobustClassifier(Predictor):
    """A text classifier for any number of classes, trained so that it does not lean on the texts' source.

    ``method`` and ``learner`` are names in the registries; ``method="plain"`` is no cure. The learner ``auto`` is
    ``embeddings``, or ``words`` for texts that its encoder cannot read, or else the one that the method works on.
    ``model`` is a Hub name or a folder, by default the learner's own. ``settings`` changes the learner's, as in
    ``{"epochs": 2, "max_length": 128}``, and ``options`` the method's, as in JTT's ``{"weight": 20}``. ``selection`` is
    the rule for a method that has a strength to choose.

    After ``fit``: ``classes_``, ``details_`` (what the method chose), ``doubts_`` (any sign that the model is of no
    use) and ``validation_rows_``; after ``adapt``, ``mix_``.
    Predictions use ``settings_``, the parameters as they were at ``fit``.
    """

    __metadata_request__fit: ClassVar = {"confounder": True, "groups": True}

    table_: Mapping[str, Any]  # the notes of an ``Origin``, if it was fitted on a whole table

    def __init__(
        self,
        method: str = "logit-adjusted",
        learner: str = "auto",
        model: str | Path | None = None,
        random_state: int | None = 0,
        *,
        settings: Mapping[str, Any] | None = None,
        options: Mapping[str, Any] | None = None,
        selection: str = "reweighted",
        validation_fraction: float = 0.2,
        positive_label: Any = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.method = method
        self.learner = learner
        self.model = model
        self.random_state = random_state
        self.settings = settings
        self.options = options
        self.selection = selection
        self.validation_fraction = validation_fraction
        self.positive_label = positive_label
        self.device = device
        self.precision = precision

    def _checked_settings(self, texts: Texts = ()) -> Settings:
        settings = self.get_params()
        if settings["model"] is not None:
            if not isinstance(settings["model"], str | os.PathLike) or not (model := os.fspath(settings["model"])):
                raise InputError(f"model = {settings['model']!r:.60} names no model. Give a Hub name or a folder.")
            folder = os.path.expanduser(model)
            settings["model"] = os.path.abspath(folder) if os.path.isdir(folder) else model
        if (rule := settings.get("selection", "reweighted")) == "oracle":
            raise InputError("The oracle rule chooses λ on test rows, so it is no method. Use selection='reweighted'.")
        if rule not in (rules := [*VALIDATION_RULES, SOURCE_GAP]):
            raise unknown("selection rule", rule, rules)
        settings["validation_fraction"] = number_between("validation_fraction", self.validation_fraction, 0, 1)
        settings["random_state"], settings["device"] = seed_of(self.random_state), str(self.device)
        settings |= self._resolved(texts)
        self._learner_for(settings, 1)
        if not applies(rule, self._recipe(settings).method):
            raise InputError(NO_GAP)
        return settings

    def _resolved(self, texts: Texts) -> Settings:
        """The parameters that say what is trained, as they will be saved."""
        method, learner = method_named(self.method), self.learner
        for name, given in {"settings": self.settings, "options": self.options}.items():
            if not isinstance(given, Mapping | None):
                raise InputError(f"{name} = {given!r:.60} is not a dict. Give one, such as {{'epochs': 2}}.")
        if method.name == "adapted":
            raise InputError("adapted needs a batch. Fit logit-adjusted, and then use predict --adapt or model.adapt.")
        method.check_options(self.options or {})
        if learner == "auto":
            learner = default_learner(method, () if self.model or self.settings else texts)
        if learner == "words" and self.model not in (None, "words"):
            raise InputError("The words learner has no pretrained model. Leave the model out, or choose embeddings.")
        return {"method": method.name, "learner": learner, "settings": self.settings and plain(self.settings)}

    def _recipe(self, settings: Settings) -> Recipe:
        changes = (settings["settings"] or {}) | ({"model": settings["model"]} if settings["model"] else {})
        method = method_named(settings["method"])
        return Recipe(method, settings["learner"], changes, settings["selection"], dict(settings["options"] or {}))

    @property
    def recipe(self) -> Recipe:
        """What was fitted, or else what would be."""
        return self._recipe(getattr(self, "settings_", None) or self._checked_settings())

    def _learner_for(self, settings: Settings, rows: int) -> Learner:
        """Nothing is loaded yet."""
        kind = learner_named((recipe := self._recipe(settings)).learner)
        runtime = kind.runtime(settings["device"], settings["precision"])
        return kind(kind.settings.for_table(recipe.changes, rows), Store(), runtime)

    def _ready(self, settings: Settings, rows: int, texts: Texts, learners: Learners) -> Learner:
        """The learner, with its model loaded and checked."""
        new = self._learner_for(settings, rows)
        if (key := (new.settings, settings["device"], settings["precision"])) not in learners:
            new.prepare(texts)
            learners[key], new.on_trained = new, check_training
        return learners[key]

    def fit(
        self,
        X: Any,
        y: Any,
        confounder: Any = None,
        *,
        groups: Any = None,
        split: Any = None,
        recall: float | None = None,
        precision: float | None = None,
    ) -> Self:
        """``X`` holds the texts, ``y`` their labels and ``confounder`` their sources, matched by position.

        Near copies, and rows with one value of ``groups``, stay on one side of the validation split. Or give that
        ``split`` yourself, as the positions of the training rows and of the validation rows. A target ``recall`` or
        ``precision`` sets the threshold on those rows, and ``details_`` then has both figures.
        """
        new = copy(self)  # a failure leaves this one as it was
        new.__dict__.pop("settings_", None)
        coded = Coded.of(new._texts(X), y, confounder, groups, self.positive_label, new._worded)
        new._fit(coded, {}, split, checked_target(recall, precision, len(coded.classes)))._learner.store = NoStore()
        self.__dict__.update(vars(new))
        return self

    def _fit(
        self,
        coded: Coded,
        learners: Learners,
        split: Any = None,
        target: Target | None = None,
        penalty: float | None = None,
        bare: bool = False,
    ) -> Self:
        """A ``bare`` model has only its logits, and its caller must finish it. So it is with a regression that is given
        its ``penalty``, which learns from every row.
        """
        settings, coded = self._checked_settings(coded.rows.texts), coded.oriented()
        recipe = self._recipe(settings)
        if coded.origin and coded.positive is not None:  # it was named when the table was read
            settings["positive_label"] = coded.labels[1]
        recipe.method.check(recipe.learner, len(coded.classes), len(coded.sources) or None)
        task, validation_rows = coded.task(settings["validation_fraction"], settings["random_state"], split)
        task = replace(task, train=coded.rows, penalty=penalty) if penalty else task
        learner = self._ready(settings, len(task.train), task.train.texts, learners)
        warn_of_reading(reading := reading_of(learner, coded.rows.texts), learner)
        self._before_training(coded, task)

        candidates = recipe.method.fit(learner, task, **recipe.options)
        model = (fitted := settle(candidates, task, recipe.rule)).model
        self.settings_, self.validation_rows_, self.table_, self.followed_ = settings, validation_rows, coded.origin, []
        self.details_, self.groups_, self.alpha_ = dict(fitted.details), coded.sources, task.alpha
        self.criteria_ = list(fitted.choice.criteria.items()) if fitted.choice else []
        self.validation_loss_ = model.history.validation_loss if hasattr(model, "history") else None
        self._learner, self._model = learner, model.settled()
        self.parts_ = (
            {**learner.store.keep(("usual", task.train.texts), lambda: usual_words(task))} if self._worded else {}
        )
        self._set_labels(coded.classes, coded.positive)._after_training(task)
        if bare:
            return self

        train, held = task.train, task.validation
        if candidates.sources_of and not coded.sources:
            coded = coded.with_kinds(candidates.sources_of(coded.rows.texts))
            train, held = replace(train, sources=candidates.sources_of(train.texts)), coded.rows[validation_rows]
        if candidates.judged:  # the model was trained on these rows
            logits = as_logits(candidates.judged(fitted.choice.value if fitted.choice else candidates.neutral))
        else:
            logits = model.logits(held.texts)
        calibration = self._calibrate(logits, held.labels, held.sources, 0, target or {}, coded.counts)
        self.doubts_ = doubts(calibration.evidence(logits), held.labels, held.sources) + reading_doubts(reading)
        for doubt in self.doubts_:
            warn(f"Do not rely on this model. {doubt}")
        return self._follow(train, held, logits, coded.sources)

    def _follow(self, train: Rows, held: Rows, logits: Floats, names: list[Any]) -> Self:
        """Let a cheap model ``adapt``, if its rows have sources. ``logits`` are for the rows ``held``."""
        if len(names) > MOST_FOLLOWED:
            largest = np.argsort(-np.bincount(train.cells[1], minlength=len(names)), kind="stable")
            place = largest.argsort().clip(max=MOST_FOLLOWED - 1)
            train, held = (replace(rows, sources=place[rows.cells[1]]) for rows in (train, held))
            names = [*(names[code] for code in largest[: MOST_FOLLOWED - 1]), "other sources"]
        if names and learner_named(self.recipe.learner).cheap:
            with suppress(NotImplementedError):  # a user's own kind of model may have no features
                self._model, self.followed_ = following(self._model, train, held, logits), names
        return self

    def _before_training(self, coded: Coded, task: Task) -> None:
        """A preset may warn of its rows."""

    def _after_training(self, task: Task) -> None:
        """A preset may add to ``details_`` and ``parts_``."""

    def _labels(self) -> dict[str, Any]:
        return {"classes": plain(self.classes_), "positive": self._positive_place}

    def save(self, path: str | Path) -> None:
        """Write a folder for ``load``. It may replace a saved model, and never anything else."""
        check_is_fitted(self)
        ours = next(kind for kind in type(self).__mro__ if kind.__module__.startswith(f"{__package__}."))
        details = {"method": self.recipe.method.name, "estimator": ours.__name__, **self._labels()}
        details |= {"settings": plain(self.settings_), "doubts": self.doubts_, "table": self.table_}
        details["calibration"] = self.calibration_ and asdict(self.calibration_)
        # The learner's settings are kept in full, so that a later change of a default cannot reach a saved model.
        fitted = {"learner": self._learner.settings.model_dump(mode="json")}
        fitted |= {name: plain(getattr(self, f"{name}_"), otherwise=str) for name in FITTED}
        try:
            with writing(path, "model", details) as folder:
                about, weights = self._model.save(folder)
                details["fitted"] = {"model": about, **fitted}
                weights = weights | {f"part.{name}": value for name, value in self.parts_.items()}
                save_file({name: np.ascontiguousarray(value) for name, value in weights.items()}, folder / WEIGHTS)
        except SafetensorError as error:
            raise StorageError(f"Cannot write {path}: {first_line(error)}. Free some space.") from error

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = self._worded, not self._worded
        tags.input_tags.one_d_array = True
        return tags
