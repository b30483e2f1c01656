"""Tables and figures from a results table, with no model. Each study's figures are listed in ``FIGURES``."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from unconfound.backend.storage import atomic
from unconfound.findings.claims import CLAIMS
from unconfound.findings.claims.engine import both_readings, decide_each_cell, decide_largest
from unconfound.findings.claims.evidence import recorded_evidence
from unconfound.findings.claims.report import write_claims
from unconfound.findings.study_tables.layout import caveats_of
from unconfound.findings.tables import write_tables
from unconfound.plots import studies
from unconfound.plots.claims import plot_all_verdicts
from unconfound.plots.contest import plot_contest
from unconfound.plots.names import backbone_name, corpus_name, seeds_shown, shift_name
from unconfound.plots.theme import use_theme
from unconfound.sweeps.results import study_of

BY_MODEL, BY_SETTING, BY_BOTH = ("benchmark", "backbone"), ("benchmark", "shift"), ("benchmark", "shift", "backbone")
BY_CODING = ("benchmark", "setting", "backbone")  # the whole setting keeps the codings of Z apart
RANGE, MARKS = "mean and range", "means, and a small dot for each"
_WORDS = {"benchmark": corpus_name, "backbone": backbone_name, "shift": shift_name, "setting": shift_name}
_BOXED = ["SFT", "SWA", "WISE", "CFT", "CFT-N", "CFT-C", "CFT-adjusted"]


class Kind(NamedTuple):
    study: str
    columns: tuple[str, ...]  # each combination of their values gets a file
    draw: Callable[[pd.DataFrame, Figure], object]
    seeds_as: str = RANGE
    drawn: str = ""  # a query for the rows that it draws; with no such rows there is no file


FIGURES = {  # by the start of a file's name
    "shift_curves": Kind("hypa", BY_MODEL, studies.shift_curves),
    "error_gaps": Kind("hypa", BY_CODING, studies.error_gaps, MARKS, "metric in ['delta_fpr', 'delta_tpr']"),
    "analysis": Kind("analysis", BY_BOTH, studies.analysis),
    "anchor": Kind("hypa_ablation", BY_SETTING, studies.anchor, MARKS, "selection == 'oracle'"),
    "hypa_ablations": Kind("hypa_ablation", BY_SETTING, studies.hypa_ablations, MARKS, "change != 'tuning=linear'"),
    "linear_tuning": Kind("hypa_ablation", BY_SETTING, studies.linear_tuning, MARKS, "change == 'tuning=linear'"),
    "parameters": Kind("baselines", BY_BOTH, studies.parameters, MARKS),
    "f1_by_ratio": Kind("cft", BY_MODEL, studies.f1_by_ratio, RANGE, "method != 'SFT-matched'"),  # it has one ratio
    "depth_of_fit": Kind("cft", BY_MODEL, studies.depth_of_fit, "a line for each", "followed"),
    "f1_boxes": Kind("cft", BY_BOTH, studies.f1_boxes, "a dot for each", f"method in {_BOXED}"),
    "cft_ablations": Kind("cft_ablation", BY_SETTING, studies.cft_ablations, MARKS, "not redrawn"),
    "samples": Kind("cft_ablation", BY_SETTING, studies.samples, RANGE, "redrawn"),
    "contest": Kind("contest", BY_SETTING, plot_contest),
}


def _figures(rows: pd.DataFrame, profile: str) -> Iterator[tuple[str, Figure]]:
    rows = rows.sort_values(["setting", "backbone"], kind="stable").reset_index(drop=True)
    parts = rows["setting"].str.extract("([^,]*),?(.*)")
    rows = rows.assign(
        study=study_of(rows), shift=parts[0], change=parts[1], redrawn=parts[1].str.startswith("samples=")
    )
    rows["followed"] = (rows["metric"] == "kept_epoch").groupby([rows["run"], rows["method"]]).transform("any")
    for kind, (study, columns, draw, seeds_as, drawn) in FIGURES.items():
        own = rows[rows["study"] == study]
        for values, shown in (own.query(drawn) if drawn else own).groupby(list(columns)):
            draw(shown, figure := Figure(layout="constrained"))
            names = [Path(str(value)).name for value in values]
            title = ", ".join(_WORDS[column](name) for column, name in zip(columns, names, strict=True))
            title += f": {profile} profile, {seeds_shown(shown, seeds_as)}"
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
