"""The cheap learners' leaderboard, beside the figures of the papers' own methods."""

from collections.abc import Iterator

import pandas as pd

from unconfound.findings.claims.engine import LEAST_SEEDS
from unconfound.findings.published import paper_benchmark, published_means, recorded_folder
from unconfound.findings.study_tables.layout import Table, by_metric, mean_cell, seeds_note, values_by
from unconfound.sweeps.results import read_results, study_of

METRICS = ("ausc", "in_distribution", "ood", "f1_90", "f1_10", "mean_accuracy", "worst_accuracy")
_BACKBONES = (
    "The backbones differ from the papers', and read each text whole, so this compares whole systems and not cures."
)


def headline_metric(setting: str) -> str:
    return {"alpha": "ausc", "favoured": "mean_accuracy"}.get(setting.partition("=")[0], "f1_10")


def _papers_lines(cells: list[tuple[str, str]]) -> list[list[str]]:
    """HyPA's or CFT's figure in each cell: ours under each recorded profile, and the published one."""
    ours = {name: recorded_folder() / name / "results.csv" for name in ("gpu", "workstation", "laptop")}
    tables = {f"our {name} profile": read_results(path) for name, path in ours.items() if path.exists()}
    tables = {name: rows[study_of(rows).isin(["hypa", "cft"])] for name, rows in tables.items()}
    lines = []
    for source, rows in {**tables, "published": published_means()}.items():
        rows = rows[rows["method"].isin(["HyPA", "CFT"]) & rows["selection"].isin(["none", "worst_group"])]
        values = values_by(
            rows.assign(benchmark=rows["benchmark"].map(paper_benchmark)), ["benchmark", "setting", "metric"]
        )
        found = [(values[paper_benchmark(name), at, headline_metric(at)], headline_metric(at)) for name, at in cells]
        lines.append([source, "HyPA or CFT", *(mean_cell(*each, LEAST_SEEDS * (source in tables)) for each in found)])
    return [line for line in lines if any(line[2:])]


def overview(rows: pd.DataFrame) -> Table:
    """A line for each learner and method, and a column for each benchmark."""
    cells = sorted(set(zip(rows["benchmark"], rows["setting"], strict=True)), key=lambda cell: cell[::-1])
    values, seeds = values_by(rows, ["backbone", "method", "benchmark", "setting", "metric"]), rows["seed"].nunique()
    lines = [
        [
            backbone.rpartition("/")[2],
            method,
            *(
                mean_cell(values[backbone, method, *cell, headline_metric(cell[1])], headline_metric(cell[1]), seeds)
                for cell in cells
            ),
        ]
        for backbone, method in dict.fromkeys(zip(rows["backbone"], rows["method"], strict=True))
    ]
    header = [
        "learner",
        "method",
        *(f"{name.replace('_polarity', '').replace('_sample', '')}, {at}" for name, at in cells),
    ]
    note = (
        f"{seeds_note(rows)} A cell is the AUSC where the setting is an α, the F1 at 10% for a suffix or a source tag, "
        f"and the mean accuracy by cell where each source favours a class. {_BACKBONES}"
    )
    return Table("Leaderboard", header, lines + _papers_lines(cells), note, 2)


def leaderboard_tables(rows: pd.DataFrame) -> Iterator[Table]:
    if len(rows):
        yield overview(rows)
    for (benchmark, setting), own in rows.groupby(["benchmark", "setting"]):
        yield by_metric(f"Cheap learners: {benchmark}, {setting}", own, ["backbone", "method"], METRICS)
