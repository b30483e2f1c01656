"""``make test-paper``: every distinct configuration of the paper profile, through papermill, in miniature.

A configuration is a chapter, a benchmark and an α: jobs that differ only in their seed are run once. Models become
tiny random ones of the same family, corpora small invented tables, and training a few steps. Every other setting but
the label words is the paper profile's own. The numbers mean nothing. ``--profile workstation`` checks that profile in
the same way.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from unconfound.cli import main as unconfound
from unconfound.data.corpora.registry import CORPORA, SAMPLES
from unconfound.sweeps.jobs import is_finished, make_plan
from unconfound.sweeps.profiles import load_profile

ROWS = {"hypa": {"train": 96, "validation": 96, "test": 48}, "cft": {"train": 160, "validation": 40, "test": 40}}
TINY_LAYERS = 2
FILLER = ["a", "of", "to", "is", "it", "was", "in", "all", "this", "that", "with", "for", "but", "film", "story"]
CUES = (["bad", "dull", "worst"], ["good", "funny", "best"])


def invented_table(name, rows=2400):
    rng = np.random.default_rng(list(name.encode()))
    label, confounder, texts = np.arange(rows) % 2, np.arange(rows) // 2 % 2, []
    for y, z in zip(label, confounder, strict=True):
        first, second = (" ".join(rng.choice(FILLER, rng.integers(2, 7))) for _ in range(2))
        texts.append(f"the {('movie', 'review')[z]} and {first} the {rng.choice(CUES[y])} and {second}")
    table = pd.DataFrame({"text": texts, "label": label, "confounder": confounder})
    return table.drop(columns="confounder") if "polarity" in name else table


def tiny(model, section="hypa"):
    return model and ("tiny-bert" if section == "cft" else "tiny-qwen3" if "qwen" in model.lower() else "tiny-gpt2")


def in_miniature(profile):
    """The sections that a benchmark may change."""
    small = profile.model_dump(mode="json", include={"hypa", "cft", "ablations", "contest"})
    ablations = small["ablations"]
    small["hypa"]["label_words"] = [" no", " yes"]  # a tiny model has few words of one token
    for section, rows in ROWS.items():
        settings, share = small[section], rows["train"] / small[section]["rows"]["train"]
        settings |= {"model": tiny(settings["model"], section), "rows": rows}
        for training in (each for each in settings.values() if isinstance(each, dict) and "epochs" in each):
            training |= {"epochs": min(2, training["epochs"]), "evaluate_every": training["evaluate_every"] and 8}
        shrink = {
            "model": lambda model, section=section: tiny(model, section),
            "rows.train": lambda count, share=share: max(40, round(count * share)),
            "layer": lambda layer: min(layer, TINY_LAYERS),
        }
        for name in shrink.keys() & ablations[section].keys():
            ablations[section][name] = list(dict.fromkeys(map(shrink[name], ablations[section][name])))
    ablations["linear_models"] = list(dict.fromkeys(map(tiny, ablations["linear_models"])))
    ablations["baseline_model"] = tiny(ablations["baseline_model"])
    return small


def write_profile(path, source="paper"):
    full = load_profile(source)
    benchmarks = {name: in_miniature(load_profile(source, benchmark=name)) for name in full.benchmarks}
    changes = {**in_miniature(full), "benchmarks": benchmarks, "description": f"The {source} profile in miniature."}
    path.write_text(yaml.safe_dump({"extends": source, **changes}), encoding="utf-8")


def configurations(plan):
    return {(job.notebook.stem, job.parameters.get("benchmark"), job.parameters.get("alpha")) for job in plan.jobs}


def check(folder, options):
    """What went wrong, beyond what the command has said."""
    os.environ.update({f"UNCONFOUND_{name.upper()}": str(folder / name) for name in ("data", "cache", "runs")})
    os.environ.update(UNCONFOUND_OFFLINE="1", UNCONFOUND_PROGRESS="off", HF_HUB_OFFLINE="1")
    (folder / "data").mkdir()
    for name in [*CORPORA, *SAMPLES]:
        invented_table(name).to_parquet(folder / "data" / f"{name}.parquet")
    write_profile(profile := folder / "miniature.yaml", options.profile)
    chosen = {"only": options.only, "benchmarks": options.benchmark, "alphas": options.alpha}
    plan = make_plan(str(profile), seeds=[0], **chosen)
    assert configurations(plan) == configurations(make_plan(options.profile, **chosen))
    flags = [f"--{name}={value}" for name in ("only", "benchmark", "alpha") for value in getattr(options, name)]
    faults = []
    try:
        unconfound(
            [
                "reproduce",
                f"--profile={profile}",
                "--seed=0",
                f"--device={options.device}",
                f"--jobs={options.jobs}",
                *flags,
            ]
        )
    except SystemExit as stop:
        faults += [f"The command ended with status {stop.code}."] if stop.code else []
    reporting = {chapter.notebook for chapter in load_profile(options.profile).chapters if chapter.every_seed}
    for job in plan.jobs:
        values = [value for table in job.folder.glob("*.csv") for value in pd.read_csv(table)["value"]]
        if not is_finished(job):  # the command forgives one that is skipped
            faults.append(f"{job.folder.name} did not finish.")
        elif job.notebook.stem in reporting and not (values and np.isfinite(values).all()):
            faults.append(f"{job.folder.name} recorded no results, or one that is not a number.")
    print(f"{sum(map(is_finished, plan.jobs))} of {len(plan.jobs)} configurations finished.")
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, kind in (("--only", str), ("--benchmark", str), ("--alpha", float)):
        parser.add_argument(flag, type=kind, action="append", default=[])
    parser.add_argument("--profile", default="paper")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int, default=2)
    asked, place = parser.parse_args(), Path(tempfile.mkdtemp(prefix="unconfound-paper-"))
    if found := check(place, asked):
        sys.exit("\n".join([*found, f"The notebooks are kept in {place}."]))
    shutil.rmtree(place)
