"""``unconfound compare``: cures against plain models on one table, as an HTML report and a model to use."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unconfound.cli import options
from unconfound.cli import training_options as training
from unconfound.cli.flags import picked, taking
from unconfound.cli.output import aligned, print_lines, shell_command
from unconfound.cli.predict import unwinding_when_stopped
from unconfound.errors import InputError, TrainingError
from unconfound.learners.registry import LEARNERS

if TYPE_CHECKING:
    from unconfound.comparison.report import Result

PASSED_ON = ("methods", "learners", "out", "overwrite", "minutes", "target_mix", "max_rows", "resamples", "seed")


def _lines(result: Result, out: Path) -> list[str]:
    from unconfound.comparison import answers
    from unconfound.comparison.report import HEADINGS, REPORT

    comparison = result.comparison
    table, advice = comparison.table()[list(comparison.metrics)], comparison.recommendation
    lines = [["test rows", *({**HEADINGS, "in_distribution": "in distribution", "ood": "OOD"}[m] for m in table)]]
    for name, row in table.iterrows():
        lines.append([f"{name}{' (!)' * bool(comparison.doubts[str(name)])}", *(f"{value:.3f}" for value in row)])
    doubted = ["(!) is near chance, gives one answer, or reads too little. It is never recommended."]
    verdict = [answers.cost_of_a_change(comparison), answers.what_to_use(comparison), advice.reason, comparison.check]
    verdict += result.target_lines()
    first = [answers.warning(comparison), ""] if answers.warning(comparison) else []
    models = ", ".join(str(out / name) for name in result.models)
    files = [f"Report: {out / REPORT}", f"Models: {models}", f"Next: {result.command}"]
    return ["", *first, *aligned(lines), *doubted * any(comparison.doubts.values()), "", *verdict, "", *files, ""]


@taking(training.SETTINGS | options.VALUES | options.LAYOUT)
def command(
    file: options.File,
    text: options.Text,
    label: options.Label,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, or a comparison of this table.")],
    confounder: options.OptionalConfounder = None,
    overwrite: training.Overwrite = False,
    group: options.Group = None,
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="M,M",
            help=f"Of {training.NAMES}. Each runs with its controls. Default: the cheap cures, then HyPA and CFT.",
        ),
    ] = None,
    learners: Annotated[
        str | None,
        typer.Option(metavar="L,L", help=f"Of {', '.join(LEARNERS)}. For --methods, the default is the cheap ones."),
    ] = None,
    minutes: Annotated[float, typer.Option(metavar="N", help="Skip a method that would pass this budget.")] = 60,
    target_mix: Annotated[
        float,
        typer.Option(
            metavar="T", help="Calibrate for this link of label and source: 1 as in the table, 0 none, -1 reversed."
        ),
    ] = 0,
    max_rows: Annotated[int | None, typer.Option(metavar="N", help="Use a random sample of this size.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="State the time, and train nothing.")] = False,
    no_words: Annotated[bool, typer.Option("--no-words", help="Show no word of the texts in the report.")] = False,
    all_words: Annotated[
        bool, typer.Option("--all-words", help="Show in the report even words that may be names or identifiers.")
    ] = False,
    embeddings_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A sentence encoder. Default: e5-small-v2.")
    ] = None,
    hypa_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The prompt's decoder. Default: GPT-2.")
    ] = None,
    cft_model: Annotated[str | None, typer.Option(metavar="NAME", help="The encoder. Default: BERT base.")] = None,
    hypa_learning_rate: Annotated[float | None, typer.Option(metavar="R", help="Default: 0.005.")] = None,
    cft_learning_rate: Annotated[float | None, typer.Option(metavar="R", help="Default: 0.00005.")] = None,
    resamples: Annotated[int, typer.Option(metavar="N", help="Bootstrap draws for the intervals.")] = 1000,
    seed: training.Seed = 0,
    recall: training.Recall = None,
    **shared: Any,
) -> None:
    """Look for a shortcut in a table, find the model that resists it best, and write a report.

    With no --confounder, the source is looked for in the texts.
    """
    flags = locals() | shared
    share, flags["precision"] = training.precisions(shared["precision"])
    from unconfound.comparison.procedure import compare
    from unconfound.comparison.report import BEST

    def show(news: Result | list[str]) -> None:
        print_lines(news if isinstance(news, list) else _lines(news, out))
        sys.stdout.flush()

    if no_words and all_words:
        raise InputError("--no-words and --all-words are both given. Give one.")
    with unwinding_when_stopped():
        result = compare(
            file,
            **options.reading(flags),
            **picked(flags, PASSED_ON),
            words="none" if no_words else "all" if all_words else "everyday",
            settings=picked(flags, training.SETTINGS),
            by_learner={
                "embeddings": {"model": embeddings_model},
                "prompt": {"model": hypa_model, "learning_rate": hypa_learning_rate},
                "encoder": {"model": cft_model, "learning_rate": cft_learning_rate},
            },
            recall=recall,
            precision=share,
            dry_run=dry_run,
            command=shell_command(["unconfound", "predict", out / BEST, "new.csv", "--out", "scored.csv"]),
            show=show,
        )
    if result and result.failures:
        raise TrainingError(f"The report is incomplete. {' '.join(result.failures)}")
