"""What the README and the docs quote from ``results/``, by the name of its marked place."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from unconfound.findings.claims.engine import PAPER_SEEDS
from unconfound.findings.claims.report import tally
from unconfound.findings.gains import headline_metric, headline_points
from unconfound.findings.published import main_studies, published_for, recorded_rows
from unconfound.findings.study_tables.hypa import RULES
from unconfound.findings.study_tables.layout import PLUGGED, few_seeds, lead_cell, markdown, mean_cell
from unconfound.findings.study_tables.leaderboard import named
from unconfound.plots.names import BODIES, backbone_name, cell_name
from unconfound.sweeps.results import EXPERIMENT

_CONTROLS = ("zero-shot", "task-only", "shrunk-task")
_CORRECTED = ("PA", "LinPA", PLUGGED, "HyPA")  # which have a λ
_ENCODERS = ("SFT", "SFT-last", "CFT", "CFT-adjusted")
_OURS = ("plain", "logit-adjusted", "found-source", "adapted")
_AT_10 = ("CFT", "f1_10"), ("SFT", "f1_10")
_HEADLINES = {  # the benchmark that the README shows for a claim, and the two figures that it compares
    "cft-shortcut": ("suffix=0.9", BODIES, ("SFT", "f1_10"), ("SFT", "f1_90")),
    "hypa-beats-pa": ("alpha=0.2", "hate_speech", ("HyPA", "ausc"), ("PA", "ausc")),
    "hypa-tradeoff": ("alpha=0.2", "hate_speech", ("HyPA", "ausc"), ("LinPA", "ausc")),
    "hypa-tradeoff-plugged": ("alpha=0.2", "hate_speech", ("HyPA", "ausc"), (PLUGGED, "ausc")),
    "cft-beats-sft": ("suffix=0.9", BODIES, *_AT_10),
    "cft-beats-all": ("source=0.9", BODIES, *_AT_10),
}


def _cells(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, list[pd.DataFrame]]]:
    """Each unvaried cell's name, its published rows, and ours on each backbone, all in the cell's own measure."""
    rows = rows[~rows["setting"].str.contains(",") & (rows["metric"] == rows["setting"].map(headline_metric))]
    for (setting, benchmark), own in rows.groupby(["setting", "benchmark"]):
        name, published = cell_name(str(benchmark), str(setting)), published_for(str(benchmark), str(setting))
        yield name, published[published["metric"] == own["metric"].iloc[0]], [run for _, run in own.groupby("backbone")]


def _mean(rows: pd.DataFrame, method: str, rule: str = "worst_group") -> str:
    """Of our rows, it says how many seeds it has if the others have more."""
    own = rows[(rows["method"] == method) & ((rows["selection"] == rule) | (method not in _CORRECTED))]
    seeds = rows["seed"].nunique() if "seed" in rows else 0
    return mean_cell(list(own["value"]), own["metric"].iloc[0], seeds, spread=False) if len(own) else ""


def _model(rows: pd.DataFrame) -> str:
    """The backbone, and the seeds if they are fewer than the papers'."""
    return backbone_name(rows["backbone"].iloc[0]) + few_seeds(rows["seed"].nunique(), PAPER_SEEDS)


def _count(holds: pd.Series) -> str:
    return f"{holds.sum()} of {len(holds)}"


def headlines(rows: pd.DataFrame) -> dict[str, str]:
    """Each claim's two figures in the paper and in ``rows``, on the paper's own backbone where that has run."""
    found = {}
    for claim, (setting, corpus, *sides) in _HEADLINES.items():
        own = rows[(rows["setting"] == setting) & rows["benchmark"].str.contains(corpus)]
        papers = own["backbone"].map(backbone_name).isin(["BERT", "GPT-2"])
        for benchmark, ours in (own[papers] if papers.any() else own).groupby("benchmark"):
            for whose, each in {"paper": published_for(str(benchmark), setting), "ours": ours}.items():
                figures = (_mean(each[each["metric"] == metric], method) for method, metric in sides)
                found[f"{whose}/{claim}"] = " against ".join(figures)
    return found


def _published_line(published: pd.DataFrame, methods: Sequence[str]) -> list[str]:
    name = cell_name(*published.iloc[0][["benchmark", "setting"]])
    return [name, "published", *(_mean(published, method) for method in methods)]


def hypa_table(rows: pd.DataFrame) -> str:
    """A line for each rule for λ that has run. The controls have no λ, and stand on the first."""
    lines, methods = [], [name for name in (*_CONTROLS, *_CORRECTED) if (rows["method"] == name).any()]
    for name, published, runs in _cells(rows[rows["metric"] == "ausc"]):
        if len(published):
            lines.append(_published_line(published, methods))
        for own in runs:
            for place, rule in enumerate(rule for rule in RULES if (own["selection"] == rule).any()):
                means = ("" if place and method in _CONTROLS else _mean(own, method, rule) for method in methods)
                lines.append([name, f"{_model(own)}, {RULES[rule]}", *means])
    return markdown(["benchmark", "run", *methods], lines)


def cft_table(rows: pd.DataFrame) -> str:
    lines = []
    for name, published, runs in _cells(rows[rows["metric"] == "f1_10"]):
        if len(published):
            line = [*_published_line(published, _ENCODERS), lead_cell(published.assign(seed=0), "CFT", "SFT")]
            lines += [line] * (line not in lines)  # both Amazon samples stand beside one published line
        for own in runs:
            lines.append([name, _model(own), *(_mean(own, each) for each in _ENCODERS), lead_cell(own, "CFT", "SFT")])
    return markdown(["benchmark", "run", *_ENCODERS, "CFT − SFT"], lines)


def adjusted_ahead(rows: pd.DataFrame) -> str:
    """In how many runs, of any encoder, benchmark and seed, CFT-adjusted is ahead of both SFT and CFT at 10%."""
    f1 = rows[rows["metric"] == "f1_10"].pivot_table("value", [*EXPERIMENT, "seed"], "method")
    f1 = f1[["CFT-adjusted", "SFT", "CFT"]].dropna()
    return _count(f1["CFT-adjusted"] > f1[["SFT", "CFT"]].max(axis=1))


def leaderboard_figures(rows: pd.DataFrame) -> dict[str, str]:
    """A table of our cures on the encoder, alone and with words, and each method's mean gain on the encoder, in points.

    A gain is over the benchmarks with a shortcut, and its ``needless`` twin is from the one without.
    """
    points = headline_points(named(rows), adapted=True)
    means = points.pivot_table("value", ["backbone", "setting", "benchmark"], "method")
    alone, joined = means.loc["E5"], means.loc["words + E5"]
    lines = [
        [cell_name(*cell[::-1]), *(f"{alone.loc[cell, each]:.1f}, {joined.loc[cell, each]:.1f}" for each in _OURS)]
        for cell in alone.index
    ]
    gains = alone.sub(alone["plain"], axis=0)
    needed, needless = gains.drop(index="alpha=1"), gains.loc["alpha=1"]
    return {
        "leaderboard": markdown(["benchmark", *_OURS], lines),
        **{f"gain/{method}": f"{gain:+.1f}" for method, gain in needed.mean().items()},
        **{f"needless/{method}": f"{gain:+.1f}" for method, gain in needless.mean().items()},
    }


def found_counts(trial: pd.DataFrame) -> dict[str, str]:
    """In how many tables ``found-source`` found a source: with no link, and with one in whole texts and short ones."""
    kind = trial["words"].where(trial["alpha"] != 1, "no-link")
    return {f"found/{name}": _count(own > 0) for name, own in trial["kinds"].groupby(kind)}


def quoted_results(results: Path) -> dict[str, str]:
    both = [recorded_rows(name, results) for name in ("workstation", "gpu")]
    large = main_studies(pd.concat(both, ignore_index=True))
    inside = large[large["method"] == "task-only"].groupby(["setting", "metric"])["value"].mean()
    verdicts = pd.read_csv(results / "claims.csv", index_col="id")["verdict"]
    return {
        "verdicts": tally(verdicts),
        **{f"verdict/{claim}": verdict for claim, verdict in verdicts.items()},
        **headlines(large),
        "large-hypa": hypa_table(large),
        "large-cft": cft_table(large),
        "large-adjusted-ahead": adjusted_ahead(large),
        **{f"generated-auroc-{at}": f"{inside[f'alpha={at}', 'auroc_z0']:.2f}" for at in ("0.2", "5")},
        **leaderboard_figures(recorded_rows("leaderboard", results)),
        **found_counts(pd.read_csv(results / "found_sources.csv")),
    }
