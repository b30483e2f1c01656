"""How much of the ``workstation`` profile is recorded, and what it cost."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import pandas as pd

from unconfound.findings.quoted.picking import study
from unconfound.findings.study_tables.coverage import listed_seeds_by_experiment, whole_seeds
from unconfound.findings.study_tables.layout import markdown
from unconfound.plots.names import cell_name

PROFILE = "workstation"
_JOBS = {"hypa": "HyPA", "analysis": "HyPA's analysis", "cft": "CFT"}


def _cost(runs: pd.DataFrame, records: Path) -> tuple[float, set[str]]:
    """One seed's core-hours and precisions. A stage that two of its parts share counts once."""
    found = [json.loads((records / f"{run}.json").read_bytes()) for run in runs["run"].unique()]
    seconds = {
        key: each * record["hardware"]["threads"] for record in found for key, each in record["stage_seconds"].items()
    }
    return sum(seconds.values()) / 3600, {record["hardware"]["runtime"] for record in found}


def progress(rows: pd.DataFrame, records: Path) -> dict[str, str]:
    listed, whole, lines = listed_seeds_by_experiment(PROFILE), whole_seeds(rows, PROFILE), []
    for experiment in listed:
        own = study(rows, experiment.study)
        own = own[
            (own["benchmark"] == experiment.benchmark) & (own["setting"].str.split(",").str[0] == experiment.setting)
        ]
        costs = {seed: _cost(runs, records) for seed, runs in own.groupby("seed")}
        alike = defaultdict(list)
        for seed, (_, runtimes) in costs.items():
            alike[" and ".join(sorted(runtimes)) + ("" if seed in whole[experiment] else ", in part")].append(str(seed))
        seeds = [f"{', '.join(its)} ({how})" for how, its in alike.items()]
        on_cpu = [seed for seed in whole[experiment] if all(each.startswith("cpu") for each in costs[seed][1])]
        hours = [costs[seed][0] for seed in on_cpu]
        name = f"{_JOBS[experiment.study]}: {cell_name(experiment.benchmark, experiment.setting)}"
        lines.append([name, "; ".join(seeds) or "none", f"{fmean(hours):.1f}" if hours else ""])
    done = sum(len(whole[experiment] & seeds) for experiment, seeds in listed.items())
    return {
        "workstation-jobs": f"{done} of {sum(map(len, listed.values()))}",
        "workstation-table": markdown(["job", "seeds recorded", "core-hours a seed"], lines),
    }
