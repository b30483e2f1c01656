"""The flags that ``fit`` and ``compare`` pass on to the estimators. One left out keeps the estimator's default."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from unconfound.errors import InputError, unknown

if TYPE_CHECKING:
    from unconfound.comparison.methods import Estimator

METHODS = ("hypa", "cft")

Epochs = Annotated[int | None, typer.Option(metavar="N", help="Passes over the training rows. Default: 3.")]
MaxLength = Annotated[
    int | None, typer.Option(metavar="N", help="Tokens read of each text. Default: 64 for HyPA, 50 for CFT.")
]
BatchSize = Annotated[int | None, typer.Option(metavar="N", help="Rows a step. Default: 8 for HyPA, 32 for CFT.")]
Seed = Annotated[int, typer.Option(metavar="N", help="For the split, the initialisation and the batch order.")]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="auto (bf16 on CUDA), float32, bf16, or fastest: bf16 wherever the hardware has it."
    ),
]
PromptLength = Annotated[int | None, typer.Option(metavar="N", help="HyPA: the prompt's tokens. Default: 20.")]
Template = Annotated[str | None, typer.Option(metavar="TEXT", help="HyPA: default '{text} Answer:'.")]
Instruction = Annotated[str | None, typer.Option(metavar="TEXT", help="HyPA: the words that the prompt starts as.")]
LabelWords = Annotated[
    tuple[str, str] | None,
    typer.Option(metavar="NEGATIVE POSITIVE", help="HyPA: one token each, usually with a space: ' no' ' yes'."),
]
Keep = Annotated[str | None, typer.Option(metavar="END", help="HyPA: read a long text's first or last tokens.")]
Selection = Annotated[str | None, typer.Option(metavar="RULE", help="HyPA: reweighted (default) or worst_group.")]
Sentence = Annotated[str | None, typer.Option(metavar="NAME", help="CFT: pooler (default) or cls.")]


def method_name(given: str) -> str:
    if (name := given.strip().lower()) not in METHODS:
        raise unknown("method", given, METHODS)
    return name


def build_estimators(own: dict[str, dict[str, Any]], shared: dict[str, Any]) -> list[Estimator]:
    """One estimator per method in ``own``. A ``shared`` flag goes to each that takes it, and must fit at least one."""
    from unconfound.estimators import CFTClassifier, HyPAClassifier

    estimators: list[Estimator] = [HyPAClassifier() if method == "hypa" else CFTClassifier() for method in own]
    for name, value in shared.items():
        if value is not None and not any(name in estimator.get_params() for estimator in estimators):
            raise InputError(f"--{name.replace('_', '-')} does not apply to {estimators[0].METHOD}. Leave it out.")
    for estimator, flags in zip(estimators, own.values(), strict=True):
        known = estimator.get_params()
        estimator.set_params(**{k: v for k, v in {**shared, **flags}.items() if v is not None and k in known})
    return estimators
