"""The flags that ``fit`` and ``compare`` pass on to the estimators. One left out keeps the learner's default."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unconfound.errors import InputError
from unconfound.learners.registry import LEARNERS
from unconfound.methods.base import Method
from unconfound.methods.registry import METHODS

if TYPE_CHECKING:
    from unconfound.comparison.methods import Estimator

NAMES = ", ".join(METHODS)
OF_EVERY_ESTIMATOR = ("random_state", "device", "precision", "validation_fraction", "positive_label")

Epochs = Annotated[int | None, typer.Option(metavar="N", help="Prompt, encoder: passes over the rows. Default: 3.")]
MaxLength = Annotated[
    int | None,
    typer.Option(metavar="N", help="Tokens read of each text. Default: 64 by the prompt, 50 by the encoder."),
]
BatchSize = Annotated[
    int | None, typer.Option(metavar="N", help="Rows a step. Default: 8 for the prompt, 32 for the encoder.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="For the split, the initialisation and the batch order.")]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="auto (bf16 on CUDA), float32, bf16, or fastest: bf16 wherever the hardware has it."
    ),
]
PromptLength = Annotated[int | None, typer.Option(metavar="N", help="Prompt: its tokens. Default: 20.")]
Template = Annotated[str | None, typer.Option(metavar="TEXT", help="Prompt: default '{text} Answer:'.")]
Instruction = Annotated[str | None, typer.Option(metavar="TEXT", help="Prompt: the words that it starts as.")]
LabelWords = Annotated[
    tuple[str, str] | None,
    typer.Option(metavar="NEGATIVE POSITIVE", help="Prompt: one token each, usually with a space: ' no' ' yes'."),
]
Keep = Annotated[str | None, typer.Option(metavar="END", help="Prompt: read a long text's first or last tokens.")]
Selection = Annotated[
    str | None, typer.Option(metavar="RULE", help="For choosing a strength: reweighted (default) or worst_group.")
]
Sentence = Annotated[str | None, typer.Option(metavar="NAME", help="Encoder: pooler (default) or cls.")]


def _estimator(method: Method, learner: str, flags: Mapping[str, Any]) -> Estimator:
    from unconfound.estimators import CFTClassifier, HyPAClassifier, RobustClassifier

    if own := {"HyPA": HyPAClassifier, "CFT": CFTClassifier}.get(method.name):
        return own(**flags)
    direct = {name: flags[name] for name in flags.keys() & {*OF_EVERY_ESTIMATOR, "model", "selection"}}
    settings = {name: value for name, value in flags.items() if name not in direct}
    return RobustClassifier(method.name, learner, settings=settings or None, **direct)


def build_estimators(
    wanted: Sequence[tuple[Method, str]], shared: Mapping[str, Any], by_learner: Mapping[str, Mapping[str, Any]]
) -> list[Estimator]:
    """One for each method and learner. A ``shared`` flag goes to each that takes it, and must fit at least one."""
    shared = {name: value for name, value in shared.items() if value is not None}
    taken = [
        {*OF_EVERY_ESTIMATOR, *LEARNERS[learner].settings.accepted(), *["selection"] * (method.needs != "never")}
        for method, learner in wanted
    ]
    for name in shared.keys() - set().union(*taken):
        whom = " or ".join(dict.fromkeys(m.name if len(m.learners) == 1 else learner for m, learner in wanted))
        raise InputError(f"--{name.replace('_', '-')} does not apply to {whom}. Leave it out.")
    found = []
    for (method, learner), names in zip(wanted, taken, strict=True):
        flags = {name: value for name, value in {**shared, **by_learner.get(learner, {})}.items() if value is not None}
        found.append(_estimator(method, learner, {name: flags[name] for name in flags.keys() & names}))
    return found
