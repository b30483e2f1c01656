"""``unconfound audit``: the shift curve and the fairness gaps of any model's scores."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unconfound.cli import options
from unconfound.cli.output import aligned, positive_line, print_json, print_lines
from unconfound.errors import InputError, UnconfoundWarning
from unconfound.storage import atomic

if TYPE_CHECKING:
    from unconfound.evaluation.fairness import FairnessGaps
    from unconfound.evaluation.shift import ShiftReport

FIGURE_FORMATS = (".png", ".svg", ".pdf")
BAR_WIDTH = 40
FEW_ROWS = 40  # in a cell
BACKWARDS_AUSC = 0.47  # chance is 0.5


def describe(report: ShiftReport, gaps: FairnessGaps, groups: list[str]) -> list[str]:
    curve = report.curve.iloc[::2].itertuples(index=False)
    summary = [
        [f"in distribution (AUPRC at alpha {report.alpha_train:.3g})", f"{report.in_distribution:.3f}"],
        [f"out of distribution (at alpha {1 / report.alpha_train:.3g})", f"{report.ood:.3f}"],
        ["slope (0 is flat)", f"{report.slope:.3f}"],
        ["area under the curve (higher is better)", f"{report.ausc:.3f}"],
        ["adjusted integral (lower is better)", f"{report.adjusted_integral:.3f}"],
    ]
    rates = [
        [f"score above {gaps.threshold:g}", *groups, "gap"],
        ["false positive rate", *(f"{rate:.3f}" for rate in (*gaps.fpr, gaps.delta_fpr))],
        ["true positive rate", *(f"{rate:.3f}" for rate in (*gaps.tpr, gaps.delta_tpr))],
    ]
    bars = [f"  {alpha:5.2f}  {auprc:.3f}  {'#' * round(BAR_WIDTH * auprc)}" for alpha, auprc in curve]
    return ["  alpha  AUPRC", *bars, "", *aligned(summary), "", *aligned(rates)]


def draw(report: ShiftReport, gaps: FairnessGaps, name: str, groups: list[str], path: Path) -> None:
    from matplotlib.figure import Figure

    from unconfound.plots.curves import plot_shift_curves
    from unconfound.plots.fairness import plot_group_rates
    from unconfound.plots.theme import use_theme

    use_theme()
    figure = Figure(figsize=(10, 3.8))
    plot_shift_curves({name: report}, ax=figure.add_subplot(1, 2, 1))
    plot_group_rates(gaps, groups, ax=figure.add_subplot(1, 2, 2))
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=150)


def command(
    file: options.File,
    score: options.Score,
    label: options.Label,
    confounder: options.Confounder,
    alpha_train: Annotated[
        float | None, typer.Option(metavar="A", help="The alpha the model was trained at. Default: these rows' own.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="For the gaps. Default: 0.5 if all scores are in [0, 1], else 0.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw to a PNG, SVG or PDF file.")] = None,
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
    """Show how far a model's scores lean on the confounder."""
    from unconfound.data.cells import cell_counts, check_alpha
    from unconfound.data.tables import Layout, load_examples
    from unconfound.evaluation.fairness import fairness_gaps
    from unconfound.evaluation.shift import shift_report

    if alpha_train is not None:
        check_alpha(alpha_train)
    if plot is not None and plot.suffix.lower() not in FIGURE_FORMATS:
        raise InputError(f"Cannot draw to {plot}. End the name in one of {', '.join(FIGURE_FORMATS)}.")
    examples = load_examples(
        file,
        score=score,
        label=label,
        confounder=confounder,
        positive_label=positive_label,
        positive_confounder=positive_confounder,
        drop_missing=drop_missing,
        layout=Layout(encoding, delimiter, sheet, header_row, quote, verbatim),
    )
    y, s, z = examples.labels, examples.scores, examples.confounder
    if threshold is None:
        threshold = 0.5 if s.min() >= 0 and s.max() <= 1 else 0.0
    report, gaps = shift_report(y, s, z, alpha_train), fairness_gaps(y, s, z, threshold=threshold)
    positive, smallest = examples.label_values[1], cell_counts(y, z).min()
    doubts = {
        f"The smallest cell has only {smallest} of the rows, so these figures are noisy.": smallest < FEW_ROWS,
        f"The scores rank {positive!r} low. If they are for the other label, give --positive-label.": (
            report.ausc < BACKWARDS_AUSC
        ),
        f"All scores are on one side of {threshold:g}, so the gaps say nothing. Give --threshold.": (
            not s.min() <= threshold < s.max()
        ),
    }
    for message in filter(doubts.get, doubts):
        warnings.warn(message, UnconfoundWarning, stacklevel=1)

    groups = [f"{confounder} = {value!r}" for value in examples.confounder_values]
    if plot is not None:
        draw(report, gaps, score, groups, plot)
    if as_json:
        print_json(
            {
                "rows": len(y),
                "rows_left_out": examples.rows_left_out,
                "label_values": examples.label_values,
                "positive_label": positive,
                "confounder_values": examples.confounder_values,
                "alpha_train": report.alpha_train,
                **report.metrics(),
                "threshold": gaps.threshold,
                "fpr": gaps.fpr,
                "tpr": gaps.tpr,
                **gaps.metrics(),
                "curve": report.curve.to_dict("records"),
            }
        )
        return
    opening = [f"{len(y):,} rows. A high score means {positive!r}; alpha is its rate at {groups[1]} over {groups[0]}."]
    opening.append(positive_line(positive, examples.label_values[0]))
    if alpha_train is None:
        opening.append("The training alpha is taken to be these rows' own. Give --alpha-train if it was another.")
    print_lines([*opening, "", *describe(report, gaps, groups)])
