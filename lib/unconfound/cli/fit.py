"""``unconfound fit``: train one method on a table, and save it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from unconfound.cli import options
from unconfound.cli import training_options as training
from unconfound.cli.flags import picked, taking
from unconfound.cli.output import print_lines
from unconfound.cli.predict import unwinding_when_stopped
from unconfound.errors import InputError
from unconfound.learners.registry import LEARNERS, require_reader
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
    if losses := estimator.validation_loss_:
        return [f"Kept epoch {losses.index(min(losses)) + 1} of {len(losses)}: validation loss {min(losses):.3f}."]
    if estimator.details_.get("kinds"):
        return [
            f"It adjusts for {estimator.details_['kinds']} kinds of text that go with the label. They may be real "
            "evidence, so look at them first: run unconfound inspect with no --confounder."
        ]
    return [f"{name} = {value:g}" for name, value in estimator.details_.items() if name not in ("recall", "precision")]


@taking(training.SETTINGS | options.VALUES | options.LAYOUT)
def command(
    file: options.File,
    text: options.Text,
    label: options.Label,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder, or a model of this table.")],
    overwrite: training.Overwrite = False,
    confounder: options.OptionalConfounder = None,
    group: options.Group = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="M", help=f"{training.NAMES}. Default: logit-adjusted, or without --confounder, plain."),
    ] = None,
    learner: Annotated[
        str | None,
        typer.Option(
            metavar="L", help=f"{', '.join(LEARNERS)}. Default: embeddings, if it suits the method and texts."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A Hub name or a folder. Default: E5, BERT or GPT-2, by the learner."),
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="R", help="Default: 0.005 for the prompt, 0.00005 for the encoder.")
    ] = None,
    validation_fraction: Annotated[
        float | None, typer.Option(metavar="F", help="The share of texts held out. Default: 0.2.")
    ] = None,
    seed: training.Seed = 0,
    recall: training.Recall = None,
    **shared: Any,
) -> None:
    """Train a classifier on a table, and save it."""
    flags = locals() | shared
    share, flags["precision"] = training.precisions(shared["precision"])
    from unconfound.data.binary import classes_line
    from unconfound.data.tables import load_examples
    from unconfound.errors import warn

    chosen = method_named(method or ("logit-adjusted" if confounder else "plain"))
    require_reader(learner or chosen.learners[0])
    if chosen.requires_source and confounder is None:
        raise InputError(
            f"{chosen.name} needs each text's source. Give --confounder COL, or --method found-source to look for it."
        )
    if chosen.name == "CFT" and confounder is not None:
        warn(f"CFT does not use the confounder, so the column {confounder[0]!r} is not read.")
        flags |= {"confounder": None, "positive_confounder": None}
    examples = load_examples(file, **options.reading(flags), many=not chosen.two_by_two)

    from unconfound.comparison.entrants import build_estimators
    from unconfound.estimators.origin import Origin
    from unconfound.estimators.reading import default_learner
    from unconfound.estimators.rescue import rescuing
    from unconfound.estimators.tasks import Coded
    from unconfound.evaluation.targets import checked_target, target_lines

    (origin := Origin(examples, text)).check_destination(out, "model", overwrite)
    coded = Coded.of_examples(examples, origin.notes)
    learner = learner or default_learner(chosen, () if model else coded.rows.texts)
    settings = picked(flags, [*training.SETTINGS, "model", "learning_rate", "validation_fraction"])
    (estimator,) = build_estimators([(chosen, learner)], {**settings, "random_state": seed}, {})
    estimator._fit(coded, {}, target=checked_target(recall, share, len(coded.classes)))
    with unwinding_when_stopped(), rescuing([estimator], out):
        origin.check_destination(out, "model", overwrite)  # again, since training may have taken hours
        estimator.save(out)

    held_out, positive = len(estimator.validation_rows_), estimator.positive_label_
    print_lines(
        [
            *(f"Do not rely on this model. {doubt}" for doubt in estimator.doubts_),
            f"Fitted {estimator.recipe.name} on {len(coded.rows):,} rows, {held_out:,} for validation.",
            *_outcome(estimator),
            *target_lines(estimator.details_, "validation rows, which set it,", 0),
            classes_line(examples.label_values),
            f"Saved to {out}." + f" Its scores are for the label {positive!r}." * (positive is not None),
        ]
    )
