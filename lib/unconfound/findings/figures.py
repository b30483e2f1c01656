"""Tables and figures from a results table, with no model. Each study's figures are listed in ``FIGURES``."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from unconfound.findings.tables import write_tables
from unconfound.plots import studies
from unconfound.plots.theme import use_theme
from unconfound.storage import atomic
from unconfound.sweeps.results import study_of

Draw = Callable[[pd.DataFrame], Figure | None]  # None when the rows hold nothing to draw
BY_MODEL, BY_SETTING = ("benchmark", "backbone"), ("benchmark", "shift")

# The start of a file's name: its study, the columns that each get a file, and what draws it.
FIGURES: dict[str, tuple[str, tuple[str, ...], Draw]] = {
    "shift_curves": ("hypa", BY_MODEL, studies.shift_curves),
    "error_gaps": ("hypa", (*BY_SETTING, "backbone"), studies.error_gaps),
    "analysis": ("analysis", (*BY_SETTING, "backbone"), studies.analysis),
    "anchor": ("hypa_ablation", BY_SETTING, studies.anchor),
    "hypa_ablations": ("hypa_ablation", BY_SETTING, studies.hypa_ablations),
    "linear_tuning": ("hypa_ablation", BY_SETTING, studies.linear_tuning),
    "parameters": ("baselines", (*BY_SETTING, "backbone"), studies.parameters),
    "f1_by_ratio": ("cft", BY_MODEL, studies.f1_by_ratio),
    "depth_of_fit": ("cft", BY_MODEL, studies.depth_of_fit),
    "f1_boxes": ("cft", (*BY_SETTING, "backbone"), studies.f1_boxes),
    "cft_ablations": ("cft_ablation", BY_SETTING, studies.cft_ablations),
    "samples": ("cft_ablation", BY_SETTING, studies.samples),
    "contest": ("contest", BY_SETTING, studies.contest),
}


def _figures(rows: pd.DataFrame, profile: str) -> Iterator[tuple[str, Figure]]:
    rows = rows.sort_values(["setting", "backbone"], kind="stable").reset_index(drop=True)
    rows = rows.assign(study=study_of(rows), shift=rows["setting"].str.partition(",")[0])
    for kind, (study, columns, draw) in FIGURES.items():
        for values, own in rows[rows["study"] == study].groupby(list(columns)):
            if (figure := draw(own)) is None:
                continue
            names, seeds = [Path(str(value)).name for value in values], own["seed"].nunique()
            shown = "a line for each" if draw is studies.depth_of_fit else "mean and range"
            spread = f"{shown} of {seeds} seeds" if seeds > 1 else "one seed"
            title = ", ".join(names).replace("alpha=", "α = ")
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
