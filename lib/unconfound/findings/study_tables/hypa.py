"""HyPA's Tables 1 and 2, and its Figures 3 to 8 and 11 as tables."""

from collections.abc import Iterator

import pandas as pd

from unconfound.findings.study_tables.layout import (
    SHIFT_METRICS,
    Table,
    basis_note,
    by_change,
    for_each,
    heading,
    labelled,
    mean_cell,
    values_by,
)
from unconfound.plots.variants import along
from unconfound.sweeps.results import EXPERIMENT

RULES = {"worst_group": "the paper's rule", "reweighted": "our rule", "source_gap": "source-gap rule"}
ORACLE_NOTE = "The oracle chooses λ on the test rows: it is a bound, not a method."
_RULES_NOTE = (
    "Rules for λ: worst_group is the paper's and reweighted is ours, both on validation rows; source_gap, which we "
    "added after the first results, reads training rows."
)


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Controls, then the methods under each rule, with the rule in their names."""
    order = rows["selection"].map({rule: place for place, rule in enumerate([*RULES, "oracle"], 1)}).fillna(0)
    return labelled(rows.assign(order=order.where(rows["method"] != "shrunk-task", 0))).sort_values(
        "order", kind="stable"
    )


def _by_benchmark(title: str, rows: pd.DataFrame, metric: str, note: str) -> Table:
    """A column for each benchmark, as in Table 1."""
    rows = _in_order(rows[(rows["metric"] == metric) & (rows["selection"] != "oracle")])
    if rows.empty:
        return Table(title, [], [], "Not recorded.")
    benchmarks = sorted(set(rows["benchmark"]))
    seeds = rows.groupby(["benchmark", "setting"])["seed"].nunique()
    values, lines = values_by(rows.sort_values("setting", kind="stable"), ["setting", "method", "benchmark"]), []
    for setting, method in dict.fromkeys(key[:2] for key in values):
        cells = [
            mean_cell(values[setting, method, name], metric, seeds[name, setting])
            if (name, setting) in seeds
            else "not run"
            for name in benchmarks
        ]
        lines.append([setting.removeprefix("alpha="), method, *cells])
    return Table(title, ["training α", "method", *benchmarks], lines, f"{basis_note(rows)} {note}", labels=2)


def main_tables(rows: pd.DataFrame) -> Iterator[Table]:
    for backbone, own in rows.groupby("backbone"):
        for metric in SHIFT_METRICS:
            better = "Lower" if metric in ("slope", "adjusted_integral") else "Higher"
            title = f"Our run of HyPA's Table 1: {heading(metric)}, {backbone}"
            yield _by_benchmark(title, own, metric, f"{better} is better. {_RULES_NOTE}")
        for metric in ("delta_fpr", "delta_tpr"):
            title = f"Our run of HyPA's Figure 6: the fairness gap {heading(metric)}, {backbone}"
            yield _by_benchmark(title, own, metric, "Lower is better. The threshold is 0.5.")
    chosen = rows[(rows["selection"] != "none") & (rows["method"] != "shrunk-task")]
    title, labels = "Our run of HyPA's Table 2: the oracle beside the rules,", ["setting", "method", "selection"]
    yield from for_each(["benchmark", "backbone"], title, chosen, labels, SHIFT_METRICS[::-1], ORACLE_NOTE)


def analysis_tables(rows: pd.DataFrame) -> Iterator[Table]:
    metrics = ["sensitivity", "probe_accuracy"]
    curves = pd.concat([along(rows, f"{metric}_at_").assign(metric=metric) for metric in metrics]).sort_values("at")
    oracle = rows[rows["selection"] == "oracle"].assign(λ="the oracle's")
    rows = pd.concat([curves.assign(λ=curves["at"].map("{:g}".format)), oracle])
    title = "Our run of HyPA's Figure 3: the confounder along λ,"
    return for_each(EXPERIMENT, title, rows, ["λ"], metrics, ORACLE_NOTE)


def ablation_tables(rows: pd.DataFrame) -> Iterator[Table]:
    rows, cell = by_change(_in_order(rows)), ["benchmark", "setting"]
    usual = rows.groupby([*cell, "backbone"])["change"].transform("nunique")  # the backbone that was varied goes first
    rows = rows.assign(usual=-usual).sort_values(["usual", "backbone"], kind="stable")
    title, note = "Our run of HyPA's Figures 4, 5, 7 and 8: ablations,", f"{_RULES_NOTE} {ORACLE_NOTE}"
    return for_each(cell, title, rows, ["backbone", "change", "method"], SHIFT_METRICS, note)


def baseline_tables(rows: pd.DataFrame) -> Iterator[Table]:
    title, note = (
        "Our run of HyPA's Appendix E: other baselines,",
        f"Parameters are those that a method tunes. {_RULES_NOTE}",
    )
    return for_each(EXPERIMENT, title, _in_order(rows), ["method"], [*SHIFT_METRICS, "parameters"], note)
