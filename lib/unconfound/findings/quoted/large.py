"""The runs at the papers' data sizes, each beside its published figures."""

from collections.abc import Iterator

import pandas as pd

from unconfound.findings.published import paper_benchmark, published_means
from unconfound.findings.quoted.picking import by_method, cell_name, study
from unconfound.findings.study_tables.cft import DEPTH_CONTROLS, lead_cell
from unconfound.findings.study_tables.layout import markdown
from unconfound.plots.names import backbone_name

_CFT_SHOWN = ["SFT", "SFT-matched", "SFT-last", "SWA", "CFT", "CFT-C", "CFT-N", "CFT-adjusted"]


def _beside_published(rows: pd.DataFrame, metric: str) -> Iterator[tuple[list[str], pd.DataFrame]]:
    """The names of each run, the paper's first, and its ``metric`` with a line for each seed."""
    published = published_means().assign(seed=0)
    for (benchmark, setting), own in rows.groupby(["benchmark", "setting"]):
        name = cell_name(str(benchmark), str(setting))
        theirs = (published["benchmark"] == paper_benchmark(str(benchmark))) & (published["setting"] == setting)
        yield [name, "the paper", "5"], by_method(published[theirs], metric)
        for backbone, runs in own.groupby("backbone"):
            yield [name, f"ours, {backbone_name(str(backbone))}", str(runs["seed"].nunique())], by_method(runs, metric)


def cft(rows: pd.DataFrame) -> dict[str, str]:
    """``rows`` may hold several profiles, each with an encoder of its own."""
    scores, leads, names = [], [], ["benchmark", "run", "seeds"]
    for labels, f1 in _beside_published(study(rows, "cft"), "f1_10"):
        f1 = f1.reindex(columns=_CFT_SHOWN)
        scores.append([*labels, *f1.mean().map("{:.1f}".format).replace("nan", "")])
        leads.append([*labels, *(lead_cell(f1["CFT"] - f1[other]) for other in DEPTH_CONTROLS)])
    return {
        "large-cft": markdown([*names, *_CFT_SHOWN], scores),
        "large-cft-leads": markdown([*names, *(f"CFT − {other}" for other in DEPTH_CONTROLS)], leads),
    }
