"""How much of some texts a learner can read, and so which learner is the default."""

from collections import Counter

import regex

from unconfound.data.text import shortened
from unconfound.errors import warn
from unconfound.learners.base import Learner
from unconfound.learners.task import Texts
from unconfound.methods.base import Method

MUCH_OF_A_TEXT = 0.3
MANY_TEXTS = 0.05
SAMPLE = 2_000  # texts
_NOT_LATIN = regex.compile(r"[[\p{L}\p{So}]--\p{Latin}]", regex.VERSION1)


def default_learner(method: Method, texts: Texts) -> str:
    """``embeddings`` if the method has it, unless many of the texts are in a script that its encoder never learnt."""
    if "embeddings" not in method.learners:
        return method.learners[0]
    sample = ["".join(shortened(text, 400).split()) for text in texts[:: 1 + len(texts) // SAMPLE]]
    foreign = sum(len(_NOT_LATIN.findall(text)) > MUCH_OF_A_TEXT * len(text) for text in sample)
    if foreign <= MANY_TEXTS * len(sample) or "words" not in method.learners:
        return "embeddings"
    warn(
        f"The default encoder reads only English, and {foreign / len(sample):.0%} of the texts are in another script, "
        "so the words learner is used. A multilingual encoder, given as the model, may do better."
    )
    return "words"


def reading_of(learner: Learner, texts: Texts) -> Counter[str]:
    """The ``texts``, those that are ``truncated``, and those that are ``unread`` for want of tokens."""

    def count() -> Counter[str]:
        unread = int((learner.unread(texts) > MUCH_OF_A_TEXT).sum())
        return Counter(texts=len(texts), truncated=learner.truncated(texts), unread=unread)

    return learner.store.keep(("reading", texts), count)


def warn_of_reading(reading: Counter[str], learner: Learner) -> None:
    of_all = f"of {reading['texts']:,} texts"
    if cut := reading["truncated"]:
        warn(f"{cut:,} {of_all} were truncated to {learner.settings.max_length} tokens. Raise max_length to read more.")
    if unread := reading["unread"]:
        warn(f"The model has no tokens for much of {unread:,} {of_all}, so its answers for those mean little.")


def reading_doubts(reading: Counter[str]) -> list[str]:
    cut, unread = (reading[name] / reading["texts"] for name in ("truncated", "unread"))
    whole = "Raise --max-length, or use the words or embeddings learner, which read a text whole."
    any_script = "Use the words learner, which reads any script, or a multilingual model."
    return [
        *[f"It reads only a part of {cut:.0%} of the texts. {whole}"] * (cut > 0.5),
        *[f"It cannot read {unread:.0%} of the texts. {any_script}"] * (unread > MANY_TEXTS),
    ]
