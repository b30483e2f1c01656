"""Any method on any learner, as a classifier."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from unconfound.errors import InputError
from unconfound.estimators.base import Recipe, Settings, TextClassifier
from unconfound.estimators.inputs import plain
from unconfound.estimators.tasks import Coded
from unconfound.learners.base import Saved
from unconfound.learners.composed import restore
from unconfound.learners.registry import learner_named
from unconfound.learners.store import Arrays
from unconfound.methods.registry import method_named
from unconfound.methods.rules import Fitted


class RobustClassifier(TextClassifier):
    """A text classifier for any number of classes, trained so that it does not lean on the texts' source.

    ``method`` and ``learner`` are names in the registries; ``method="plain"`` is no cure. A method that works on one
    learner only, such as ``CFT-adjusted``, needs no ``learner``. ``model`` is a Hub name or a folder, by default the
    learner's own. ``settings`` changes the learner's, as in ``{"epochs": 2, "max_length": 128}``, and ``options``
    the method's, as in JTT's ``{"weight": 20}``. ``selection`` is the rule for a method that has a strength to choose.

    After ``fit``: ``classes_``, ``details_`` (what the method chose), ``doubts_`` and ``validation_rows_``.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        method: str = "logit-adjusted",
        learner: str = "embeddings",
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

    @property
    def METHOD(self) -> str:  # type: ignore[override]
        return method_named(getattr(self, "settings_", vars(self))["method"]).name

    def _checked_settings(self) -> Settings:
        settings, method = super()._checked_settings(), method_named(self.method)
        learner_named(self.learner)
        for name in ("settings", "options"):
            if not isinstance(settings[name], Mapping | None):
                raise InputError(f"{name} = {settings[name]!r:.60} is not a dict. Give one, such as {{'epochs': 2}}.")
        method.check_options(self.options or {})
        learner = method.learners[0] if len(method.learners) == 1 and self.learner == "embeddings" else self.learner
        if learner == "words" and self.model not in (None, "words"):
            raise InputError("The words learner has no pretrained model. Leave the model out, or choose embeddings.")
        return settings | {
            "method": method.name,
            "learner": learner,
            "settings": self.settings and plain(self.settings),
        }

    def _recipe(self, settings: Settings) -> Recipe:
        changes = (settings["settings"] or {}) | ({"model": settings["model"]} if settings["model"] else {})
        method = method_named(settings["method"])
        return Recipe(method, settings["learner"], changes, settings["selection"], dict(settings["options"] or {}))

    def _take(self, fitted: Fitted, coded: Coded) -> None:
        self.details_ = dict(fitted.details)

    def _state(self, folder: Path) -> Saved:
        """The learner's settings are kept in full, so that a later change of a default cannot reach a saved model."""
        about, arrays = self._model.save(folder)
        return {
            "model": about,
            "details": self.details_,
            "learner": self._learner.settings.model_dump(mode="json"),
        }, arrays

    def _restore(self, folder: Path, fitted: Settings, weights: Arrays) -> None:
        learner, named = self._learner, {"model": self.settings_["model"]} if self.settings_["model"] else {}
        learner.settings = type(learner.settings).model_validate(fitted["learner"] | named)
        learner.source, self.details_ = learner.settings.model, fitted["details"]
        self._model = restore(learner, fitted["model"], weights, folder)
