"""``unconfound fit``: train HyPA or CFT on a table, and save it."""

from pathlib import Path
from typing import Annotated

import typer

from unconfound.cli import options
from unconfound.cli import training_options as training
from unconfound.cli.output import positive_line, print_lines
from unconfound.cli.rescue import rescuing
from unconfound.errors import InputError


def command(
    file: options.File,
    method: Annotated[str, typer.Option(metavar="M", help="hypa, which needs --confounder, or cft.")],
    text: options.Text,
    label: options.Label,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, or a saved model to replace.")],
    confounder: options.OptionalConfounder = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A Hub name or a folder. Default: GPT-2 for HyPA, BERT for CFT.")
    ] = None,
    epochs: training.Epochs = None,
    max_length: training.MaxLength = None,
    batch_size: training.BatchSize = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="R", help="Default: 0.005 for HyPA, 0.00005 for CFT.")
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

    method = training.method_name(method)
    if method == "hypa" and confounder is None:
        raise InputError("HyPA needs each text's source. Give --confounder COL, or use --method cft, which needs none.")
    if method == "cft" and confounder is not None:
        tell(f"CFT does not use the confounder, so the column {confounder!r} is not read.")
        confounder = positive_confounder = None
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

    from unconfound.estimators import HyPAClassifier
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
    }
    (estimator,) = training.build_estimators({method: {"positive_label": examples.label_values[1]}}, flags)
    labels = [examples.label_values[code] for code in examples.labels]
    estimator.fit(examples.texts, labels, confounder=[examples.confounder_values[code] for code in examples.confounder])
    with rescuing([estimator], out):
        estimator.save(out)

    lines = [f"Fitted {estimator.METHOD} on {len(labels):,} rows, {len(estimator.validation_rows_):,} for validation."]
    if isinstance(estimator, HyPAClassifier):
        criteria, chosen = estimator.lambda_scores_, estimator.lambda_
        lines.append(
            f"lambda = {chosen:g}: the {estimator.selection} rule scores {criteria[chosen]:.3f} there, against "
            f"{criteria[0]:.3f} uncorrected. Those rows chose lambda; `unconfound compare` gives a fair test."
            if chosen
            else "lambda = 0: no correction did better on the validation rows, so this is ordinary prompt tuning."
        )
    else:
        losses = estimator.validation_loss_
        lines.append(f"Kept epoch {losses.index(min(losses)) + 1} of {len(losses)}: validation loss {min(losses):.3f}.")
    lines.append(positive_line(*examples.label_values[::-1]))
    print_lines([*lines, f"Saved to {out}. Its scores are for the label {estimator.positive_label_!r}."])
