"""The papers' two methods as presets of ``RobustClassifier``: their settings as parameters, their parts by name."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from safetensors.numpy import save
from sklearn.utils.validation import check_is_fitted

from unconfound.backend.storage import write_json
from unconfound.data.binary import as_texts
from unconfound.data.cells import cell_counts
from unconfound.errors import warn
from unconfound.estimators.folders import writing
from unconfound.estimators.reading import reading_of, warn_of_reading
from unconfound.estimators.robust import Recipe, RobustClassifier, Settings
from unconfound.estimators.tasks import Coded
from unconfound.evaluation.logits import as_scores
from unconfound.evaluation.selection import auroc_within_groups
from unconfound.learners.registry import LEARNERS
from unconfound.learners.task import Task, Texts
from unconfound.methods.registry import METHODS
from unconfound.methods.rules import settle

ENOUGH_TO_CHOOSE = 40  # validation rows in each cell


class Preset(RobustClassifier):
    """One method. Its parameters that are its learner's settings are passed on as those."""

    METHOD: ClassVar[str]
    __metadata_request__fit: ClassVar = {"groups": False}

    def _resolved(self, texts: Texts) -> Settings:
        listed = {name: each for name, each in self.get_params().items() if isinstance(each, list | np.ndarray | range)}
        return {name: tuple(each) for name, each in listed.items()}

    def _recipe(self, settings: Settings) -> Recipe:
        method = METHODS[self.METHOD]
        changes = {name: settings[name] for name in settings.keys() & LEARNERS[method.learners[0]].settings.accepted()}
        return Recipe(method, method.learners[0], changes, settings.get("selection", "reweighted"))


@dataclass(eq=False, repr=False)
class CFTClassifier(Preset):
    """Causal fine-tuning of a BERT-like encoder. It takes any number of classes, and ignores a confounder.

    ``sentence`` is the sentence vector: the pooler's output, or the first token's state for a model whose pooler was
    never trained. A prediction averages over the local features of ``samples`` stored training rows, so it does not
    depend on its batch mates. The epoch kept has the best loss on ``validation_fraction`` of the rows.

    After ``fit``: ``classes_``, ``validation_loss_`` (one per epoch) and ``validation_rows_``.
    """

    METHOD = "CFT"

    model: str | Path = "google-bert/bert-base-uncased"
    _: KW_ONLY
    max_length: int = 50
    epochs: int = 3
    batch_size: int = 32
    learning_rate: float = 5e-5
    sentence: Literal["pooler", "cls"] = "pooler"
    samples: int = 20
    validation_fraction: float = 0.2
    positive_label: Any = None
    random_state: int | None = 0
    device: str = "auto"
    precision: str = "auto"

    def fit(self, X: Any, y: Any, confounder: Any = None, *, groups: Any = None, **others: Any) -> Self:
        return super().fit(X, y, groups=groups, **others)


@dataclass(eq=False, repr=False)
class HyPAClassifier(Preset):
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

    model: str | Path = "openai-community/gpt2"
    _: KW_ONLY
    prompt_length: int = 20
    label_words: Sequence[str] = (" no", " yes")
    template: str = "{text} Answer:"
    instruction: str | None = "Read the following text, and classify it. Answer yes or no.\n\n"
    max_length: int = 64
    keep: Literal["first", "last"] = "first"
    epochs: int = 3
    batch_size: int = 8
    learning_rate: float = 5e-3
    confounder_rows: int = 2000
    lambdas: Sequence[float] = (-2, -1.5, -1, -0.75, -0.5, -0.25, 0, 0.5, 1, 2)
    selection: str = "reweighted"
    validation_fraction: float = 0.2
    positive_label: Any = None
    random_state: int | None = 0
    device: str = "auto"
    precision: str = "auto"

    lambda_ = property(lambda self: self.details_["lambda"])
    lambda_scores_ = property(lambda self: dict(self.criteria_))
    kappa_ = property(lambda self: self.details_["kappa"])
    task_auroc_ = property(lambda self: self.details_["task_auroc"])
    prompt_ = property(lambda self: self._model.prompt)

    def _before_training(self, coded: Coded, task: Task) -> None:
        if (counts := cell_counts(*task.validation.cells)).min() < ENOUGH_TO_CHOOSE:
            warn(
                f"The choice of λ is noisy: {coded.cell_name(*divmod(int(counts.argmin()), 2))} has only "
                f"{counts.min()} of the validation rows, and {ENOUGH_TO_CHOOSE} are advised. Add such rows."
            )

    def _after_training(self, task: Task) -> None:
        from unconfound.methods.hypa import confounder_vector

        learner, held = self._learner, task.validation
        tuned, vector = learner.fit(task).prompt, confounder_vector(learner, task).value
        parts = {"start_prompt": learner.start(task.seed), "task_prompt": tuned, "confounder_vector": vector}
        self.parts_ |= {name: part.numpy() for name, part in parts.items()}
        self.details_ |= settle(METHODS["shrunk-task"].fit(learner, task), task).details
        margins = learner.margins(tuned, held.texts).round(5)  # or rounding errors would rank equal margins
        self.details_["task_auroc"] = list(auroc_within_groups(held.labels, margins, held.cells[1], self.groups_))

    def control_scores(self, X: Any) -> pd.DataFrame:
        """The margins of the three prompts that HyPA has to beat: zero-shot, task-only and shrunk-task."""
        import torch

        from unconfound.hypa.arithmetic import shrink
        from unconfound.learners.prompt import PromptModel

        check_is_fitted(self)
        texts, kappas = tuple(as_texts(X)), {"zero-shot": 0.0, "task-only": 1.0, "shrunk-task": self.kappa_}
        warn_of_reading(reading_of(self._learner, texts), self._learner)
        start, tuned = (torch.tensor(self.parts_[name]) for name in ("start_prompt", "task_prompt"))
        logits = {at: PromptModel(self._learner, shrink(start, tuned, at)).logits(texts) for at in set(kappas.values())}
        return pd.DataFrame({name: as_scores(self._in_order(logits[at])) for name, at in kappas.items()})

    def export_peft(self, path: str | Path) -> None:
        """Write a PEFT prompt-tuning adapter. Its manifest gives the template, each class's token, and the
        scale and shift that turn the two tokens' margin into ``decision_function``.
        """
        check_is_fitted(self)
        order = 1 if self._positive_place else -1
        at_0, at_1 = as_scores(self._evidence(np.array([[0.0, 0.0], [0.0, 1.0]]))).tolist()
        details = {
            **self._labels(),
            "scale": at_1 - at_0,
            "shift": at_0,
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
            weights = save({"prompt_embeddings": self.prompt_.cpu().contiguous().numpy()}, {"format": "pt"})
            (folder / "adapter_model.safetensors").write_bytes(weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
