"""Tables and figures from a results table, with no model. Each study's figures are listed in ``FIGURES``."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from unconfound.backend.storage import atomic
from unconfound.findings.tables import write_tables
from unconfound.plots import studies
from unconfound.plots.names import backbone_name, corpus_name, seeds_shown, shift_name
from unconfound.plots.theme import use_theme
from unconfound.sweeps.results import study_of

Draw = Callable[[pd.DataFrame], Figure | None]  # None when the rows hold nothing to draw
BY_MODEL, BY_SETTING = ("benchmark", "backbone"), ("benchmark", "shift")
MARKS = "means, and a small dot for each"
_WORDS = {"benchmark": corpus_name, "backbone": backbone_name, "shift": shift_name, "setting": shift_name}


class Kind(NamedTuple):
    study: str
    columns: tuple[str, ...]  # each combination of their values gets a file
    draw: Draw
    seeds_as: str = "mean and range"
    drawn: Callable[[pd.DataFrame], pd.DataFrame] = lambda rows: rows  # the rows whose seeds its title counts


FIGURES = {  # by the start of a file's name
    "shift_curves": Kind("hypa", BY_MODEL, studies.shift_curves),
    # By the whole setting, which keeps the codings of Z apart.
    "error_gaps": Kind("hypa", ("benchmark", "setting", "backbone"), studies.error_gaps, MARKS, studies.gaps),
    "analysis": Kind("analysis", (*BY_SETTING, "backbone"), studies.analysis),
    "anchor": Kind("hypa_ablation", BY_SETTING, studies.anchor, MARKS),
    "hypa_ablations": Kind("hypa_ablation", BY_SETTING, studies.hypa_ablations, MARKS),
    "linear_tuning": Kind("hypa_ablation", BY_SETTING, studies.linear_tuning, MARKS),
    "parameters": Kind("baselines", (*BY_SETTING, "backbone"), studies.parameters, MARKS),
    "f1_by_ratio": Kind("cft", BY_MODEL, studies.f1_by_ratio),
    "depth_of_fit": Kind("cft", BY_MODEL, studies.depth_of_fit, "a line for each", studies.followed),
    "f1_boxes": Kind("cft", (*BY_SETTING, "backbone"), studies.f1_boxes, "a dot for each", studies.boxed),
    "cft_ablations": Kind("cft_ablation", BY_SETTING, studies.cft_ablations, MARKS),
    "samples": Kind("cft_ablation", BY_SETTING, studies.samples),
    "contest": Kind("contest", BY_SETTING, studies.contest),
}


def _figures(rows: pd.DataFrame, profile: str) -> Iterator[tuple[str, Figure]]:
    rows = rows.sort_values(["setting", "backbone"], kind="stable").reset_index(drop=True)
    rows = rows.assign(study=study_of(rows), shift=rows["setting"].str.partition(",")[0])
    for kind, (study, columns, draw, seeds_as, drawn) in FIGURES.items():
        for values, own in rows[rows["study"] == study].groupby(list(columns)):
            if (figure := draw(own)) is None:
                continue
            names = [Path(str(value)).name for value in values]
            spread = seeds_shown(drawn(own), seeds_as)
            title = ", ".join(_WORDS[column](name) for column, name in zip(columns, names, strict=True))
            figure.suptitle(f"{title}: {profile} profile, {spread}", fontsize="medium", wrap=True, parse_math=False)
            yield re.sub(r"[^\w.-]", "_", "-".join([kind, *names])), figure


def write_figures(rows: pd.DataFrame, folder: Path, profile: str) -> list[Path]:
    """The tables, and every figure that these rows can make."""
    use_theme()
    written = write_tables(rows, folder, profile)
    for name, figure in _figures(rows, profile):
        written.append(folder / f"{name}.png")
        with atomic(written[-1]) as scratch:
            figure.savefig(scratch, dpi=110, metadata={"Software": None})
    return written
