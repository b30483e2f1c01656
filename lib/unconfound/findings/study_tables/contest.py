"""The head to head."""

from collections.abc import Iterator

import pandas as pd

from unconfound.findings.gains import paired_gains
from unconfound.findings.study_tables.layout import F1_METRICS, Table, by_metric, labelled, seeds_note
from unconfound.methods.registry import PLAIN

_COSTS = ("needs_z", "needs_z_in_training", "parameters", "seconds")
_METRICS = ("in_distribution", "ood", "ausc", "minimum", *F1_METRICS, *_COSTS)


def _gains(title: str, rows: pd.DataFrame) -> Table:
    """Each method's AUSC minus that of the plain model on its backbone, seed by seed."""
    plain = rows[rows["method"].isin(PLAIN.values())].groupby("backbone")["method"].first()
    lines = [
        [
            gain["backbone"],
            f"{gain['method']} minus {plain[gain['backbone']]}",
            f"{gain['gain']:+.3f}",
            f"{gain['low']:+.3f} to {gain['high']:+.3f}" if gain["seeds"] > 1 else "none from one seed",
            str(gain["seeds"]),
        ]
        for gain in paired_gains(rows[rows["metric"] == "ausc"]).to_dict("records")
    ]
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
