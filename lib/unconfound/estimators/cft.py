"""CFT as a classifier: fine-tune an encoder, and predict with the low-level features averaged out."""

from pathlib import Path
from typing import Any, Literal, Self

from unconfound.estimators.base import Learners, Recipe, Settings, TextClassifier
from unconfound.estimators.tasks import Coded
from unconfound.learners.base import Saved
from unconfound.learners.encoder import EncoderModel
from unconfound.learners.settings import EncoderSettings
from unconfound.learners.store import Arrays
from unconfound.methods.registry import METHODS
from unconfound.methods.rules import Fitted


class CFTClassifier(TextClassifier):
    """Causal fine-tuning of a BERT-like encoder. It takes any number of classes, and ignores a confounder.

    ``sentence`` is the sentence vector: the pooler's output, or the first token's state for a model whose pooler was
    never trained. A prediction averages over the local features of ``samples`` stored training rows, so it does not
    depend on its batch mates. The epoch kept has the best loss on ``validation_fraction`` of the rows.

    After ``fit``: ``classes_``, ``validation_loss_`` (one per epoch) and ``validation_rows_``.
    """

    METHOD = "CFT"

    def __init__(
        self,
        model: str | Path = "google-bert/bert-base-uncased",
        *,
        max_length: int = 50,
        epochs: int = 3,
        batch_size: int = 32,
        learning_rate: float = 5e-5,
        sentence: Literal["pooler", "cls"] = "pooler",
        samples: int = 20,
        validation_fraction: float = 0.2,
        positive_label: Any = None,
        random_state: int | None = 0,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.model = model
        self.max_length = max_length
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.sentence = sentence
        self.samples = samples
        self.validation_fraction = validation_fraction
        self.positive_label = positive_label
        self.random_state = random_state
        self.device = device
        self.precision = precision

    def _recipe(self, settings: Settings) -> Recipe:
        changes = {name: settings[name] for name in settings.keys() & EncoderSettings.accepted()}
        return Recipe(METHODS["CFT"], "encoder", changes)

    def _fit(self, X: Any, y: Any, confounder: Any, groups: Any, split: Any, learners: Learners) -> Self:
        return super()._fit(X, y, None, groups, split, learners)

    def _take(self, fitted: Fitted, coded: Coded) -> None:
        assert isinstance(fitted.model, EncoderModel)
        self.validation_loss_ = fitted.model.history.validation_loss

    def _state(self, folder: Path) -> Saved:
        about, heads = self._model.save(folder)
        return {"design": about["design"], "validation_loss": self.validation_loss_}, heads

    def _restore(self, folder: Path, fitted: Settings, weights: Arrays) -> None:
        self._model, self.validation_loss_ = self._learner.restore(fitted, weights, folder), fitted["validation_loss"]
