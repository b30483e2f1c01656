"""A BERT-like encoder with every weight tuned: under a linear layer (SFT), or under CFT's heads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from unconfound.backend.families import require_embedded_vocabulary
from unconfound.backend.pretrained import SaveableTokenizer, load_model, quiet_transformers
from unconfound.backend.schedule import Schedule
from unconfound.backend.seeds import derive_seed
from unconfound.baselines.averaging import Trajectory
from unconfound.baselines.sft import SftModel, tune_sft, tune_sft0
from unconfound.cft.encoder import Encoder, load_encoder, sentence_vectors, wrap_encoder
from unconfound.cft.model import CftModel, Design
from unconfound.cft.tokens import Tokens, encode
from unconfound.cft.tuning import tune_cft
from unconfound.evaluation.logits import Floats, as_logits
from unconfound.evaluation.spurious import macro_f1
from unconfound.learners.base import Learner, Model, Saved, history_arrays, history_of
from unconfound.learners.rates import Rates, seconds_per_row, typical_lengths
from unconfound.learners.settings import EncoderSettings
from unconfound.learners.store import Arrays, Stage
from unconfound.learners.task import Rows, Task, Texts
from unconfound.objectives import Objective
from unconfound.training import History, Watch, make_optimiser, take_step

Network = SftModel | CftModel
ENCODER = "encoder"  # a saved model's subfolder, and the prefix of the weights kept there


def _arrays(prefix: str, weights: Mapping[str, Tensor]) -> Arrays:
    return {f"{prefix}{name}": value.cpu().numpy() for name, value in weights.items()}


class TunedEncoder(Learner):
    """``watched`` rows get an F1 at each evaluation of plain SFT and of CFT, for the history. They decide nothing."""

    NAME = "encoder"
    settings: EncoderSettings
    watched: Sequence[Rows] = ()

    @cached_property
    def saveable(self) -> SaveableTokenizer:
        return SaveableTokenizer(self.source)

    @property
    def tokenizer(self) -> Any:
        return self.saveable.tokenizer

    def pretrained(self) -> Encoder:
        """A fresh copy of the pretrained encoder."""
        return load_encoder(self.source, self.runtime, self.settings.sentence)

    def prepare(self, texts: Texts) -> None:
        encoder, markers = self.pretrained(), self.tokens(("",)).ids[0].tolist()  # and the padding
        require_embedded_vocabulary(encoder.model, self.tokenizer, markers)
        encoder.rehearse(self.settings.max_length)
        self.saveable.require_round_trip([text[:1000] for text in texts[:100]])

    def tokens(self, texts: Texts) -> Tokens:
        length = self.settings.max_length
        return self.store.keep((self.source, length, texts), lambda: encode(self.tokenizer, texts, length))

    def truncated(self, texts: Texts) -> int:
        return self.tokens(texts).truncated

    def r0(self, texts: Texts) -> Tensor:
        """The frozen encoder's sentence vectors."""
        tokens = self.tokens(texts)
        inputs = {"sentence": self.settings.sentence, "tokens": asdict(tokens)}
        stage = self.stage("r0", 1, inputs, lambda _: {"r0": sentence_vectors(self.pretrained(), tokens).numpy()})
        return torch.tensor(stage.arrays()["r0"])

    def untrained(self, design: Design | None, classes: int, seed: int) -> Any:
        encoder, seed = self.pretrained(), derive_seed(seed, "initialisation")
        return CftModel(encoder, design, seed, classes) if design else SftModel(encoder, seed, classes)

    def _data(self, task: Task) -> tuple[Tokens, Any, Tokens, Any]:
        train, held = task.train, task.validation
        return self.tokens(train.texts), train.labels, self.tokens(held.texts), held.labels

    def _trained(
        self,
        name: str,
        task: Task,
        training: Schedule,
        train: Callable[[Any, Watch | None], tuple[History, Arrays]],
        inputs: Any = None,
        design: Design | None = None,
        watched: Sequence[Rows] = (),
    ) -> "EncoderModel":
        """``train`` returns its history and the arrays to keep, with the best weights under ``weights.*``."""
        seen = [(self.tokens(rows.texts), rows.labels) for rows in watched]

        def compute(_: Path | None) -> Arrays:
            network = self.untrained(design, task.classes, task.seed)
            history, arrays = train(
                network, (lambda: [macro_f1(y, network.score(x)) for x, y in seen]) if seen else None
            )
            self.report(name, history, task.validation, training.learning_rate)
            return history_arrays(history) | arrays

        x, y, held_x, held_y = self._data(task)
        data = [asdict(x), y, asdict(held_x), held_y, task.validation.weights, task.validation.offsets]
        how = [name, self.settings.sentence, training, task.seed, task.classes, design and asdict(design), inputs]
        keyed = {"data": data, "how": how, "watched": [(asdict(x), y) for x, y in seen]}
        return EncoderModel(self, self.stage("encoder", 3, keyed, compute), design, task.classes)

    def fit(self, task: Task, objective: Objective | None = None, times: int = 1) -> "EncoderModel":
        """For ``times`` the usual epochs. The plain run also keeps its weights ``last.*`` and ``average.*``."""
        self.require_usable(objective)
        training = replace(self.settings.tuning, epochs=times * self.settings.tuning.epochs)
        data, held, plain = self._data(task), task.validation, objective is None and times == 1

        def train(network: SftModel, watch: Watch | None) -> tuple[History, Arrays]:
            path = Trajectory() if plain else None
            how: Any = training, task.seed, held.weights, objective, path, watch, held.offsets
            history = tune_sft(network, *data, *how)
            others = _arrays("last.", path.last) | _arrays("average.", path.average) if path else {}
            return history, _arrays("weights.", network.state_dict()) | others

        identity = objective and objective.identity()
        return self._trained("SFT", task, training, train, identity, None, self.watched if plain else ())

    def fit_frozen(self, task: Task) -> "EncoderModel":
        """The last layer alone."""
        data = self.r0(task.train.texts), task.train.labels, self.r0(task.validation.texts), task.validation.labels

        def train(*_: object) -> tuple[History, Arrays]:
            layer, history = tune_sft0(*data, self.settings.frozen, task.seed)
            return history, _arrays("weights.classifier.", layer.state_dict())

        return replace(self._trained("SFT0", task, self.settings.frozen, train), frozen=True)

    def design(self, variant: Any = "CFT") -> Design:
        settings = self.settings
        sizes = {"patches": settings.patches, "samples": settings.samples, "layer": settings.layer}
        return Design(variant, settings.local, settings.head, settings.invariance, **sizes)

    def fit_causal(self, task: Task, variant: Any = "CFT") -> "EncoderModel":
        """Under CFT's heads and losses. The stage also has the ``trace`` of each step."""
        data, settings, rule = self._data(task), self.settings, self.settings.checkpoint
        r0, held_r0 = self.r0(task.train.texts), self.r0(task.validation.texts) if rule == "authors" else None

        def train(network: CftModel, watch: Watch | None) -> tuple[History, Arrays]:
            how: Any = settings.tuning, task.seed, settings.step, r0, rule, held_r0, watch
            tuned = tune_cft(network, *data, *how)
            return tuned.history, _arrays("weights.", network.state_dict()) | {"trace": tuned.trace}

        watched = self.watched if variant == "CFT" else ()
        return self._trained(
            variant, task, settings.tuning, train, [settings.step, rule], self.design(variant), watched
        )

    def rates(self, texts: Texts) -> Rates:
        sample, put = self.tokens(texts), self.runtime.put
        lengths = np.array(typical_lengths(sample.lengths.tolist(), self.settings.tuning.batch_size))
        tokens = Tokens(sample.ids[np.full(len(lengths), sample.lengths.argmax())], lengths)
        network = self.untrained(Design(), 2, 0)
        optimiser = make_optimiser(list(network.parameters()), self.settings.tuning)

        def train_on(n: int) -> float:
            r0, y = put(torch.zeros(n, network.encoder.width)), put(torch.zeros(n))
            return take_step(optimiser, network.losses(tokens[np.arange(n)], y, r0, put(torch.arange(n))).total).item()

        with torch.enable_grad():
            step = seconds_per_row(train_on, len(tokens))
        return Rates(step, seconds_per_row(lambda n: network.content(tokens[np.arange(n)]), len(tokens)))

    def restore(self, about: Mapping[str, Any], arrays: Arrays, folder: Path) -> Model:
        encoder = wrap_encoder(load_model(folder / ENCODER, causal=False), self.runtime, self.settings.sentence)
        design, classes = about["design"] and Design(**about["design"]), len(arrays["classifier.bias"])
        network: Any = CftModel(encoder, design, 0, classes) if design else SftModel(encoder, 0, classes)
        weights = {name: torch.tensor(value) for name, value in arrays.items()}
        if adjusted := "threshold" in weights:
            network.threshold, network.bank = weights.pop("threshold").numpy(), self.runtime.put(weights["bank"])
        network.load_state_dict({**encoder.state_dict(prefix=f"{ENCODER}."), **weights})
        self.saveable = SaveableTokenizer(folder / ENCODER)
        return EncoderModel(self, Stage(folder, 0.0, {}), design, classes, adjusted=adjusted).holding(network)


@dataclass(eq=False)
class EncoderModel(Model):
    """The weights under ``prefix`` in the stage ``trained``. The network is built only when a stage is missing.

    ``change`` is the name of a last step, and a function that makes it on the network.
    """

    learner: TunedEncoder
    trained: Stage
    design: Design | None
    classes: int
    prefix: str = "weights."
    change: tuple[str, Callable[[Any], object]] | None = None
    adjusted: bool = False  # average the head over the bank, whatever the variant
    frozen: bool = False

    @property
    def history(self) -> History:
        return history_of(self.trained.arrays())

    @cached_property
    def network(self) -> Any:
        network, arrays = self.learner.untrained(self.design, self.classes, 0), self.trained.arrays()
        own = {name.removeprefix(self.prefix): value for name, value in arrays.items() if name.startswith(self.prefix)}
        network.load_state_dict({name: torch.tensor(value) for name, value in own.items()}, strict=not self.frozen)
        if self.change:
            self.change[1](network)
        return network.requires_grad_(False)

    def holding(self, network: Network) -> Self:
        self.network = network.requires_grad_(False)
        return self

    def _array(self, name: str, texts: Texts, compute: Callable[[Tokens], Any]) -> Floats:
        tokens = self.learner.tokens(texts)
        inputs = {"model": [self.trained.key, self.prefix, self.change and self.change[0]], "tokens": asdict(tokens)}
        return self.learner.stage(name, 3, inputs, lambda _: {"value": np.asarray(compute(tokens))}).arrays()["value"]

    def logits(self, texts: Texts) -> Floats:
        options = {"adjust": True} if self.adjusted else {}
        return as_logits(self._array("scores", texts, lambda tokens: self.network.score(tokens, **options)))

    def features(self, texts: Texts) -> Floats:
        return self._array("sentence-vectors", texts, lambda tokens: sentence_vectors(self.network.encoder, tokens))

    @property
    def parameters(self) -> int:
        def count(_: Tokens) -> list[int]:
            named = (self.network.classifier if self.frozen else self.network).named_parameters()
            return [sum(each.numel() for name, each in named if self.network.encoder.pooled or ".pooler." not in name)]

        return int(self._array("parameters", ("",), count)[0])

    def save(self, folder: Path) -> Saved:
        with quiet_transformers():
            self.network.encoder.model.save_pretrained(folder / ENCODER)
        self.learner.saveable.save(folder / ENCODER)
        heads = {name: value for name, value in self.network.state_dict().items() if not name.startswith(ENCODER)}
        threshold = {"threshold": np.atleast_1d(self.network.threshold)} if self.adjusted else {}
        return {"kind": "encoder", "design": self.design and asdict(self.design)}, _arrays("", heads) | threshold

    def settled(self) -> Model:
        """It keeps the history, and lets go of the stage's copies of the weights."""
        kept = Stage(self.trained.folder, self.trained.seconds, history_arrays(self.history))
        return replace(self, trained=kept, change=self.change and (self.change[0], id)).holding(self.network)
