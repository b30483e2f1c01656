"""``unconfound compare``: HyPA and CFT against their controls on one table, as an HTML report."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unconfound.cli import options
from unconfound.cli import training_options as training
from unconfound.cli.output import aligned, positive_line, print_lines
from unconfound.cli.rescue import rescuing
from unconfound.errors import InputError, TrainingError, UnconfoundError, UnconfoundWarning

if TYPE_CHECKING:
    from unconfound.comparison import Split
    from unconfound.comparison.methods import Estimator, Scores


@contextmanager
def noting(notes: list[str], prefix: str = "") -> Iterator[None]:
    """Show each warning once as it comes, and keep ours for the report."""
    show = warnings.showwarning

    def keep(message: Any, category: Any, *place: Any) -> None:
        if (note := f"{prefix}{message}") not in notes:
            show(note, category, *place)
            notes.extend([note] if issubclass(category, UnconfoundWarning) else [])

    with warnings.catch_warnings():
        warnings.simplefilter("always", UnconfoundWarning)
        warnings.showwarning = keep  # type: ignore[assignment]
        yield


def train_each(
    split: Split, estimators: list[Estimator], models: list[Estimator], notes: list[str]
) -> tuple[Scores, list[str]]:
    """The scores, and why any method has none. A failure stops no other method. Each that finishes joins ``models``."""
    from torch import OutOfMemoryError

    from unconfound.comparison import fit_on, method_scores

    scores: Scores = {}
    failures = []
    for estimator in estimators:
        try:
            with noting(notes, f"{estimator.METHOD}: "):
                models.append(fit_on(split, estimator))
                scores |= method_scores(split, models[-1])
        except UnconfoundError as error:
            failures.append(f"{estimator.METHOD} is left out. {error}")
        except OutOfMemoryError:
            failures.append(
                f"{estimator.METHOD} is left out. It ran out of memory. Lower --batch-size or --max-length."
            )
    return scores, failures


def command(
    file: options.File,
    text: options.Text,
    label: options.Label,
    confounder: options.Confounder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, or a comparison to replace.")],
    methods: Annotated[str, typer.Option(metavar="M,M", help="Each runs with its controls.")] = "hypa,cft",
    minutes: Annotated[float, typer.Option(metavar="N", help="Skip a method that would pass this budget.")] = 60,
    max_rows: Annotated[int | None, typer.Option(metavar="N", help="Use a random sample of this size.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="State the time, and train nothing.")] = False,
    hypa_model: Annotated[str | None, typer.Option(metavar="NAME", help="A decoder. Default: GPT-2.")] = None,
    cft_model: Annotated[str | None, typer.Option(metavar="NAME", help="An encoder. Default: BERT base.")] = None,
    hypa_learning_rate: Annotated[float | None, typer.Option(metavar="R", help="Default: 0.005.")] = None,
    cft_learning_rate: Annotated[float | None, typer.Option(metavar="R", help="Default: 0.00005.")] = None,
    epochs: training.Epochs = None,
    max_length: training.MaxLength = None,
    batch_size: training.BatchSize = None,
    prompt_length: training.PromptLength = None,
    template: training.Template = None,
    instruction: training.Instruction = None,
    label_words: training.LabelWords = None,
    keep: training.Keep = None,
    selection: training.Selection = None,
    sentence: training.Sentence = None,
    resamples: Annotated[int, typer.Option(metavar="N", help="Bootstrap draws for the intervals.")] = 1000,
    seed: training.Seed = 0,
    device: training.Device = None,
    precision: training.Precision = None,
    positive_label: options.PositiveLabel = None,
    positive_confounder: options.PositiveConfounder = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    quote: options.Quote = None,
    verbatim: options.Verbatim = False,
) -> None:
    """Find out whether HyPA or CFT helps on a table, and write a report."""
    from unconfound.data.tables import Layout, load_examples

    wanted = [training.method_name(name) for name in methods.split(",")]
    notes: list[str] = []
    with noting(notes):
        examples = load_examples(
            file,
            text=text,
            label=label,
            confounder=confounder,
            positive_label=positive_label,
            positive_confounder=positive_confounder,
            drop_missing=drop_missing,
            layout=Layout(encoding, delimiter, sheet, header_row, quote, verbatim),
        )

    from unconfound.comparison import judge, plan_methods, save_comparison, split_examples
    from unconfound.comparison.verdict import LEAST_RESAMPLES
    from unconfound.estimators.folders import check_destination
    from unconfound.estimators.inputs import whole_number

    check_destination(out, "comparison")
    whole_number("--resamples", resamples, LEAST_RESAMPLES)
    own = {
        "hypa": {"model": hypa_model, "learning_rate": hypa_learning_rate},
        "cft": {"model": cft_model, "learning_rate": cft_learning_rate},
    }
    shared = {
        "epochs": epochs,
        "max_length": max_length,
        "batch_size": batch_size,
        "prompt_length": prompt_length,
        "template": template,
        "instruction": instruction,
        "label_words": label_words,
        "keep": keep,
        "selection": selection,
        "sentence": sentence,
        "random_state": seed,
        "device": device,
        "precision": precision,
    }
    estimators = training.build_estimators({name: own[name] for name in wanted}, shared)
    with noting(notes):
        split = split_examples(examples, seed, max_rows)
    plan = plan_methods(split, estimators, minutes)
    sizes = f"{len(split.fit):,} rows to fit, {len(split.choice):,} to choose a method, {len(split.test):,} to test it."
    print_lines([sizes, positive_line(*examples.label_values[::-1]), *plan.lines()])
    sys.stdout.flush()
    if dry_run:
        return
    if not plan.affordable:
        raise InputError(f"No method fits in {minutes:g} minutes on this machine. {plan.cure()}")
    notes += plan.lines()[len(plan.affordable) :]

    models: list[Estimator] = []
    with rescuing(models, out):
        scores, failures = train_each(
            split, [each for each in estimators if each.METHOD in plan.affordable], models, notes
        )
        if not scores:
            raise TrainingError(f"There is nothing to compare. {' '.join(failures)}")
        comparison = judge(split, scores, resamples, seed)
        about = {"table": file.name, "text": text, "label": label, "confounder": confounder, "seed": seed}
        report = save_comparison(comparison, out, models, about, failures + notes)

    table = [["test rows", "AUSC", "worst point", "in distribution", "OOD"]]
    table += [[str(name), *(f"{value:.3f}" for value in row.iloc[:4])] for name, row in comparison.table().iterrows()]
    advice, saved = comparison.recommendation, ", ".join(str(out / model.METHOD.lower()) for model in models)
    verdict = [advice.headline, advice.reason, comparison.check]
    print_lines(["", *aligned(table), "", *verdict, "", f"Report: {report}", f"Models: {saved}"])
    if failures:
        raise TrainingError(f"The report is incomplete. {' '.join(failures)}")
