"""The learners by name. Listing them imports none."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from unconfound.errors import unknown
from unconfound.learners import settings

if TYPE_CHECKING:
    from unconfound.learners.base import Learner


@dataclass(frozen=True)
class Kind:
    place: str  # module:class
    settings: type[settings.LearnerSettings]
    about: str
    two_classes: bool = False

    @property
    def cheap(self) -> bool:
        """Whether it trains only a last layer."""
        return self.settings.SCHEDULE is None

    def __call__(self, *arguments: Any, **named: Any) -> "Learner":
        return resolve_name(f"{__package__}.{self.place}")(*arguments, **named)


LEARNERS = {
    "words": Kind("words:Words", settings.WordsSettings, "a logistic regression on counts of words and word pairs"),
    "embeddings": Kind(
        "embeddings:Embeddings", settings.EmbeddingsSettings, "a logistic regression on a frozen sentence encoder"
    ),
    "encoder": Kind("encoder:TunedEncoder", settings.EncoderSettings, "a BERT-like encoder, with every weight tuned"),
    "prompt": Kind("prompt:Prompt", settings.PromptSettings, "a tuned prompt for a frozen language model", True),
}


def learner_named(name: str) -> Kind:
    if not isinstance(name, str) or name not in LEARNERS:
        raise unknown("learner", name, LEARNERS)
    return LEARNERS[name]
