"""``unconfound audit``: how far any model's scores or predictions lean on the confounder."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from unconfound.backend.storage import atomic
from unconfound.cli import options
from unconfound.cli.flags import taking
from unconfound.cli.output import aligned, print_json, print_lines
from unconfound.errors import InputError

FIGURE_FORMATS = (".png", ".svg", ".pdf")
FIGURE_TITLE = "unconfound audit"


@taking(options.VALUES | options.LAYOUT)
def command(
    file: options.File,
    label: options.Label,
    confounder: options.Confounder,
    score: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL", help="The column of scores; higher means the positive label. Repeat it to compare."
        ),
    ] = None,
    prediction: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL",
            help="The column of predicted labels, needed for more than two classes. Repeat it to compare.",
        ),
    ] = None,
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
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Show how far a model leans on the confounder, or compare several."""
    from unconfound.evaluation.audit import audit

    if plot is not None and plot.suffix.lower() not in FIGURE_FORMATS:
        raise InputError(f"Cannot draw to {plot}. End the name in one of {', '.join(FIGURE_FORMATS)}.")
    if plot is not None and plot.is_file() and not overwrite and FIGURE_TITLE.encode() not in plot.read_bytes():
        raise InputError(f"{plot} is not the figure of an audit. Give another name, or --overwrite.")
    how: dict[str, Any] = {"alpha_train": alpha_train, "threshold": threshold, "resamples": resamples, "seed": seed}
    how |= options.reading(shared)
    report = audit(label, score, confounder, predictions=prediction, groups=group, table=file, **how)
    if plot is not None:
        from unconfound.plots.theme import use_theme

        use_theme()
        with atomic(plot) as scratch:
            report.plot().savefig(scratch, dpi=150, metadata={"Title": FIGURE_TITLE})
    if as_json:
        print_json(report.as_object())
        return
    shown = ([each] if isinstance(each, str) else aligned([[*each], *each.to_numpy()]) for each in report.blocks())
    print_lines(["\n\n".join(map("\n".join, shown))])
