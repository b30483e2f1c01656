"""HyPA as a classifier: tune a task prompt, find the confounder's direction, and choose how far to move along it."""

import math
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors.torch import save
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from unconfound.data.binary import as_vector, require_same_length, to_binary
from unconfound.data.cells import cell_counts, cell_of, measure_alpha
from unconfound.errors import InputError, ModelError, unknown
from unconfound.estimators.base import Settings, TextClassifier, plain, warn, warn_truncated
from unconfound.estimators.divergence import check_training
from unconfound.estimators.folders import writing
from unconfound.estimators.inputs import Rows, as_texts, code_confounder, code_labels, hold_out, whole_number
from unconfound.evaluation.selection import NEAR_CHANCE_AUROC, choose
from unconfound.hypa.arithmetic import compose, shrink
from unconfound.hypa.backbone import Backbone
from unconfound.hypa.loading import load_backbone, require_trainable
from unconfound.hypa.tangent import linearise, tune_vector
from unconfound.hypa.tokens import Encoded, TokenRows, encode
from unconfound.hypa.tuning import start_prompt, tune_prompt
from unconfound.progress import progress
from unconfound.runtime import Runtime, choose_runtime
from unconfound.storage import write_json
from unconfound.training import Schedule

SELECTIONS = ("reweighted", "worst_group")
KAPPAS = (0.0, 0.33, 0.67, 1.0)
ENOUGH_TO_CHOOSE = 40  # validation rows in each cell
ROUNDING = 1e-5  # margins no further apart are ranked by their place in the batch alone
PROMPTS = ("start_prompt", "task_prompt", "confounder_vector", "prompt")
# τ must stay short, or the non-linear model lags its linearisation.
CONFOUNDER_SCHEDULE = Schedule(5, 16, 1e-3, warmup_steps=10, linear_decay=True, patience=2)


def backbone_to_train(settings: Settings, runtime: Runtime) -> Backbone:
    backbone = load_backbone(settings["model"], settings["label_words"], runtime)
    require_trainable(backbone, settings["prompt_length"], settings["max_length"])
    return backbone


def tokenise(backbone: Backbone, texts: list[str], settings: Settings) -> Encoded:
    return encode(backbone.tokenizer, texts, settings["template"], settings["max_length"], settings["keep"])


def weight_sum(backbone: Backbone) -> float:
    """Tells one frozen model from another, and does not depend on how a library names or lays out the weights."""
    return math.fsum(np.abs(weight.cpu().numpy()).sum(dtype=np.float64) for weight in backbone.model.parameters())


def warn_near_chance(y: Rows, margins: NDArray[np.float32], z: Rows, groups: list[Any]) -> list[float]:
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
        if self.selection == "oracle":
            raise InputError("The oracle rule chooses λ on test rows, so it is no method. Use selection='reweighted'.")
        if self.selection not in SELECTIONS:
            raise unknown("selection rule", self.selection, SELECTIONS)
        if not isinstance(self.template, str) or not isinstance(self.instruction, str | None):
            raise InputError("template and instruction must be strings. Give, say, template='{text} Answer:'.")
        if not isinstance(self.label_words, list | tuple):
            raise InputError(f"label_words = {self.label_words!r} is not a pair. Give two, such as (' no', ' yes').")
        lambdas = as_vector(self.lambdas, "lambdas").tolist()
        if not all(isinstance(value, Real) and math.isfinite(value) for value in lambdas):
            raise InputError(f"lambdas = {self.lambdas!r} is impossible. Give finite numbers, such as (-1, 0, 1).")
        counts = {name: whole_number(name, settings[name]) for name in ("prompt_length", "confounder_rows")}
        return {**settings, **counts, "lambdas": tuple(map(float, lambdas)), "label_words": tuple(self.label_words)}

    def fit(self, X: Any, y: Any, confounder: Any = None) -> Self:
        """``X`` holds the texts, ``y`` their labels and ``confounder`` their sources, matched by position."""
        settings, texts = self._checked_settings(), as_texts(X)
        if confounder is None:
            raise InputError("HyPA needs each text's source: fit(texts, labels, confounder=sites). CFT needs none.")
        labels, classes, positive = code_labels(y, self.positive_label)
        z, groups = to_binary(confounder, "confounder")
        require_same_length(texts=texts, labels=labels, confounder=z)
        z, groups = code_confounder(z, groups, labels)
        names = classes.tolist()[:: 1 if positive else -1]
        cells = [f"label {name!r} with confounder {group!r}" for name in names for group in groups.tolist()]
        seed = settings["random_state"]
        train, held = hold_out(texts, cell_of(labels, z), cells, settings["validation_fraction"], seed)
        if (counts := cell_counts(labels[held], z[held])).min() < ENOUGH_TO_CHOOSE:
            warn(
                f"The choice of λ is noisy: {cells[counts.argmin()]} has only {counts.min()} of the validation rows, "
                f"and {ENOUGH_TO_CHOOSE} are advised. Add such rows."
            )

        backbone = backbone_to_train(settings, choose_runtime(settings["device"], self.precision))
        encoded = tokenise(backbone, texts, settings)
        warn_truncated(encoded.truncated, len(texts), settings["max_length"])
        train_rows, held_rows = ([encoded.rows[i] for i in part] for part in (train, held))

        start = start_prompt(backbone, settings["prompt_length"], self.instruction, seed)
        warmup = min(10, settings["epochs"] * len(train) // settings["batch_size"] // 10)
        schedule = Schedule(settings["epochs"], settings["batch_size"], settings["learning_rate"], warmup, True)
        tuned = tune_prompt(backbone, start, train_rows, labels[train], held_rows, labels[held], schedule, seed)
        check_training("The task prompt", tuned.history, labels[held], settings["learning_rate"])
        task = tuned.value
        task_margins = backbone.score(task, held_rows)
        within = warn_near_chance(labels[held], task_margins, z[held], groups.tolist())

        cap = settings["confounder_rows"]
        tangent, held_tangent = (linearise(backbone, task, rows[:cap]) for rows in (train_rows, held_rows))
        vector = tune_vector(tangent, z[train[:cap]], held_tangent, z[held[:cap]], CONFOUNDER_SCHEDULE, seed).value

        alpha = measure_alpha(labels, z)
        moved = {value: compose(task, vector, value) for value in settings["lambdas"] if value != 0}
        shrunk = {value: shrink(start, task, value) for value in KAPPAS if value != 1}
        rule, truth = self.selection, (labels[held], z[held], alpha)
        choice = choose(rule, {0.0: task_margins, **_sweep(backbone, moved, held_rows, "λ")}, *truth)
        control = {1.0: task_margins, **_sweep(backbone, shrunk, held_rows, "κ")}
        self.kappa_ = choose(rule, control, *truth, neutral=1.0, warn_on_edge=False).value

        self.lambda_, self.lambda_scores_ = choice.value, choice.criteria
        self.start_prompt_, self.task_prompt_, self.confounder_vector_ = start, task, vector
        self.prompt_ = compose(task, vector, choice.value)
        self.groups_, self.alpha_, self.task_auroc_ = groups.tolist(), alpha, within
        self.settings_, self.validation_rows_, self._backbone = settings, np.sort(held), backbone
        return self._set_labels(classes, positive)

    def _score(self, texts: list[str]) -> tuple[NDArray[np.float32], int]:
        encoded = tokenise(self._backbone, texts, self.settings_)
        return self._backbone.score(self.prompt_, encoded.rows), encoded.truncated

    def control_scores(self, X: Any) -> pd.DataFrame:
        """``decision_function`` of the three prompts that HyPA has to beat: zero-shot, task-only and shrunk-task."""
        check_is_fitted(self)
        encoded = tokenise(self._backbone, as_texts(X), self.settings_)
        warn_truncated(encoded.truncated, len(encoded.rows), self.settings_["max_length"])
        kappas = {"zero-shot": 0.0, "task-only": 1.0, "shrunk-task": self.kappa_}
        prompts = {value: shrink(self.start_prompt_, self.task_prompt_, value) for value in kappas.values()}
        margins = _sweep(self._backbone, prompts, encoded.rows, "κ")
        return pd.DataFrame({name: self._towards_second_class(margins[value]) for name, value in kappas.items()})

    def export_peft(self, path: str | Path) -> None:
        """Write a PEFT prompt-tuning adapter. Its manifest gives the template, and the token of each class."""
        check_is_fitted(self)
        order = 1 if self._positive_place else -1
        details = {
            **self._labels(),
            "label_words": self.settings_["label_words"][::order],
            "label_token_ids": self._backbone.label_ids[::order],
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

    def _state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        fitted = {
            "lambda": self.lambda_,
            "lambda_scores": list(self.lambda_scores_.items()),
            "kappa": self.kappa_,
            "alpha": self.alpha_,
            "groups": [_saveable(group) for group in self.groups_],
            "task_auroc": self.task_auroc_,
            "base_weight_sum": weight_sum(self._backbone),
        }
        return fitted, {name: getattr(self, f"{name}_") for name in PROMPTS}

    def _restore(self, folder: Path, fitted: dict[str, Any], weights: dict[str, Tensor], runtime: Runtime) -> None:
        self.lambda_, self.kappa_, self.alpha_ = (float(fitted[name]) for name in ("lambda", "kappa", "alpha"))
        self.lambda_scores_ = dict(fitted["lambda_scores"])
        self.groups_, self.task_auroc_ = fitted["groups"], fitted["task_auroc"]
        self.start_prompt_, self.task_prompt_, self.confounder_vector_, self.prompt_ = (weights[n] for n in PROMPTS)
        base, cure = self.settings_["model"], "Name the original with load(path, model=...) or --model."
        try:
            self._backbone = load_backbone(base, self.settings_["label_words"], runtime)
        except ModelError as error:
            raise ModelError(f"{folder} holds a prompt for a model that cannot be loaded. {error} {cure}") from error
        if not math.isclose(weight_sum(self._backbone), fitted["base_weight_sum"], rel_tol=1e-10):
            raise ModelError(f"{folder} holds a prompt for other weights than {base!r} has now. {cure}")


def _sweep(backbone: Backbone, prompts: dict[float, Tensor], rows: TokenRows, symbol: str) -> dict[float, Any]:
    with progress(prompts.items(), f"trying {symbol}", unit="prompt") as bar:
        return {value: backbone.score(prompt, rows) for value, prompt in bar}


def _saveable(group: Any) -> Any:
    """A group's name is only ever shown, so one that JSON cannot hold is kept as text."""
    try:
        return plain(group)
    except InputError:
        return str(group)
