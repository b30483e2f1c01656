"""CFT's Tables 1 to 5, and its Figures 7 to 9 as a table."""

from collections.abc import Iterator

import pandas as pd

from unconfound.evaluation.statistics import pairwise_tests
from unconfound.findings.study_tables.layout import (
    F1_METRICS,
    Table,
    basis_note,
    by_change,
    few_seeds,
    for_each,
    lead_cell,
)
from unconfound.sweeps.results import EXPERIMENT

TESTED = ("SFT", "SWA", "WISE", "CFT", "CFT-N", "CFT-C")
DEPTH_CONTROLS = ("SFT", "SFT-matched", "SFT-last")
_TESTED_AT = {3: 90, 4: 70, 5: 50}  # the paper's table, and its spurious ratio


def _p(raw: float, corrected: float) -> str:
    return "{} ({})".format(*("< 0.001" if p < 0.001 else f"{p:.3f}" for p in (raw, corrected)))


def significance_tables(rows: pd.DataFrame, name: str) -> Iterator[Table]:
    """Tables 3 to 5 for the rows of one experiment."""
    rows, tables = rows[rows["method"].isin(TESTED)], []
    for number, ratio in _TESTED_AT.items():
        own = rows[rows["metric"] == f"f1_{ratio}"]
        scores = own.pivot_table(index="seed", columns="method", values="value")
        methods = [method for method in TESTED if method in scores]
        if (tests := pairwise_tests(scores[methods])).empty:
            continue
        cells = {}
        for test in tests.to_dict("records"):
            fewer = few_seeds(test["seeds"], len(scores))
            cells[test["first"], test["second"]] = _p(test["welch"], test["welch_holm"]) + fewer
            cells[test["second"], test["first"]] = _p(test["paired"], test["paired_holm"]) + fewer
        note = (
            f"{basis_note(own)} Two-sided p-values: Welch's test, as in the paper, above the diagonal, and the test "
            f"paired by seed below it. In brackets, Holm's correction for the {len(tests)} of each kind."
        )
        lines = [[first, *(cells.get((first, second), "") for second in methods)] for first in methods]
        tables.append(
            Table(f"Our run of CFT's Table {number}: tests of F1 at {ratio}%, {name}", ["", *methods], lines, note)
        )
    if not tables and len(rows):
        note = f"{basis_note(rows)} No test is possible: it needs two methods that share two seeds or more."
        tables.append(Table(f"Our run of CFT's Tables 3 to 5: tests, {name}", [], [], note))
    yield from tables


def depth_table(rows: pd.DataFrame) -> Table:
    """CFT's lead over SFT at 10%: as each was kept, and at equal depth of fit."""
    lines = [
        [", ".join(map(str, key)), *(lead_cell(own, "CFT", other) for other in DEPTH_CONTROLS)]
        for key, own in rows[rows["metric"] == "f1_10"].groupby(EXPERIMENT)
    ]
    note = (
        f"{basis_note(rows)} SFT-matched is SFT's run, read off where it fits the training rows as well as the CFT "
        "that was kept. Mean, and Student's 95% interval over seeds. No verdict rests on this table."
    )
    return Table(
        "CFT's lead at 10%, by depth of fit", ["", *(f"over {other}" for other in DEPTH_CONTROLS)], lines, note
    )


def main_tables(rows: pd.DataFrame) -> Iterator[Table]:
    note = "Macro-F1, by the share of test rows whose shortcut agrees with the label."
    metrics = ["f1_train", *F1_METRICS, "f1_clean", "auroc_10", "kept_epoch"]
    tagged = rows["setting"].str.startswith("source=")
    for shape, own in {"1: the stop-word": rows[~tagged], "2: the source": rows[tagged]}.items():
        yield from for_each(EXPERIMENT, f"Our run of CFT's Table {shape} shift,", own, ["method"], metrics, note)
    if (rows["method"] == "SFT-matched").any():
        yield depth_table(rows)
    for _, own in rows.groupby([tagged.rename("tagged"), *EXPERIMENT]):
        yield from significance_tables(own, ", ".join(own.iloc[0][EXPERIMENT]))


def ablation_tables(rows: pd.DataFrame) -> Iterator[Table]:
    title, metrics = "Our run of CFT's Figures 7 to 9: ablations,", [*F1_METRICS, "auroc_10", "f1_10_sd"]
    note = "Where Φ is redrawn on one trained model, F1 is the mean over the redraws, and SD is their spread."
    return for_each(EXPERIMENT, title, by_change(rows), ["change", "method"], metrics, note)
