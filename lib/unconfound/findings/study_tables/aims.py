"""This project's aims for beating the papers, each judged on a recipe that was named beforehand."""

import pandas as pd

from unconfound.findings.study_tables.layout import Table, listed_seeds
from unconfound.sweeps.results import EXPERIMENT, study_of

ORACLE_GAP, F1_AT_10, HATE_SPEECH_AUSC = 0.005, 80.0, 0.746
_CHEAP_AIMS = [
    ("AUSC on Hate Speech at α = 0.2", "logit-adjusted", "hate_speech", "ausc", 0.8),
    ("F1 at 10% on Amazon, source known", "logit-adjusted", "amazon_polarity_sample", "f1_10", 85.0),
    ("F1 at 10% on Amazon, source hidden", "style-adjusted", "amazon_polarity_sample", "f1_10", 80.0),
]


def _line(aim: str, values: pd.Series, target: float, digits: int, at_most: bool = False) -> list[str]:
    wanted = f"at {'most' if at_most else 'least'} {target:.{digits}f}"
    if values.empty:
        return [aim, wanted, "", "0", "not run"]
    met = values.mean() <= target if at_most else values.mean() >= target
    return [aim, wanted, f"{values.mean():.{digits}f}", str(len(values)), "met" if met else "missed"]


def aims_table(rows: pd.DataFrame) -> Table:
    study = study_of(rows)
    hypa = rows[(study == "hypa") & (rows["method"] == "HyPA") & (rows["metric"] == "ausc")]
    by_rule = hypa.set_index([*EXPERIMENT, "seed"])
    oracle, ours = (by_rule.loc[by_rule["selection"] == rule, "value"] for rule in ("oracle", "reweighted"))
    balanced = rows[(study == "contest") & (rows["method"] == "balanced") & (rows["setting"] == "suffix=0.9")]
    balanced = balanced[balanced["metric"] == "f1_10"]
    encoders = rows[(study == "contest") & (rows["method"] == "SFT")]["backbone"]
    hate = hypa.query("benchmark == 'hate_speech' and setting == 'alpha=0.2' and selection == 'reweighted'")
    lines = [
        _line("AUSC that the reweighted rule loses to the oracle", (oracle - ours).dropna(), ORACLE_GAP, 3, True),
        _line(
            "F1 at 10% on the suffix benchmark, encoder with balanced batches",
            balanced.loc[balanced["backbone"].isin(encoders), "value"],
            F1_AT_10,
            1,
        ),
        _line("HyPA's AUSC on Hate Speech at α = 0.2, reweighted rule", hate["value"], HATE_SPEECH_AUSC, 3),
    ]
    note = f"{listed_seeds(rows['seed']).capitalize()}. Means over the runs counted, with no test of significance."
    return Table("Our aims", ["aim", "wanted", "found", "runs", "outcome"], lines, note, 2)


def cheap_aims(rows: pd.DataFrame) -> list[list[str]]:
    """The aims for one cheap learner, whose leaderboard rows these are."""
    lines = []
    for aim, method, benchmark, metric, target in _CHEAP_AIMS:
        own = rows[(rows["method"] == method) & (rows["benchmark"] == benchmark) & (rows["metric"] == metric)]
        lines.append(_line(f"{aim}, {method} on embeddings", own["value"], target, 3 if metric == "ausc" else 1))
    return lines
