"""HyPA as a classifier, with its parts by name and an export to PEFT."""

import math
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
from safetensors.torch import save
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import check_is_fitted

from unconfound.backend.storage import write_json
from unconfound.data.binary import as_vector
from unconfound.data.cells import cell_counts
from unconfound.errors import InputError, warn
from unconfound.estimators.base import Recipe, Settings, TextClassifier, warn_truncated
from unconfound.estimators.folders import writing
from unconfound.estimators.inputs import as_texts, plain
from unconfound.estimators.tasks import Coded
from unconfound.evaluation.logits import Floats, as_scores
from unconfound.evaluation.selection import NEAR_CHANCE_AUROC
from unconfound.hypa.arithmetic import shrink
from unconfound.learners.base import Saved
from unconfound.learners.prompt import Prompt, PromptModel
from unconfound.learners.settings import PromptSettings
from unconfound.learners.store import Arrays
from unconfound.learners.task import Codes
from unconfound.methods.hypa import confounder_vector
from unconfound.methods.registry import METHODS
from unconfound.methods.rules import Fitted, settle

ENOUGH_TO_CHOOSE = 40  # validation rows in each cell
ROUNDING = 1e-5  # margins no further apart are ranked by their place in the batch alone
PROMPTS = ("start_prompt", "task_prompt", "confounder_vector", "prompt")


def warn_near_chance(y: Codes, margins: Floats, z: Codes, groups: list[Any]) -> list[float]:
    parts = [(y[z == code], margins[z == code]) for code in (0, 1)]
    within = [float(roc_auc_score(truth, scores)) if np.ptp(scores) > ROUNDING else 0.5 for truth, scores in parts]
    if min(within) < NEAR_CHANCE_AUROC:
        warn(
            f"The task prompt is near chance inside a group (validation AUROC {within[0]:.2f} in {groups[0]!r}, "
            f"{within[1]:.2f} in {groups[1]!r}). Removing a shortcut cannot add task signal: train longer, or write "
            "an instruction, a template and label words that fit the task."
        )
    return within


class HyPAClassifier(TextClassifier):
    """A soft prompt for a frozen causal language model, corrected for a known two-valued confounder.

    ``label_words`` stand for the negative and the positive label, and are one token each. ``max_length`` counts the
    tokens of the filled ``template``; ``keep`` says which end of a longer text survives. The prompt starts as the
    embeddings of ``instruction``. ``selection`` picks λ from ``lambdas`` and 0, on ``validation_fraction`` of the rows.
    The confounder's direction is fitted on at most ``confounder_rows`` rows.

    After ``fit``: ``classes_``, ``lambda_``, ``lambda_scores_`` (the rule's criterion for each λ), ``kappa_`` (for
    the shrunk-task control), ``groups_`` (the confounder's values; positives are commoner in the second), ``alpha_``,
    ``task_auroc_`` (inside each group), ``prompt_`` and ``validation_rows_``.
    """

    METHOD = "HyPA"

    def __init__(
        self,
        model: str | Path = "openai-community/gpt2",
        *,
        prompt_length: int = 20,
        label_words: Sequence[str] = (" no", " yes"),
        template: str = "{text} Answer:",
        instruction: str | None = "Read the following text, and classify it. Answer yes or no.\n\n",
        max_length: int = 64,
        keep: Literal["first", "last"] = "first",
        epochs: int = 3,
        batch_size: int = 8,
        learning_rate: float = 5e-3,
        confounder_rows: int = 2000,
        lambdas: Sequence[float] = (-2, -1.5, -1, -0.75, -0.5, -0.25, 0, 0.5, 1, 2),
        selection: str = "reweighted",
        validation_fraction: float = 0.2,
        positive_label: Any = None,
        random_state: int | None = 0,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.model = model
        self.prompt_length = prompt_length
        self.label_words = label_words
        self.template = template
        self.instruction = instruction
        self.max_length = max_length
        self.keep = keep
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.confounder_rows = confounder_rows
        self.lambdas = lambdas
        self.selection = selection
        self.validation_fraction = validation_fraction
        self.positive_label = positive_label
        self.random_state = random_state
        self.device = device
        self.precision = precision

    def _checked_settings(self) -> Settings:
        settings = super()._checked_settings()
        if not isinstance(self.template, str) or not isinstance(self.instruction, str | None):
            raise InputError("template and instruction must be strings. Give, say, template='{text} Answer:'.")
        if not isinstance(self.label_words, list | tuple) or len(self.label_words) != 2:
            raise InputError(f"label_words = {self.label_words!r} is not a pair. Give two, such as (' no', ' yes').")
        lambdas = as_vector(self.lambdas, "lambdas").tolist()
        if not all(isinstance(value, Real) and math.isfinite(value) for value in lambdas):
            raise InputError(f"lambdas = {self.lambdas!r} is impossible. Give finite numbers, such as (-1, 0, 1).")
        return {**settings, "lambdas": tuple(map(float, lambdas)), "label_words": tuple(self.label_words)}

    def _recipe(self, settings: Settings) -> Recipe:
        changes = {name: settings[name] for name in settings.keys() & PromptSettings.accepted()}
        return Recipe(METHODS["HyPA"], "prompt", changes, settings["selection"])

    def _before_training(self, coded: Coded, learner: Prompt) -> None:
        if (counts := cell_counts(*coded.task.validation.cells)).min() < ENOUGH_TO_CHOOSE:
            warn(
                f"The choice of λ is noisy: {coded.cell_name(*divmod(int(counts.argmin()), 2))} has only "
                f"{counts.min()} of the validation rows, and {ENOUGH_TO_CHOOSE} are advised. Add such rows."
            )

    def _take(self, fitted: Fitted, coded: Coded) -> None:
        learner, task, (y, z) = self._learner, coded.task, coded.task.validation.cells
        assert isinstance(fitted.model, PromptModel)
        assert fitted.choice is not None
        self.lambda_, self.lambda_scores_, self.prompt_ = (
            fitted.choice.value,
            fitted.choice.criteria,
            fitted.model.prompt,
        )
        self.start_prompt_, self.task_prompt_ = learner.start(task.seed), learner.fit(task).prompt
        self.confounder_vector_ = confounder_vector(learner, task).value
        self.kappa_ = settle(METHODS["shrunk-task"].fit(learner, task), task, self.selection).details["kappa"]
        self.groups_, self.alpha_ = coded.sources, task.alpha
        self.task_auroc_ = warn_near_chance(
            y, learner.margins(self.task_prompt_, task.validation.texts), z, self.groups_
        )

    def control_scores(self, X: Any) -> pd.DataFrame:
        """``decision_function`` of the three prompts that HyPA has to beat: zero-shot, task-only and shrunk-task."""
        check_is_fitted(self)
        texts, kappas = tuple(as_texts(X)), {"zero-shot": 0.0, "task-only": 1.0, "shrunk-task": self.kappa_}
        warn_truncated(self._learner.truncated(texts), len(texts), self.settings_["max_length"])
        prompts = {at: shrink(self.start_prompt_, self.task_prompt_, at) for at in kappas.values()}
        logits = {at: PromptModel(self._learner, prompt).logits(texts) for at, prompt in prompts.items()}
        return pd.DataFrame({name: as_scores(self._as_classes(logits[at])) for name, at in kappas.items()})

    def export_peft(self, path: str | Path) -> None:
        """Write a PEFT prompt-tuning adapter. Its manifest gives the template, and the token of each class."""
        check_is_fitted(self)
        order = 1 if self._positive_place else -1
        details = {
            **self._labels(),
            "label_words": self.settings_["label_words"][::order],
            "label_token_ids": self._learner.label_ids[::order],
            **{name: self.settings_[name] for name in ("template", "max_length", "keep")},
        }
        config = {
            "peft_type": "PROMPT_TUNING",
            "task_type": "CAUSAL_LM",
            "base_model_name_or_path": self.settings_["model"],
            "inference_mode": True,
            "num_virtual_tokens": self.prompt_.shape[0],
            "token_dim": self.prompt_.shape[1],
            "num_transformer_submodules": 1,
        }
        with writing(path, "adapter", details) as folder:
            write_json(folder / "adapter_config.json", config)
            weights = save({"prompt_embeddings": self.prompt_.contiguous()}, {"format": "pt"})
            (folder / "adapter_model.safetensors").write_bytes(weights)

    def _state(self, folder: Path) -> Saved:
        fitted = {
            "lambda": self.lambda_,
            "lambda_scores": list(self.lambda_scores_.items()),
            "kappa": self.kappa_,
            "alpha": self.alpha_,
            "groups": [_saveable(group) for group in self.groups_],
            "task_auroc": self.task_auroc_,
            "base_weight_sum": self._learner.weight_sum(),
        }
        return fitted, {name: getattr(self, f"{name}_").numpy() for name in PROMPTS}

    def _restore(self, folder: Path, fitted: Settings, weights: Arrays) -> None:
        self.lambda_, self.kappa_, self.alpha_ = (float(fitted[name]) for name in ("lambda", "kappa", "alpha"))
        self.lambda_scores_ = dict(fitted["lambda_scores"])
        self.groups_, self.task_auroc_ = fitted["groups"], fitted["task_auroc"]
        prompts = (torch.tensor(weights[name]) for name in PROMPTS)
        self.start_prompt_, self.task_prompt_, self.confounder_vector_, self.prompt_ = prompts
        self._model = self._learner.restore({**fitted, "kind": "prompt"}, weights, folder)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _saveable(group: Any) -> Any:
    """A group's name is only ever shown, so one that JSON cannot hold is kept as text."""
    try:
        return plain(group)
    except InputError:
        return str(group)
