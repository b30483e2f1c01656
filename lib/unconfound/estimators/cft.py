"""CFT as a classifier: fine-tune an encoder, and predict with the low-level features averaged out."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from unconfound.cft.encoder import Encoder, load_encoder, wrap_encoder
from unconfound.cft.model import CftModel, Design
from unconfound.cft.tokens import encode
from unconfound.cft.tuning import tune_cft
from unconfound.data.binary import require_same_length
from unconfound.estimators.base import Settings, TextClassifier, warn_truncated
from unconfound.estimators.divergence import check_training
from unconfound.estimators.inputs import as_texts, code_labels, hold_out, whole_number
from unconfound.families import require_embedded_vocabulary
from unconfound.pretrained import SaveableTokenizer, load_model, quiet_transformers
from unconfound.runtime import Runtime, choose_runtime
from unconfound.seeds import derive_seed
from unconfound.training import Schedule

ENCODER = "encoder"  # the saved model's subfolder, and the prefix of the weights kept there


def schedule_of(settings: Settings) -> Schedule:
    return Schedule(settings["epochs"], settings["batch_size"], settings["learning_rate"], weight_decay=0.01)


def encoder_to_train(settings: Settings, runtime: Runtime, texts: list[str]) -> tuple[SaveableTokenizer, Encoder]:
    """What would fail in training, in saving or on some later text is refused here."""
    saveable = SaveableTokenizer(settings["model"])
    encoder, tokenizer = load_encoder(settings["model"], runtime, settings["sentence"]), saveable.tokenizer
    markers = encode(tokenizer, [""], settings["max_length"]).ids[0].tolist()  # and the padding
    require_embedded_vocabulary(encoder.model, tokenizer, markers)
    encoder.rehearse(settings["max_length"])
    saveable.require_round_trip([text[:1000] for text in texts[:100]])
    return saveable, encoder


class CFTClassifier(TextClassifier):
    """Causal fine-tuning of a BERT-like encoder. It needs no confounder.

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

    def _checked_settings(self) -> Settings:
        return {**super()._checked_settings(), "samples": whole_number("samples", self.samples)}

    def fit(self, X: Any, y: Any, confounder: Any = None) -> Self:
        """``X`` holds the texts and ``y`` their labels. ``confounder`` is ignored, so one call fits either method."""
        settings, texts = self._checked_settings(), as_texts(X)
        labels, classes, positive = code_labels(y, self.positive_label)
        require_same_length(texts=texts, labels=labels)
        names = [f"label {name!r}" for name in classes.tolist()[:: 1 if positive else -1]]
        seed = settings["random_state"]
        train, held = hold_out(texts, labels, names, settings["validation_fraction"], seed)

        saveable, encoder = encoder_to_train(settings, choose_runtime(settings["device"], self.precision), texts)
        tokens = encode(saveable.tokenizer, texts, settings["max_length"])
        warn_truncated(tokens.truncated, len(texts), settings["max_length"])
        network = CftModel(encoder, Design(samples=settings["samples"]), derive_seed(seed, "initialisation"))
        tuned = tune_cft(network, tokens[train], labels[train], tokens[held], labels[held], schedule_of(settings), seed)
        check_training("CFT", tuned.history, labels[held], settings["learning_rate"])

        self._saveable, self._network = saveable, network.requires_grad_(False)
        self.settings_, self.validation_rows_ = settings, np.sort(held)
        self.validation_loss_ = tuned.history.validation_loss
        return self._set_labels(classes, positive)

    def _score(self, texts: list[str]) -> tuple[NDArray[np.float32], int]:
        tokens = encode(self._saveable.tokenizer, texts, self.settings_["max_length"])
        return self._network.score(tokens), tokens.truncated

    def _state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        heads = {name: value for name, value in self._network.state_dict().items() if not name.startswith(ENCODER)}
        return {"design": vars(self._network.design), "validation_loss": self.validation_loss_}, heads

    def _save_extras(self, folder: Path) -> None:
        with quiet_transformers():
            self._network.encoder.model.save_pretrained(folder / ENCODER)
        self._saveable.save(folder / ENCODER)

    def _restore(self, folder: Path, fitted: dict[str, Any], weights: dict[str, Tensor], runtime: Runtime) -> None:
        encoder = wrap_encoder(load_model(folder / ENCODER, causal=False), runtime, self.settings_["sentence"])
        network = CftModel(encoder, Design(**fitted["design"]))
        network.load_state_dict({**encoder.state_dict(prefix=f"{ENCODER}."), **weights})
        self._saveable, self._network = SaveableTokenizer(folder / ENCODER), network.requires_grad_(False)
        self.validation_loss_ = fitted["validation_loss"]
