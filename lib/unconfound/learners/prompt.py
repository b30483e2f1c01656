"""A soft prompt for a frozen causal language model, and the model linearised at a prompt."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unconfound.backend.pretrained import load_tokenizer
from unconfound.backend.schedule import Schedule
from unconfound.errors import InputError
from unconfound.evaluation.logits import Floats, as_logits
from unconfound.hypa.backbone import Backbone
from unconfound.hypa.gradients import open_rows
from unconfound.hypa.loading import load_backbone, require_trainable
from unconfound.hypa.tangent import Tangent, linearise, tune_vector
from unconfound.hypa.tokens import Encoded, TokenRows, encode, label_token_ids
from unconfound.hypa.tuning import Tuned, start_prompt, tune_prompt
from unconfound.learners.base import Learner, Model, Saved, history_arrays, history_of
from unconfound.learners.rates import Rates, seconds_per_row, typical_lengths
from unconfound.learners.settings import PromptSettings
from unconfound.learners.store import Arrays
from unconfound.learners.task import Task, Texts
from unconfound.objectives import Objective

Margins = NDArray[np.float32]


class Prompt(Learner):
    """The language model is loaded only when a stage is missing from the store."""

    NAME = "prompt"
    KINDS = ("linearised",)
    settings: PromptSettings
    analysed: Texts = ()  # texts whose states will be read as well as their margins, so that one pass can give both

    @cached_property
    def tokenizer(self) -> Any:
        return load_tokenizer(self.source)

    @cached_property
    def label_ids(self) -> tuple[int, int]:
        return label_token_ids(self.tokenizer, self.settings.label_words)

    @cached_property
    def backbone(self) -> Backbone:
        return load_backbone(self.source, self.settings.label_words, self.runtime)

    def prepare(self, texts: Texts) -> None:
        require_trainable(self.backbone, self.settings.prompt_length, self.settings.max_length)

    def _encoded(self, texts: Texts) -> Encoded:
        shape = self.settings.template, self.settings.max_length, self.settings.keep
        return self.store.keep((self.source, shape, texts), lambda: encode(self.tokenizer, texts, *shape))

    def tokens(self, texts: Texts) -> TokenRows:
        return self._encoded(texts).rows

    def truncated(self, texts: Texts) -> int:
        return self._encoded(texts).truncated

    def _array(
        self, name: str, inputs: Mapping[str, Any], compute: Callable[[], Any], needs: Callable[[], object] = dict
    ) -> NDArray[Any]:
        return self.stage(name, 2, inputs, lambda _: {"value": np.asarray(compute())}, needs).arrays()["value"]

    def start(self, seed: int) -> Tensor:
        """P0."""
        length, instruction = self.settings.prompt_length, self.settings.instruction
        inputs = {"length": length, "instruction": instruction, "seed": seed if instruction is None else None}
        return torch.tensor(
            self._array("start-prompt", inputs, lambda: start_prompt(self.backbone, length, instruction, seed))
        )

    def _tuned(
        self,
        name: str,
        version: int,
        task: Task,
        inputs: Mapping[str, Any],
        tune: Callable[[], Tuned],
        needs: Callable[[], object] = dict,
    ) -> Tuned:
        def compute(_: Path | None) -> Arrays:
            tuned = tune()
            return {"value": tuned.value.numpy(), **history_arrays(tuned.history)}

        data = [(self.tokens(each.texts), each.labels) for each in (task.train, task.validation)]
        judged = [task.validation.weights, task.validation.offsets]
        shared = {"label_ids": self.label_ids, "seed": task.seed, "data": data, "validation": judged}
        arrays = self.stage(name, version, {**shared, **inputs}, compute, needs).arrays()
        return Tuned(torch.tensor(arrays["value"]), history_of(arrays))

    def tuned_prompt(self, task: Task, objective: Objective | None = None) -> Tuned:
        """A prompt tuned from P0 through the whole model."""
        self.require_usable(objective)
        if task.classes != 2:
            raise InputError(f"A prompt tells two classes apart, and there are {task.classes}. Use another learner.")
        start, training, train, held = self.start(task.seed), self.settings.task, task.train, task.validation

        def tune() -> Tuned:
            data = self.tokens(train.texts), train.labels, self.tokens(held.texts), held.labels
            how = training, task.seed, held.weights, objective
            tuned = tune_prompt(self.backbone, start, *data, *how, validation_offsets=held.offsets)
            self.report("The task prompt", tuned.history, held, training.learning_rate)
            return tuned

        inputs = {"start": start, "schedule": training, "objective": objective and objective.identity()}
        return self._tuned("task-prompt", 1, task, inputs, tune)

    def fit(self, task: Task, objective: Objective | None = None) -> "PromptModel":
        return PromptModel(self, self.tuned_prompt(task, objective).value)

    def tangent(self, anchor: Tensor, texts: Texts) -> Tangent:
        """The model linearised at ``anchor``, on these texts."""
        rows, file = self.tokens(texts), "gradients.f32"

        def compute(folder: Path | None) -> dict[str, Any]:
            found = linearise(self.backbone, anchor, rows, path=folder and folder / file)
            return {"margins": found.anchor_margins} | ({} if folder else {"gradients": found.gradients})

        stage = self.stage("gradients", 1, {"label_ids": self.label_ids, "anchor": anchor, "rows": rows}, compute)
        gradients = stage.held["gradients"] if stage.held else open_rows(stage.folder / file, len(rows), anchor.numel())
        return Tangent(stage.arrays()["margins"], gradients, (anchor.shape[0], anchor.shape[1]))

    def linear_vector(self, anchor: Tensor, task: Task, training: Schedule) -> Tuned:
        """τ, tuned in the model linearised at ``anchor``."""

        @cache
        def tangents() -> list[Tangent]:
            return [self.tangent(anchor, rows.texts) for rows in (task.train, task.validation)]

        def tune() -> Tuned:
            (train, held), how = tangents(), (training, task.seed, task.validation.weights)
            return tune_vector(train, task.train.labels, held, task.validation.labels, *how)

        return self._tuned("linear-vector", 2, task, {"anchor": anchor, "schedule": training}, tune, tangents)

    def margins(self, prompt: Tensor, texts: Texts) -> Margins:
        """Of any prompt. Equal prompts share one stage, however they were reached."""
        rows, prompt = self.tokens(texts), prompt.detach().cpu()

        @cache
        def states() -> Margins | None:
            return self.states(prompt, texts) if texts == self.analysed and self.backbone.LINEAR_HEAD else None

        def compute() -> Margins:
            if (kept := states()) is None:
                return self.backbone.score(prompt, rows)
            return (kept * self.backbone.task_direction().cpu().numpy()).sum(axis=1)  # equal states give equal bits

        return self._array("scores", {"label_ids": self.label_ids, "prompt": prompt, "rows": rows}, compute, states)

    def linear_margins(self, anchor: Tensor, vectors: Tensor, texts: Texts) -> Margins:
        """[1 + vectors, texts]: the margins at ``anchor``, and then the linearised model's after each vector."""
        tangent = cache(lambda: self.tangent(anchor, texts))

        def compute() -> Margins:
            return np.stack([tangent().anchor_margins, *map(tangent().score, vectors)])

        inputs = {"label_ids": self.label_ids, "anchor": anchor, "vectors": vectors, "rows": self.tokens(texts)}
        return self._array("linear-scores", inputs, compute, tangent)

    def states(self, prompt: Tensor, texts: Texts) -> Margins:
        """The last layer's state at each text's read-out position, [texts, width]."""
        rows, prompt = self.tokens(texts), prompt.detach().cpu()
        return self._array("states", {"prompt": prompt, "rows": rows}, lambda: self.backbone.represent(prompt, rows))

    def direction(self) -> Margins:
        """W_task, [width]."""
        return self._array("direction", {"label_ids": self.label_ids}, lambda: self.backbone.task_direction().cpu())

    def rates(self, texts: Texts) -> Rates:
        backbone, prompt, sample = self.backbone, self.start(0).requires_grad_(), self.tokens(texts)

        def timed(work: Callable[[Tensor, TokenRows], object], most: int = self.settings.task.batch_size) -> float:
            rows = [max(sample, key=len)[:length] for length in typical_lengths(list(map(len, sample)), most)]
            return seconds_per_row(lambda n: work(prompt, rows[:n]), len(rows))

        with torch.enable_grad():
            step = timed(lambda *given: backbone.margins(*given).sum().backward())
        gradient = timed(lambda *given: backbone.margins_and_gradients(*given)[1].cpu(), 8)
        return Rates(step, timed(backbone.score), gradient)

    def weight_sum(self) -> float:
        """Tells one frozen model from another, and does not depend on how a library names or lays out the weights."""
        weights = self.backbone.model.parameters()
        return math.fsum(np.abs(weight.cpu().numpy()).sum(dtype=np.float64) for weight in weights)

    def saved_tensors(self, about: Mapping[str, Any], arrays: Arrays, folder: Path) -> dict[str, Tensor]:
        """Once the frozen model is known to be the one that they were tuned for."""
        self.require_original(
            lambda: math.isclose(self.weight_sum(), about["base_weight_sum"], rel_tol=1e-10), f"{folder} holds a prompt"
        )
        return {name: torch.tensor(value) for name, value in arrays.items()}

    def restore(self, about: Mapping[str, Any], arrays: Arrays, folder: Path) -> Model:
        tensors = self.saved_tensors(about, arrays, folder)
        if about["kind"] == "linearised":
            return LinearisedModel(self, tensors["anchor"], tensors["vectors"], about["strength"])
        return PromptModel(self, tensors["prompt"])


@dataclass(frozen=True, eq=False)
class PromptModel(Model):
    learner: Prompt
    prompt: Tensor
    tuned: bool = True

    def logits(self, texts: Texts) -> Floats:
        return as_logits(self.learner.margins(self.prompt, texts))

    def features(self, texts: Texts) -> Floats:
        return self.learner.states(self.prompt, texts)

    @property
    def parameters(self) -> int:
        return self.prompt.numel() * self.tuned

    def save(self, folder: Path) -> Saved:
        return {"kind": "prompt", "base_weight_sum": self.learner.weight_sum()}, {"prompt": self.prompt.numpy()}


@dataclass(frozen=True, eq=False)
class LinearisedModel(Model):
    """The model linearised at ``anchor``, after the first of two ``vectors`` and ``strength`` times the second."""

    learner: Prompt
    anchor: Tensor
    vectors: Tensor
    strength: float

    def logits(self, texts: Texts) -> Floats:
        at_anchor, first, second = self.learner.linear_margins(self.anchor, self.vectors, texts)
        return as_logits(first + self.strength * (second - at_anchor))

    @property
    def parameters(self) -> int:
        return self.anchor.numel()

    def save(self, folder: Path) -> Saved:
        about = {"kind": "linearised", "strength": self.strength, "base_weight_sum": self.learner.weight_sum()}
        return about, {"anchor": self.anchor.numpy(), "vectors": self.vectors.numpy()}
