"""The flags that ``fit`` and ``compare`` pass on to the estimators. One left out keeps the learner's default."""

from typing import Annotated

import typer

from unconfound.cli.flags import optional
from unconfound.errors import InputError
from unconfound.methods.registry import METHODS

NAMES = ", ".join(METHODS)
SETTINGS = {
    "epochs": optional(int, "N", "Prompt, encoder: passes over the rows. Default: 3."),
    "max_length": optional(int, "N", "Tokens read of each text. Default: 64 by the prompt, 50 by the encoder."),
    "batch_size": optional(int, "N", "Rows a step. Default: 8 for the prompt, 32 for the encoder."),
    "prompt_length": optional(int, "N", "Prompt: its tokens. Default: 20."),
    "template": optional(str, "TEXT", "Prompt: default '{text} Answer:'."),
    "instruction": optional(str, "TEXT", "Prompt: the words that it starts as."),
    "label_words": optional(
        tuple[str, str], "NEGATIVE POSITIVE", "Prompt: one token each, usually with a space: ' no' ' yes'."
    ),
    "keep": optional(str, "END", "Prompt: read a long text's first or last tokens."),
    "selection": optional(
        str, "RULE", "For choosing a strength: reweighted (default), worst_group, or for HyPA and LinPA source_gap."
    ),
    "sentence": optional(str, "NAME", "Encoder: pooler (default) or cls."),
    "device": optional(str, "NAME", "auto, cpu, cuda, cuda:N or mps."),
    "precision": optional(
        list[str],
        "SHARE|NAME",
        "A share sets the threshold so that so many of the rows found are positive. A name sets the arithmetic: "
        "auto, float32, bf16, or fastest (bf16 wherever the hardware has it). Repeat it to give both.",
    ),
}
Seed = Annotated[int, typer.Option(metavar="N", help="For the split, the initialisation and the batch order.")]
Recall = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Set the threshold to find this share of the positive rows.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what another table or model left at --out.")]


def precisions(given: list[str] | None) -> tuple[float | None, str | None]:
    """The share and the name among the values of ``--precision``."""
    shares, names = set[float](), set[str]()
    for value in given or []:
        try:
            shares.add(float(value))
        except ValueError:
            names.add(value)
    if len(shares) > 1 or len(names) > 1:
        raise InputError(f"--precision takes one share and one name, but is given {given}. Give each once at most.")
    return next(iter(shares), None), next(iter(names), None)
