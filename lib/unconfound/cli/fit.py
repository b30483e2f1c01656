"""``unconfound fit``: train one method on a table, and save it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from unconfound.cli import options
from unconfound.cli import training_options as training
from unconfound.cli.output import classes_line, print_lines
from unconfound.cli.rescue import rescuing
from unconfound.errors import InputError
from unconfound.learners.registry import LEARNERS, learner_named
from unconfound.methods.registry import method_named


def _outcome(estimator: Any) -> list[str]:
    """What was chosen on the validation rows."""
    if hasattr(estimator, "lambda_"):
        criteria, chosen = estimator.lambda_scores_, estimator.lambda_
        return [
            f"lambda = {chosen:g}: the {estimator.selection} rule scores {criteria[chosen]:.3f} there, against "
            f"{criteria[0]:.3f} uncorrected. Those rows chose lambda; `unconfound compare` gives a fair test."
            if chosen
            else "lambda = 0: no correction did better on the validation rows, so this is ordinary prompt tuning."
        ]
    if losses := getattr(estimator, "validation_loss_", None):
        return [f"Kept epoch {losses.index(min(losses)) + 1} of {len(losses)}: validation loss {min(losses):.3f}."]
    return [f"{name} = {value:g}" for name, value in estimator.details_.items()]


def command(
    file: options.File,
    text: options.Text,
    label: options.Label,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, or a saved model to replace.")],
    confounder: options.OptionalConfounder = None,
    group: options.Group = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="M", help=f"{training.NAMES}. Default: logit-adjusted, or without --confounder, plain."),
    ] = None,
    learner: Annotated[
        str | None, typer.Option(metavar="L", help=f"{', '.join(LEARNERS)}. Default: embeddings, if the method has it.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A Hub name or a folder. Default: MiniLM, BERT or GPT-2, by the learner."),
    ] = None,
    epochs: training.Epochs = None,
    max_length: training.MaxLength = None,
    batch_size: training.BatchSize = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="R", help="Default: 0.005 for the prompt, 0.00005 for the encoder.")
    ] = None,
    validation_fraction: Annotated[
        float | None, typer.Option(metavar="F", help="The share of texts held out. Default: 0.2.")
    ] = None,
    prompt_length: training.PromptLength = None,
    template: training.Template = None,
    instruction: training.Instruction = None,
    label_words: training.LabelWords = None,
    keep: training.Keep = None,
    selection: training.Selection = None,
    sentence: training.Sentence = None,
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
    """Train a classifier on a table, and save it."""
    from unconfound.data.tables import Layout, load_examples
    from unconfound.data.tables.table import tell

    chosen = method_named(method or ("logit-adjusted" if confounder else "plain"))
    learner_named(learner := learner or ("embeddings" if "embeddings" in chosen.learners else chosen.learners[0]))
    if chosen.needs != "never" and confounder is None:
        raise InputError(
            f"{chosen.name} needs each text's source. Give --confounder COL, or use --method cft, which needs none."
        )
    if chosen.name == "CFT" and confounder is not None:
        tell(f"CFT does not use the confounder, so the column {confounder!r} is not read.")
        confounder = positive_confounder = None
    examples = load_examples(
        file,
        text=text,
        label=label,
        confounder=confounder,
        group=group,
        many=not chosen.two_by_two,
        positive_label=positive_label,
        positive_confounder=positive_confounder,
        drop_missing=drop_missing,
        layout=Layout(encoding, delimiter, sheet, header_row, quote, verbatim),
    )

    from unconfound.comparison.methods import name_of
    from unconfound.estimators.folders import check_destination

    check_destination(out, "model")
    flags = {
        "model": model,
        "epochs": epochs,
        "max_length": max_length,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "validation_fraction": validation_fraction,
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
        "positive_label": examples.label_values[1] if len(examples.label_values) == 2 else None,
    }
    (estimator,) = training.build_estimators([(chosen, learner)], flags, {})
    labels = [examples.label_values[code] for code in examples.labels]
    sources = [examples.confounder_values[code] for code in examples.confounder] if confounder else None
    estimator.fit(examples.texts, labels, confounder=sources, groups=examples.groups if group else None)
    with rescuing([estimator], out):
        estimator.save(out)

    held_out, positive = len(estimator.validation_rows_), estimator.positive_label_
    print_lines(
        [
            *(f"Do not rely on this model. {doubt}" for doubt in estimator.doubts_),
            f"Fitted {name_of(estimator)} on {len(labels):,} rows, {held_out:,} for validation.",
            *_outcome(estimator),
            classes_line(examples.label_values),
            f"Saved to {out}." + f" Its scores are for the label {positive!r}." * (positive is not None),
        ]
    )
