"""The contest's two backbones behind one interface, so that each cheap cure is written once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from unconfound.baselines.sft import SftModel, tune_sft
from unconfound.cft.components import margin
from unconfound.cft.encoder import sentence_vectors
from unconfound.cft.tokens import encode
from unconfound.data.cells import cell_weights
from unconfound.experiments.cache import Arrays
from unconfound.experiments.cft_run import CftRun
from unconfound.experiments.hypa_methods import candidates, select
from unconfound.experiments.hypa_run import HypaRun
from unconfound.experiments.run import history_arrays, schedule_of
from unconfound.objectives import Objective
from unconfound.seeds import derive_seed

Split = Literal["train", "validation", "test"]
Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Fitted:
    """A model with every choice made. Only ``score`` touches the test rows."""

    score: Callable[[], Floats]
    selection: str = "none"
    details: Mapping[str, float] = field(default_factory=dict)  # recorded beside the metrics, such as λ
    head_parameters: int = 0


class Side(ABC):
    """``tables["validation"]`` are the rows on which a cure that knows Z makes its choices, on either backbone."""

    PLAIN: ClassVar[str]  # the method with no cure
    run: HypaRun | CftRun
    tables: Mapping[Split, pd.DataFrame]

    def columns(self, split: Split) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Y and Z."""
        return self.tables[split]["label"].to_numpy(copy=True), self.tables[split]["confounder"].to_numpy(copy=True)

    @contextmanager
    def meter(self) -> Iterator[dict[str, float]]:
        """The seconds of each stage that the block rests on, whether it is computed now or was cached."""
        for remembered in ("start", "task", "confounder", "direction"):  # or their stages would not be asked for
            vars(self.run).pop(remembered, None)
        earlier, used = self.run.stage_seconds, dict[str, float]()
        self.run.stage_seconds = used
        try:
            yield used
        finally:
            self.run.stage_seconds = earlier | used

    @abstractmethod
    def own(self, method: str) -> Fitted:
        """A method that only this backbone has."""

    @abstractmethod
    def retrained(self, objective: Objective) -> Fitted:
        """The plain model's training over again, with another objective. Its validation cells weigh the same."""

    @abstractmethod
    def features(self, split: Split) -> Floats:
        """What the plain model's last layer reads, [rows, width]."""

    @abstractmethod
    def errors(self) -> NDArray[np.bool_]:
        """Which training rows the plain model gets wrong."""

    @abstractmethod
    def parameters(self, method: str) -> int:
        """How many numbers were tuned through the backbone."""


class LanguageModelSide(Side):
    PLAIN = "task-only"
    run: HypaRun

    def __init__(self, run: HypaRun) -> None:
        self.run = run
        self.tables = {"train": run.tables["train"], "validation": run.tables["validation"], "test": run.tables["test"]}

    def own(self, method: str) -> Fitted:
        run = self.run
        if method == "balanced-tangent":
            step = run.linear_vector(run.task.value, "balanced", "label", run.settings.confounder).value
            return Fitted(lambda: run.scores(run.task.value + step, "test"))
        found = candidates(run, method)
        if found.strength is None:
            return Fitted(lambda: found.score(0.0, "test"))
        at = select(run, found, "reweighted").value
        return Fitted(lambda: found.score(at, "test"), "reweighted", {found.strength: at})

    def retrained(self, objective: Objective) -> Fitted:
        prompt = self.run.tuned_prompt("label", objective).value
        return Fitted(lambda: self.run.scores(prompt, "test"))

    def features(self, split: Split) -> Floats:
        return self.run.states(self.run.task.value, split)

    def errors(self) -> NDArray[np.bool_]:
        run = self.run

        def compute(_: Path) -> Arrays:
            bias = getattr(run.backbone.model.get_output_embeddings(), "bias", None)
            return {
                "value": np.array([0.0 if bias is None else float(bias[run.label_ids[1]] - bias[run.label_ids[0]])])
            }

        offset = run.stage("read-out-offset", 1, {"label_ids": run.label_ids}, compute).arrays()["value"]
        return (self.features("train") @ run.direction + offset > 0) != self.columns("train")[0]

    def parameters(self, method: str) -> int:
        return 0 if method == "zero-shot" else self.run.start.numel()


class EncoderSide(Side):
    PLAIN = "SFT"
    run: CftRun

    def __init__(self, run: CftRun, validation: pd.DataFrame) -> None:
        self.run = run
        self.tables = {"train": run.tables["train"], "validation": validation, "test": run.tables["test"]}
        held_out = encode(run.tokenizer, validation["text"].tolist(), run.settings.max_length)
        self.tokens = {"train": run.tokens["train"], "validation": held_out, "test": run.tokens["test"]}

    def own(self, method: str) -> Fitted:
        self.run.trained(method)
        return Fitted(lambda: self.run.scores(method))

    def retrained(self, objective: Objective) -> Fitted:
        run, (y, _), (held_out_y, held_out_z) = self.run, self.columns("train"), self.columns("validation")
        train, held_out, test = self.tokens["train"], self.tokens["validation"], self.tokens["test"]
        schedule, weights = schedule_of(run.settings.tuning), cell_weights(held_out_y, held_out_z, 1)

        def untrained() -> SftModel:
            return SftModel(run.pretrained(), derive_seed(run.seed, "initialisation"))

        def tune(_: Path) -> Arrays:
            model = untrained()
            history = tune_sft(model, train, y, held_out, held_out_y, schedule, run.seed, weights, objective)
            tuned = {f"weights.{name}": value.cpu().numpy() for name, value in model.state_dict().items()}
            return {**history_arrays(history), **tuned}

        def score(_: Path) -> Arrays:
            model, arrays = untrained(), trained.arrays()
            model.load_state_dict({name: torch.tensor(arrays[f"weights.{name}"]) for name in model.state_dict()})
            return {"margins": model.score(test)}

        inputs: dict[str, Any] = {
            "objective": objective.identity(),
            "sentence": run.settings.sentence,
            "data": [asdict(train), y, asdict(held_out), held_out_y, weights],
            "schedule": run.settings.tuning,
            "seed": run.seed,
        }
        trained = run.stage("retrained-encoder", 1, inputs, tune)
        scored = {"trained": trained.folder.name, "tokens": asdict(test)}
        return Fitted(lambda: run.stage("scores", 1, scored, score).arrays()["margins"])

    def _read(self, split: Split) -> Arrays:
        run, tokens = self.run, self.tokens[split]

        def compute(_: Path) -> Arrays:
            model = run.model("SFT")
            r = sentence_vectors(model.encoder, tokens)
            return {"r": r.numpy(), "margins": margin(model.classifier.cpu()(r)).numpy()}

        inputs = {"trained": run.trained("SFT").folder.name, "tokens": asdict(tokens)}
        return run.stage("sentence-vectors", 1, inputs, compute).arrays()

    def features(self, split: Split) -> Floats:
        return self._read(split)["r"]

    def errors(self) -> NDArray[np.bool_]:
        return (self._read("train")["margins"] > 0) != self.columns("train")[0]

    def parameters(self, method: str) -> int:
        run = self.run

        def compute(_: Path) -> Arrays:
            model = run._untrained("CFT" if method == "CFT" else "SFT")
            used = (value for name, value in model.named_parameters() if model.encoder.pooled or ".pooler." not in name)
            return {"count": np.array([sum(value.numel() for value in used)])}

        inputs = {"sentence": run.settings.sentence, "design": asdict(run._design("CFT")) if method == "CFT" else None}
        return int(run.stage("parameters", 1, inputs, compute).arrays()["count"][0])
