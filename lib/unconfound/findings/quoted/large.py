"""The runs at the papers' data sizes, each beside its published figures."""

from collections.abc import Iterator, Sequence

import pandas as pd

from unconfound.findings.claims.engine import PAPER_SEEDS
from unconfound.findings.published import paper_benchmark, published_means
from unconfound.findings.quoted.picking import by_method, count, study
from unconfound.findings.study_tables.cft import DEPTH_CONTROLS, depth_leads
from unconfound.findings.study_tables.layout import lead_cell, markdown, mean_cell, with_change
from unconfound.plots.names import backbone_name, cell_name

_LABELS = ["benchmark", "run", "seeds"]
_CFT_SHOWN = ["SFT", "SFT-matched", "SFT-last", "SWA", "CFT", "CFT-C", "CFT-Phi", "CFT-N", "CFT-adjusted"]
_HYPA_CONTROLS, _HYPA_SHOWN = ["zero-shot", "task-only", "shrunk-task"], ["PA", "LinPA", "HyPA"]
_RULES = {"worst_group": "the paper's rule", "reweighted": "our rule"}
_MEASURES = {"ausc": "AUSC", "in_distribution": "at the training mix", "ood": "at the reversed mix"}
_CODINGS = {"none": "", "coding=swapped": ", Z swapped"}


def _beside_published(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each benchmark's name, its published means, and its part of ``rows``."""
    published = published_means().assign(seed=0)
    for (benchmark, setting), own in rows.groupby(["benchmark", "setting"]):
        theirs = (published["benchmark"] == paper_benchmark(str(benchmark))) & (published["setting"] == setting)
        yield cell_name(str(benchmark), str(setting)), published[theirs], own


def _means(scores: pd.DataFrame, methods: Sequence[str], metric: str) -> list[str]:
    """A method that lacks some of the line's seeds says how many it has."""
    scores = scores.reindex(columns=methods)
    return [mean_cell(list(scores[method].dropna()), metric, len(scores), spread=False) for method in methods]


def cft(rows: pd.DataFrame) -> dict[str, str]:
    """``rows`` may hold several profiles, each with an encoder of its own."""
    scores, leads = [], []
    for name, published, own in _beside_published(study(rows, "cft")):
        runs = [("the paper", PAPER_SEEDS, published)]
        runs += [
            (f"ours, {backbone_name(str(key))}", run["seed"].nunique(), run) for key, run in own.groupby("backbone")
        ]
        for run, seeds, found in runs:
            f1 = by_method(found, "f1_10")
            scores.append([name, run, str(seeds), *_means(f1, _CFT_SHOWN, "f1_10")])
            leads.append([name, run, str(seeds), *depth_leads(f1)])
    return {
        "large-cft": markdown([*_LABELS, *_CFT_SHOWN], scores),
        "large-cft-leads": markdown([*_LABELS, *(f"CFT − {other}" for other in DEPTH_CONTROLS)], leads),
    }


def hypa(rows: pd.DataFrame) -> dict[str, str]:
    """A line for each coding of Z and each rule for λ. The controls have no λ, and stand on the first line."""
    lines, methods = [], [*_HYPA_CONTROLS, *_HYPA_SHOWN]
    for name, published, own in _beside_published(with_change(study(rows, "hypa"))):
        ausc = by_method(published, "ausc", ["worst_group"])
        lines.append([name, "the paper", str(PAPER_SEEDS), *_means(ausc, methods, "ausc")])
        controls = own[own["method"].isin(_HYPA_CONTROLS) & (own["change"] == "none")]
        for change, coding in _CODINGS.items():
            for rule, wording in _RULES.items():
                found = own[own["method"].isin(_HYPA_SHOWN) & (own["change"] == change) & (own["selection"] == rule)]
                ausc = by_method(pd.concat([controls, found]), "ausc", ["none", *_RULES])
                if len(ausc):
                    lines.append([name, f"ours, {wording}{coding}", str(len(ausc)), *_means(ausc, methods, "ausc")])
                controls = controls[:0]
    return {"large-hypa": markdown([*_LABELS, *methods], lines)}


def hypa_leads(rows: pd.DataFrame) -> dict[str, str]:
    """HyPA's lead over each other method that has run, under the paper's rule and the corpus's coding."""

    def leads(found: pd.DataFrame, metric: str, other: str) -> pd.Series:
        corrected = found["method"].isin(_HYPA_SHOWN)
        found = found[~corrected | (found["selection"] == "worst_group")]
        scores = by_method(found, metric, ["none", *_RULES]).reindex(columns=["HyPA", other])
        return (scores["HyPA"] - scores[other]).dropna()

    lines = []
    for name, published, own in _beside_published(with_change(study(rows, "hypa")).query("change == 'none'")):
        for other in [*_HYPA_CONTROLS, *_HYPA_SHOWN[:-1]]:
            if seeds := len(leads(own, "ausc", other)):
                ours = [lead_cell(leads(own, metric, other), 3) for metric in _MEASURES]
                lines.append([name, other, str(seeds), lead_cell(leads(published, "ausc", other), 3), *ours])
    header = ["benchmark", "HyPA's lead over", "seeds", "published AUSC", *_MEASURES.values()]
    return {"large-hypa-leads": markdown(header, lines)}


def task_prompt(rows: pd.DataFrame) -> dict[str, str]:
    """Its mean AUROC inside each half of Hate Speech, at each α."""
    means = study(rows, "hypa").query("method == 'task-only'").groupby(["setting", "metric"])["value"].mean()
    return {
        f"large-{half}-auroc{ending}": f"{means[setting, metric]:.2f}"
        for half, metric in (("generated", "auroc_z0"), ("forum", "auroc_z1"))
        for ending, setting in (("", "alpha=0.2"), ("-5", "alpha=5"))
    }


def adjusted(rows: pd.DataFrame) -> dict[str, str]:
    """In how many runs, of any encoder, benchmark and seed, CFT-adjusted is ahead of both SFT and CFT at 10%."""
    f1 = by_method(study(rows, "cft"), "f1_10")[["CFT-adjusted", "SFT", "CFT"]].dropna()
    return {"large-adjusted-ahead": count(f1["CFT-adjusted"] > f1[["SFT", "CFT"]].max(axis=1))}
