"""Tables and figures from a results table, with no model. Each study's figures are listed in ``FIGURES``."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unconfound.backend.storage import atomic
from unconfound.findings.claims import CLAIMS
from unconfound.findings.claims.engine import both_readings, decide_each_cell, decide_largest
from unconfound.findings.claims.evidence import recorded_evidence
from unconfound.findings.claims.report import write_claims
from unconfound.findings.study_tables.layout import caveats_of
from unconfound.findings.tables import write_tables
from unconfound.plots import studies, variants
from unconfound.plots.claims import plot_all_verdicts
from unconfound.plots.curves import literal
from unconfound.plots.names import backbone_name, corpus_name, seeds_shown, shift_name
from unconfound.plots.theme import use_theme
from unconfound.sweeps.results import study_of

BY_MODEL, BY_SETTING, BY_BOTH = ("benchmark", "backbone"), ("benchmark", "shift"), ("benchmark", "shift", "backbone")
BY_CODING = ("benchmark", "setting", "backbone")  # the whole setting keeps the codings of Z apart
RANGE, MARKS = "mean and range", "means, and a small dot for each"
_WORDS = {"benchmark": corpus_name, "backbone": backbone_name, "shift": shift_name, "setting": shift_name}
_BOXED = ["SFT", "SWA", "WISE", "CFT", "CFT-N", "CFT-C", "CFT-adjusted"]
_SEVERAL_RATIOS = "method != 'SFT-matched'"
_OUR_CURES = (
    "benchmark == 'hate_speech' and metric.str.startswith('at_') and not backbone.str.startswith('words') "
    "and method in ['plain', 'logit-adjusted', 'found-source', 'adapted']"
)
Draw = Callable[[pd.DataFrame, Figure], object]
Plot = Callable[[pd.DataFrame, Axes], object]


class Kind(NamedTuple):
    study: str
    columns: tuple[str, ...]  # each combination of their values gets a file
    draw: Draw
    seeds_as: str = RANGE
    drawn: str = ""  # a query for the rows that it draws; with no such rows there is no file
    rule: str = ""  # for λ and κ, of each method that has it


def _alone(plot: Plot) -> Draw:
    return lambda rows, figure: plot(rows, figure.subplots())


def _by_setting(plot: Plot, rows: pd.DataFrame, figure: Figure) -> None:
    """A panel for each setting, two to a line."""
    settings = sorted(rows["setting"].unique())
    columns, lines = min(2, len(settings)), (len(settings) + 1) // 2
    figure.set_size_inches(3.6 + 4.4 * columns, 4.6 * lines)
    for place, setting in enumerate(settings, 1):
        ax = figure.add_subplot(lines, columns, place, sharey=figure.axes[0] if figure.axes else None)
        plot(rows[rows["setting"] == setting], ax)
        ax.set_title(literal(f"trained with {shift_name(setting)}"))


def _analysis(rows: pd.DataFrame, figure: Figure) -> None:
    figure.set_size_inches(13, 4.2)
    *both, third = figure.subplots(1, 3)
    studies.plot_representation(rows, both)
    studies.plot_departure(rows, third)
    if variants.along(rows, "sensitivity_at_")["at"].abs().between(0, 0.2, inclusive="neither").any():
        for ax in figure.axes:  # a grid that is fine near 0 would crowd a linear axis
            ax.set_xscale("symlog", linthresh=0.2)
            ax.xaxis.set_major_formatter("{x:g}")
            ax.set(xticks=[-2, -0.5, -0.1, 0, 0.1, 0.5, 2], xlabel="λ (the axis is logarithmic beyond ±0.2)")


def _error_gaps(rows: pd.DataFrame, figure: Figure) -> None:
    variants.plot_panels(rows, figure, metrics=["delta_fpr", "delta_tpr"], lines=rows["method"])
    figure.supxlabel("A model that gives nearly every text one answer has small gaps too.", fontsize="small")


def _linear_tuning(rows: pd.DataFrame, figure: Figure) -> None:
    lines = rows["backbone"].map(backbone_name)
    variants.plot_panels(rows, figure, metrics=["in_distribution", "ood", "ausc"], lines=lines)


def _ablation(study: str, metrics: str, drawn: str, rule: str = "") -> Kind:
    return Kind(study, BY_SETTING, partial(variants.plot_panels, metrics=metrics.split()), MARKS, drawn, rule)


FIGURES = {  # by the start of a file's name; docs/paper-map.md says which of the papers' figures each is
    "shift_curves": Kind("hypa", BY_MODEL, partial(_by_setting, studies.plot_mean_curves), rule="reweighted"),
    "error_gaps": Kind("hypa", BY_CODING, _error_gaps, MARKS, "metric in ['delta_fpr', 'delta_tpr']", "worst_group"),
    "analysis": Kind("analysis", BY_BOTH, _analysis),
    "anchor": _ablation("hypa_ablation", "in_distribution ood adjusted_integral", "selection == 'oracle'"),
    "hypa_ablations": _ablation(
        "hypa_ablation", "in_distribution ausc adjusted_integral", "change != 'tuning=linear'", "worst_group"
    ),
    "linear_tuning": Kind("hypa_ablation", BY_SETTING, _linear_tuning, MARKS, "change == 'tuning=linear'"),
    "parameters": Kind("baselines", BY_BOTH, _alone(variants.plot_parameters), MARKS, rule="worst_group"),
    "f1_by_ratio": Kind("cft", BY_MODEL, partial(_by_setting, studies.plot_f1_by_ratio), RANGE, _SEVERAL_RATIOS),
    "depth_of_fit": Kind("cft", BY_MODEL, partial(_by_setting, studies.plot_fit_curves), "a line for each", "followed"),
    "f1_boxes": Kind("cft", BY_BOTH, _alone(variants.plot_f1_boxes), "a dot for each", f"method in {_BOXED}"),
    "cft_ablations": _ablation("cft_ablation", "f1_90 f1_10 auroc_10", "not redrawn"),
    "samples": Kind("cft_ablation", BY_SETTING, _alone(studies.plot_draw_spread), RANGE, "redrawn"),
    "contest": Kind("contest", BY_SETTING, variants.plot_contest, MARKS),
    "by_mix": Kind("leaderboard", BY_BOTH, _alone(studies.plot_accuracy_by_mix), RANGE, _OUR_CURES),
}


def _figures(rows: pd.DataFrame, profile: str) -> Iterator[tuple[str, Figure]]:
    rows = rows.sort_values(["setting", "backbone"], kind="stable").reset_index(drop=True)
    parts = rows["setting"].str.extract("([^,]*),?(.*)")
    rows = rows.assign(
        study=study_of(rows), shift=parts[0], change=parts[1], redrawn=parts[1].str.startswith("samples=")
    )
    rows["followed"] = (rows["metric"] == "kept_epoch").groupby([rows["run"], rows["method"]]).transform("any")
    for kind, (study, columns, draw, seeds_as, drawn, rule) in FIGURES.items():
        own = rows[rows["study"] == study]
        for values, shown in (own.query(drawn) if drawn else own).groupby(list(columns)):
            ruled = shown["selection"] == rule
            figure = Figure(figsize=(9, 4), layout="constrained")
            draw(shown[ruled | ~shown["method"].isin(shown.loc[ruled, "method"])], figure)
            names = [Path(str(value)).name for value in values]
            title = ", ".join(_WORDS[column](name) for column, name in zip(columns, names, strict=True))
            title += f": {profile} profile, {seeds_shown(shown, seeds_as)}"
            title += "; the oracle's λ" * (set(shown["selection"]) == {"oracle"})
            if limits := caveats_of(shown):
                title += f"\nCaveat: {'; '.join(limits)}"
            figure.suptitle(title, fontsize="medium", wrap=True, parse_math=False)
            yield re.sub(r"[^\w.-]", "_", "-".join([kind, *names])), figure


def _saved(figure: Figure, path: Path) -> Path:
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=110, metadata={"Software": None})
    return path


def write_figures(rows: pd.DataFrame, folder: Path, profile: str) -> list[Path]:
    """The tables, and every figure that these rows can make."""
    use_theme()
    tables = write_tables(rows, folder, profile)
    return tables + [_saved(figure, folder / f"{name}.png") for name, figure in _figures(rows, profile)]


def write_verdicts(results: Path, folder: Path) -> list[Path]:
    """``claims.csv`` beside the ``results``, and its page and figure in ``folder``."""
    profiles = recorded_evidence(results)
    decisions = [decide_largest(claim, profiles) for claim in CLAIMS.values()]
    written = write_claims(
        decisions, results / "claims.csv", folder / "claims.md", decide_each_cell(decisions, profiles)
    )
    use_theme()
    plot_all_verdicts(both_readings(decisions), figure := Figure(layout="constrained"))
    return [*written, _saved(figure, folder / "claims.png")]
