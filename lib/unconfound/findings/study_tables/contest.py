"""The head to head."""

from collections.abc import Iterator

import pandas as pd

from unconfound.evaluation.statistics import student_interval
from unconfound.findings.study_tables.layout import F1_METRICS, Table, by_metric, labelled, seeds_note

_COSTS = ("needs_z", "needs_z_in_training", "parameters", "seconds")
_METRICS = ("in_distribution", "ood", "ausc", "minimum", *F1_METRICS, *_COSTS)


def _gains(title: str, rows: pd.DataFrame) -> Table:
    """Each method's AUSC minus that of the plain model on its backbone, seed by seed."""
    lines = []
    for backbone, own in rows[rows["metric"] == "ausc"].groupby("backbone"):
        ausc = own.pivot_table("value", "seed", "method", sort=False)
        for plain in ausc.columns.intersection(["task-only", "SFT"]):
            for method in ausc.columns.drop(plain):
                if len(gains := (ausc[method] - ausc[plain]).dropna()):
                    found = student_interval(gains)
                    span = f"{found.low:+.3f} to {found.high:+.3f}" if len(gains) > 1 else "none from one seed"
                    lines.append(
                        [str(backbone), f"{method} minus {plain}", f"{found.mean:+.3f}", span, str(len(gains))]
                    )
    note = f"{seeds_note(rows)} Differences are paired by seed, and the intervals are Student's, uncorrected."
    return Table(title, ["backbone", "difference", "AUSC", "95% interval", "seeds"], lines, note, 2)


def contest_tables(rows: pd.DataFrame) -> Iterator[Table]:
    for (benchmark, setting), own in labelled(rows).groupby(["benchmark", "setting"]):
        note = "Compare methods on one backbone. Parameters are those that a method tunes."
        if (own["selection"] == "oracle").any():
            note += " An oracle chooses on the test rows: it is a bound, not a method."
        own = own.sort_values("backbone", kind="stable")
        yield by_metric(f"Head to head: {benchmark}, {setting}", own, ["backbone", "method"], _METRICS, note)
        yield _gains(f"Gains over the plain model: {benchmark}, {setting}", own)
