"""Results as Markdown and LaTeX tables: the mean over seeds, with the standard deviation when there are several."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from unconfound.backend.storage import write_text
from unconfound.findings.published import comparison_tables, paper_benchmark, published_means
from unconfound.findings.study_tables import cft, hypa, leaderboard
from unconfound.findings.study_tables.layout import (
    HEADINGS,
    caveats_of,
    escape_latex,
    escape_markdown,
    listed_seeds,
    markdown,
    mean_cell,
    method_label,
    values_by,
)
from unconfound.sweeps.results import EXPERIMENT, study_of

STRENGTHS = ("lambda", "kappa")
_MEANS = "A cell is the mean over seeds, ± their standard deviation where there are several."
_SECTIONS = {  # by study
    "hypa": ("HyPA", hypa.main_tables),
    "analysis": ("How HyPA works", hypa.analysis_tables),
    "hypa_ablation": ("HyPA's ablations", hypa.ablation_tables),
    "baselines": ("HyPA and other baselines", hypa.baseline_tables),
    "cft": ("CFT", cft.main_tables),
    "cft_ablation": ("CFT's ablations", cft.ablation_tables),
    "contest": ("Head to head", leaderboard.contest_tables),
    "leaderboard": ("Cheap learners", leaderboard.leaderboard_tables),
}


def experiment_table(rows: pd.DataFrame) -> str:
    """One line per method, for the rows of one experiment."""
    recorded, seeds, lines = set(rows["metric"].unique()), rows["seed"].nunique(), []
    metrics, has_strength = [metric for metric in HEADINGS if metric in recorded], not recorded.isdisjoint(STRENGTHS)
    values = values_by(rows.sort_values("seed", kind="stable"), ["method", "selection", "metric"])
    for method, selection in dict.fromkeys(zip(rows["method"], rows["selection"], strict=True)):
        line = [mean_cell(values[method, selection, metric], metric, seeds) for metric in metrics]
        if has_strength:
            line.append(", ".join(f"{value:g}" for name in STRENGTHS for value in values[method, selection, name]))
        if any(line):
            lines.append([escape_markdown(method_label(method, selection)), *line])
    return markdown(["method", *(HEADINGS[metric] for metric in metrics), *["λ or κ"] * int(has_strength)], lines)


def results_tables(rows: pd.DataFrame) -> str:
    """One table per experiment, with each paper's main study first."""
    parts = []
    studies = study_of(rows).replace(["hypa", "cft"], "")
    for (study, *experiment), own in rows.assign(study=studies).groupby(["study", *EXPERIMENT]):
        name = escape_markdown(f"{study}: " * bool(study) + ", ".join(map(str, experiment)))
        basis = "; ".join([listed_seeds(own["seed"]), *caveats_of(own)])
        parts.append(f"**{name}; {basis}**\n\n{experiment_table(own)}")
    if (rows["selection"] == "oracle").any():
        parts.append(hypa.ORACLE_NOTE)
    return "\n\n".join(parts) + "\n"


def write_tables(rows: pd.DataFrame, folder: Path, profile: str) -> list[Path]:
    """``tables.md`` and ``tables.tex``: each study in its paper's shape. The Markdown ends with every experiment."""
    known = set(published_means().set_index(["benchmark", "setting"]).index)
    about = f"These are our runs with the {profile} profile, laid out like the papers' tables and figures. {_MEANS}"
    pages = [f"# Results of the `{profile}` profile", escape_markdown(about)]
    sheets = [f"% {escape_latex(about)}\n% Needs \\usepackage{{booktabs,adjustbox}}."]
    studies = dict(list(rows.groupby(study_of(rows))))
    for study in filter(studies.__contains__, _SECTIONS):
        name, build = _SECTIONS[study]
        tables = list(build(studies[study].reset_index(drop=True)))
        pages += [f"## {name}", *(table.markdown() for table in tables)]
        ours = (replace(table, note=f"Profile: {profile}. {table.note}") for table in tables)
        sheets += [f"% {name}", *(table.latex() for table in ours), r"\clearpage"]
    cells = zip(rows["benchmark"].map(paper_benchmark), rows["setting"], strict=True)
    published = rows.iloc[[place for place, cell in enumerate(cells) if cell in known]]
    if beside := comparison_tables(published, None, label="ours"):
        pages += ["## Beside the published figures", beside.rstrip()]
    written = [folder / "tables.md", folder / "tables.tex"]
    write_text(written[0], "\n\n".join([*pages, "## Every experiment", results_tables(rows)]))
    write_text(written[1], "\n\n".join(sheets) + "\n")
    return written
