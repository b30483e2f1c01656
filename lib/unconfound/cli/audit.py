"""``unconfound audit``: how far any model's scores or predictions lean on the confounder."""

from __future__ import annotations

import math
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unconfound.backend.storage import atomic
from unconfound.cli import options
from unconfound.cli.flags import reading
from unconfound.cli.output import print_json, print_lines, printable
from unconfound.errors import InputError

if TYPE_CHECKING:
    from unconfound.cli.audit_report import AuditReport

FIGURE_FORMATS = (".png", ".svg", ".pdf")
FIGURE_TITLE = "unconfound audit"


def draw(report: AuditReport, path: Path) -> None:
    from unconfound.plots.audit import audit_figure
    from unconfound.plots.theme import use_theme

    use_theme()
    names = {model: printable(model) for model in report.models}
    figure = audit_figure(report.audit, names, report.classes, report.sources, report.gaps)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=150, metadata={"Title": FIGURE_TITLE})


def own_threshold(file: Path, how: dict[str, Any], name: str, scores: Any) -> float:
    """A model of ours cuts where each class counts equally, and says so by its predictions beside the scores."""
    from unconfound.data.tables import load_examples
    from unconfound.evaluation.audit import threshold_behind

    usual = 0.5 if scores.min() >= 0 and scores.max() <= 1 else 0.0
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        if "score" in name.lower():
            beside: dict[str, Any] = {"score": name, "prediction": name.lower().replace("score", "prediction")}
            found = load_examples(file, **how | beside, many=True)
            (predicted,) = found.predictions.values()
            if ((found.scores > usual) != predicted).any() and (
                cut := threshold_behind(found.scores, predicted)
            ) is not None:
                return cut
    return usual


def command(
    file: options.File,
    label: options.Label,
    confounder: options.Confounder,
    score: options.Score = None,
    prediction: options.Prediction = None,
    group: options.Group = None,
    alpha_train: Annotated[
        float | None, typer.Option(metavar="A", help="The alpha the model was trained at. Default: unknown.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="T",
            help="A score above it predicts 1. Default: the cut behind the prediction column that predict wrote; "
            "else 0.5 if all scores are in [0, 1], else 0.",
        ),
    ] = None,
    resamples: Annotated[int, typer.Option(metavar="N", help="Redraws of the rows, for the intervals.")] = 500,
    seed: Annotated[int, typer.Option(metavar="N", help="For the redraws.")] = 0,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw to a PNG, SVG or PDF file.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --plot replace a file that is no audit's.")
    ] = False,
    positive_label: options.PositiveLabel = None,
    positive_confounder: options.PositiveConfounder = None,
    drop_missing: options.DropMissing = False,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    as_json: options.Json = False,
    quote: options.Quote = None,
    verbatim: options.Verbatim = False,
) -> None:
    """Show how far a model leans on the confounder, or compare several."""
    flags = dict(locals())
    import pandas as pd

    from unconfound.cli.audit_report import AuditReport
    from unconfound.data.cells import check_alpha
    from unconfound.data.tables import load_examples
    from unconfound.data.tables.table import tell
    from unconfound.evaluation.audit import audit
    from unconfound.evaluation.bootstrap import LEAST_RESAMPLES
    from unconfound.evaluation.fairness import fairness_gaps

    if not score and not prediction:
        raise InputError("There is nothing to audit. Give --score COL, or --prediction COL for predicted labels.")
    if alpha_train is not None:
        check_alpha(alpha_train)
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"The threshold {threshold} separates nothing. Give 0.5 for probabilities, or 0 for margins.")
    for flag, number, least in (("--resamples", resamples, LEAST_RESAMPLES), ("--seed", seed, 0)):
        if number < least:
            raise InputError(f"{flag} {number} is too low. Give {least} or more.")
    if plot is not None and plot.suffix.lower() not in FIGURE_FORMATS:
        raise InputError(f"Cannot draw to {plot}. End the name in one of {', '.join(FIGURE_FORMATS)}.")
    if plot is not None and plot.is_file() and not overwrite and FIGURE_TITLE.encode() not in plot.read_bytes():
        raise InputError(f"{plot} is not the figure of an audit. Give another name, or --overwrite.")
    examples = load_examples(file, **(how := reading(flags)), many=True)
    y, z, scores = examples.labels, examples.confounder, examples.score_columns
    curves = bool(scores) and len(examples.confounder_values) == 2
    if alpha_train is not None and (len(examples.label_values), len(examples.confounder_values)) != (2, 2):
        raise InputError(
            "--alpha-train needs two classes and two sources. "
            "Leave it out, or make two of each with --positive-label and --positive-confounder."
        )
    if threshold is not None and not scores:
        raise InputError("--threshold cuts scores, but these columns hold predicted labels. Leave it out.")

    cuts = {name: own_threshold(file, how, name, scores[name]) if threshold is None else threshold for name in scores}
    rows = pd.DataFrame({"label": y, "confounder": z} | ({"group": examples.groups} if len(examples.groups) else {}))
    scored = {name: (scores[name], cuts[name]) for name in scores}
    report = AuditReport(
        examples,
        audit(rows, scored, examples.predictions, alpha_train, resamples, seed),
        thresholds=cuts,
        gaps={name: fairness_gaps(y, scores[name], z, threshold=cuts[name]) for name in scores if curves},
        classes=[printable(f"{label} = {value!r:.60}") for value in examples.label_values],
        sources=[printable(f"{confounder} = {value!r:.60}") for value in examples.confounder_values],
        resamples=resamples,
    )
    for doubt in report.doubts():
        tell(doubt)
    if plot is not None:
        draw(report, plot)
    if as_json:
        print_json(report.as_object())
    else:
        print_lines(report.lines())
