"""Cures side by side: the head to head, and the cheap learners' leaderboard."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from unconfound.evaluation.batches import BATCH, MIXES
from unconfound.findings.gains import headline_metric, paired_gains
from unconfound.findings.study_tables.layout import (
    F1_METRICS,
    Table,
    basis_note,
    by_metric,
    for_each,
    labelled,
    mean_cell,
    values_by,
)
from unconfound.plots.names import backbone_name, cell_name
from unconfound.sweeps.results import ADAPTED, in_method_order

_COSTS = ("needs_z", "needs_z_in_training", "parameters", "seconds")
_CONTEST = ("in_distribution", "ood", "ausc", "minimum", *F1_METRICS, *_COSTS)
_BOARD = ("ausc", "in_distribution", "ood", "f1_90", "f1_10", "mean_accuracy", "worst_accuracy")
_APART = f"For each mix, {ADAPTED} first reads up to {BATCH} unlabelled test texts, so it is no fair rival."


def _gains(title: str, rows: pd.DataFrame) -> Table:
    """Each method's AUSC minus that of the plain model on its backbone, seed by seed."""
    lines = [
        [
            gain["backbone"],
            gain["method"],
            f"{gain['gain']:+.3f}",
            f"{gain['low']:+.3f} to {gain['high']:+.3f}" if gain["seeds"] > 1 else "none from one seed",
            str(gain["seeds"]),
        ]
        for gain in paired_gains(rows[rows["metric"] == "ausc"]).to_dict("records")
    ]
    note = f"{basis_note(rows)} Differences are paired by seed, and the intervals are Student's, uncorrected."
    return Table(title, ["backbone", "method", "gain in AUSC", "95% interval", "seeds"], lines, note, 2)


def contest_tables(rows: pd.DataFrame) -> Iterator[Table]:
    for (benchmark, setting), own in labelled(rows).groupby(["benchmark", "setting"]):
        note = "Compare methods on one backbone. Parameters are those that a method tunes."
        if (own["selection"] == "oracle").any():
            note += " An oracle chooses on the test rows: it is a bound, not a method."
        own = own.sort_values("backbone", kind="stable")
        yield by_metric(f"Head to head: {benchmark}, {setting}", own, ["backbone", "method"], _CONTEST, note)
        yield _gains(f"Gains over the plain model: {benchmark}, {setting}", own)


def overview(rows: pd.DataFrame) -> Table:
    """A line for each learner and method, and a column for each benchmark."""
    cells = [(name, at, headline_metric(at)) for at, name in sorted(values_by(rows, ["setting", "benchmark"]))]
    values, seeds = values_by(rows, ["backbone", "method", "benchmark", "setting", "metric"]), rows["seed"].nunique()
    lines = [
        [model, method, *(mean_cell(values[model, method, *cell], cell[2], seeds) for cell in cells)]
        for model, method in dict.fromkeys(key[:2] for key in values)
    ]
    note = (
        f"{basis_note(rows)} A cell is the AUSC where the setting is an α, the F1 at 10% for a suffix or a source tag, "
        "and the mean accuracy by cell where each source favours a class. At α = 1 there is no shortcut to cure."
    )
    return Table("Leaderboard", ["learner", "method", *(cell_name(*cell[:2]) for cell in cells)], lines, note, 2)


def named(rows: pd.DataFrame) -> pd.DataFrame:
    """With the learners' short names. Those and the methods are in one order, whichever ran first."""
    rows = in_method_order(rows.assign(backbone=rows["backbone"].map(backbone_name)))
    return rows.sort_values("backbone", kind="stable")


def by_mix(rows: pd.DataFrame) -> Table:
    rows = rows.assign(rows=list(map(cell_name, rows["benchmark"], rows["setting"])))
    rows = rows.sort_values(["setting", "benchmark"], kind="stable")
    return by_metric("Accuracy at three mixes", rows, ["rows", "backbone", "method"], list(MIXES), _APART)


def leaderboard_tables(rows: pd.DataFrame) -> Iterator[Table]:
    rows = named(rows)
    if len(fair := rows[rows["method"] != ADAPTED]):
        yield overview(fair)
    if len(apart := rows[rows["method"] == ADAPTED]):
        yield replace(table := overview(apart), title="With the unlabelled test texts", note=f"{table.note} {_APART}")
    if rows["metric"].isin(MIXES).any():
        yield by_mix(rows)
    yield from for_each(["benchmark", "setting"], "Cheap learners:", fair, ["backbone", "method"], _BOARD)
