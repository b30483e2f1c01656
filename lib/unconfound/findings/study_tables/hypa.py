"""HyPA's Tables 1 and 2, and its Figures 3 to 8 and 11 as tables."""

from collections.abc import Iterator

import pandas as pd

from unconfound.findings.study_tables.layout import (
    SHIFT_METRICS,
    Table,
    by_change,
    by_metric,
    heading,
    labelled,
    mean_cell,
    seeds_note,
    values_by,
    with_change,
)

RULES = ("worst_group", "reweighted", "oracle")
ORACLE_NOTE = "The oracle chooses λ on the test rows: it is a bound, not a method."
_RULES_NOTE = "λ is chosen on validation rows: worst_group is the paper's rule, and reweighted is ours."


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Controls, then the methods under each rule, with the rule in their names. LinPA with no rule has λ = 0."""
    order = rows["selection"].map({rule: place for place, rule in enumerate(RULES, 1)}).fillna(0)
    linear = (rows["method"] == "LinPA") & (rows["selection"] == "none")
    rows = labelled(rows.assign(order=order.where(rows["method"] != "shrunk-task", 0)))
    return rows.assign(method=rows["method"].mask(linear, "LinPA (λ = 0)")).sort_values("order", kind="stable")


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
    return Table(title, ["training α", "method", *benchmarks], lines, f"{seeds_note(rows)} {note}", labels=2)


def main_tables(rows: pd.DataFrame) -> Iterator[Table]:
    for backbone, own in rows.groupby("backbone"):
        for metric in SHIFT_METRICS:
            better = "Lower" if metric in ("slope", "adjusted_integral") else "Higher"
            title = f"Our run of HyPA's Table 1: {heading(metric)}, {backbone}"
            yield _by_benchmark(title, own, metric, f"{better} is better. {_RULES_NOTE}")
        for metric in ("delta_fpr", "delta_tpr"):
            title = f"Our run of HyPA's Figure 6: the fairness gap {heading(metric)}, {backbone}"
            yield _by_benchmark(title, own, metric, "Lower is better. The threshold is 0.5.")
    chosen = rows[rows["selection"].isin(RULES) & (rows["method"] != "shrunk-task")]
    for (benchmark, backbone), own in chosen.groupby(["benchmark", "backbone"]):
        title = f"Our run of HyPA's Table 2: the oracle beside both rules, {benchmark}, {backbone}"
        yield by_metric(title, own, ["setting", "method", "selection"], SHIFT_METRICS[::-1], ORACLE_NOTE)


def analysis_tables(rows: pd.DataFrame) -> Iterator[Table]:
    curves = rows["metric"].str.extract(r"^(sensitivity|probe_accuracy)_at_(.+)$")
    along = rows.assign(metric=curves[0], at=curves[1].astype(float)).dropna(subset="at").sort_values("at")
    along["λ"] = along["at"].map("{:g}".format)
    rows = pd.concat([along, rows[rows["selection"] == "oracle"].assign(λ="the oracle's")])
    for (benchmark, setting, backbone), own in rows.groupby(["benchmark", "setting", "backbone"]):
        title = f"Our run of HyPA's Figure 3: the confounder along λ, {benchmark}, {setting}, {backbone}"
        yield by_metric(title, own, ["λ"], ["sensitivity", "probe_accuracy"], ORACLE_NOTE)


def ablation_tables(rows: pd.DataFrame) -> Iterator[Table]:
    for (benchmark, setting), own in by_change(_in_order(with_change(rows))).groupby(["benchmark", "setting"]):
        usual = own.groupby("backbone")["change"].transform("nunique")  # the backbone that the changes were made to
        own = own.assign(usual=-usual).sort_values(["usual", "backbone"], kind="stable")
        title = f"Our run of HyPA's Figures 4, 5, 7 and 8: ablations, {benchmark}, {setting}"
        yield by_metric(title, own, ["backbone", "change", "method"], SHIFT_METRICS, f"{_RULES_NOTE} {ORACLE_NOTE}")


def baseline_tables(rows: pd.DataFrame) -> Iterator[Table]:
    for (benchmark, setting, backbone), own in _in_order(rows).groupby(["benchmark", "setting", "backbone"]):
        title = f"Our run of HyPA's Appendix E: other baselines, {benchmark}, {setting}, {backbone}"
        note = f"Parameters are those that a method tunes. {_RULES_NOTE}"
        yield by_metric(title, own, ["method"], [*SHIFT_METRICS, "parameters"], note)
