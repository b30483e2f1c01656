"""Models made from another model, on any learner."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from unconfound.baselines.heads import Features, Head
from unconfound.evaluation.logits import Floats, as_logits
from unconfound.learners.base import Learner, Model, Saved
from unconfound.learners.store import Arrays
from unconfound.learners.task import Texts

_BASE = "base."


def _saved(kind: str, base: Model, folder: Path, own: Arrays, **about: Any) -> Saved:
    inner, arrays = base.save(folder)
    return {"kind": kind, "base": inner, **about}, own | {_BASE + name: value for name, value in arrays.items()}


def head_of(arrays: Arrays) -> Head:
    return Head(*(arrays[field.name] for field in fields(Head)))


@dataclass(frozen=True, eq=False)
class NewHead(Model):
    """A new last layer on ``base``'s features. If ``added``, it corrects the old layer and does not replace it."""

    base: Model
    head: Head
    added: bool = False

    def logits(self, texts: Texts) -> Floats:
        logits = as_logits(self.head.score(self.features(texts)))
        return logits + self.base.logits(texts) if self.added else logits

    def features(self, texts: Texts) -> Features:
        return self.base.features(texts)

    @property
    def parameters(self) -> int:
        return self.base.parameters + self.head.weight.size + self.head.offsets.size

    def save(self, folder: Path) -> Saved:
        return _saved("head", self.base, folder, asdict(self.head), added=self.added)

    def settled(self) -> Model:
        return replace(self, base=self.base.settled())


@dataclass(frozen=True, eq=False)
class Shifted(Model):
    """``base``, with one number added to each class's logit."""

    base: Model
    shift: Floats

    def logits(self, texts: Texts) -> Floats:
        return self.base.logits(texts) + self.shift

    @property
    def parameters(self) -> int:
        return self.base.parameters

    def save(self, folder: Path) -> Saved:
        return _saved("shifted", self.base, folder, {"shift": self.shift})

    def settled(self) -> Model:
        return replace(self, base=self.base.settled())


def restore(learner: Learner, about: Mapping[str, Any], arrays: Arrays, folder: Path) -> Model:
    """The inverse of any model's ``save``."""
    if "base" not in about:
        return learner.restore(about, arrays, folder)
    inner = {name.removeprefix(_BASE): value for name, value in arrays.items() if name.startswith(_BASE)}
    base = restore(learner, about["base"], inner, folder)
    return NewHead(base, head_of(arrays), about["added"]) if about["kind"] == "head" else Shifted(base, arrays["shift"])
