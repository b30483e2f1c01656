"""Invented results, written from the wording of docs/claims.md and not from the catalogue.

A seed's ``strength`` multiplies every effect: at 1 each claim of both papers is true, and below 0 each is reversed.
"""

import math

import pandas as pd
import pytest

from unconfound.backend.storage import write_json, write_text
from unconfound.sweeps.results import COLUMNS

GPT2, BERT = "openai-community/gpt2", "google-bert/bert-base-uncased"
RULES = ("worst_group", "reweighted", "oracle")
MERIT = {
    ("zero-shot", "none"): 0,
    ("task-only", "none"): 5,
    ("shrunk-task", "reweighted"): 7,
    ("LinPA", "none"): -3,
    **{
        (method, rule): merit
        for method, merits in {"PA": (4, 6, 8), "LinPA": (1, 2, 3), "HyPA": (10, 13, 17)}.items()
        for rule, merit in zip(RULES, merits, strict=True)
    },
}
BASELINES = {("TA", "worst_group"): 3, ("HyTA", "worst_group"): 2, ("IRM", "none"): 1, ("GroupDRO", "none"): 0}
BASELINES |= {("IRM-prompt", "none"): 12, ("GroupDRO-prompt", "none"): 14}
PER_MERIT = {"in_distribution": 0.01, "ood": 0.012, "ausc": 0.011, "minimum": 0.013, "adjusted_integral": -0.009}
PER_MERIT |= {"slope": -0.008, "delta_fpr": -0.007, "delta_tpr": -0.006}
HYPA_CHANGES = {"": 0, "anchor=start": -5, "prompt_length=50": 1, "prompt_length=75": 9, "prompt_length=150": -2}
BACKBONES = {"Qwen/Qwen3-0.6B": 3, "Qwen/Qwen3-1.7B": -4}
F1_AT_90 = {"SFT0": -3, "SFT": 1, "CFT": 2}
F1_FALL = {"SFT0": 18, "SFT": 11, "SWA": 10, "WISE": 12, "CFT": 8, "CFT-N": 13, "CFT-C": 9, "CFT-Phi": 19.5}  # a step
CFT_CHANGES = {"": 0, "level=2": 1, "level=3": 2, "rows.train=6400": 3, "rows.train=7000": 7, "rows.train=8800": -1}


def shift_metrics(merits, strength, auroc, bonus=0):
    values = {}
    for (method, rule), merit in merits.items():
        merit += bonus * (method == "HyPA")
        own = {name: 0.45 + 20 * step + strength * step * merit for name, step in PER_MERIT.items()}
        own["slope"] -= strength * 0.008 * 15 * (method == "LinPA")
        values[method, rule] = own | {"parameters": 76800} | ({"lambda": 0.5} if rule != "none" else {})
    values["task-only", "none"] |= {"auroc_z0": 0.9, "auroc_z1": auroc}
    return values


def f1_metrics(methods, strength, bonus=0):
    values = {}
    for method in methods:
        fall = F1_FALL[method] - bonus * (method == "CFT")
        by_ratio = {f"f1_{90 - 20 * i}": 90 + strength * (F1_AT_90.get(method, 0) - i * fall) for i in range(5)}
        values[method, "none"] = by_ratio | {"f1_train": 95}
    return values


def hypa_runs(strength, auroc):
    """Study, change, backbone and values."""
    yield "hypa", "", GPT2, shift_metrics(MERIT, strength, auroc)
    own = {key: merit for key, merit in MERIT.items() if key[0] in ("task-only", "HyPA")}
    linear = {("task-only", "none"): 5, ("LinPA", "none"): -15}
    for change, bonus in HYPA_CHANGES.items():
        yield "hypa_ablation", change, GPT2, shift_metrics(own, strength, auroc, bonus)
    for backbone, bonus in BACKBONES.items():
        yield "hypa_ablation", "", backbone, shift_metrics(own, strength, auroc, bonus)
        yield "hypa_ablation", "tuning=linear", backbone, shift_metrics(linear, strength, auroc)
    yield "baselines", "", GPT2, shift_metrics(own | BASELINES, strength, auroc)


def analysis_run(strength, corpus):
    at_zero = {"sensitivity_at_0": 3, "probe_accuracy_at_0": 0.9, "sensitivity_at_-1": 4, "probe_accuracy_at_-1": 0.9}
    probe = 0.9 + strength * {"mimic": -0.06, "shac": 0.02, "hate_speech": 0.04}.get(corpus, -0.5)
    at_oracle = {"sensitivity": 3 * math.pow(3, -strength), "probe_accuracy": probe, "lambda": 1}
    return "analysis", "", GPT2, {("HyPA", "none"): at_zero, ("HyPA", "oracle"): at_oracle}


def cft_runs(strength, auroc, ablated):
    values = f1_metrics(F1_FALL, strength)
    values["SFT", "none"] |= {"auroc_z0": auroc, "auroc_z1": 0.9}
    yield "cft", "", BERT, values
    for change, bonus in CFT_CHANGES.items() if ablated else ():
        yield "cft_ablation", change, BERT, f1_metrics(["SFT", "CFT"], strength, bonus)
    for k in (1, 5, 20) if ablated else ():
        yield "cft_ablation", f"samples={k}", BERT, {("CFT", "none"): {"f1_10_sd": 1 + strength / k}}


def invented_rows(strengths=(0.9, 1, 1.1), hypa=("shac", "mimic", "hate_speech"), cft="_sample", auroc=0.8):
    """``cft`` ends the names of that paper's corpora."""
    amazon, yelp = f"amazon_polarity{cft}", f"yelp_polarity{cft}"
    rows = []
    for seed, strength in enumerate(strengths):
        cells = {
            (corpus, setting): [*hypa_runs(strength, auroc), analysis_run(strength, corpus)]
            for corpus in hypa
            for setting in ("alpha=0.2", "alpha=5")
        }
        for cell in [(amazon, "suffix=0.9"), (yelp, "suffix=0.9"), (f"{amazon}+{yelp}", "source=0.9")]:
            cells[cell] = cft_runs(strength, auroc, ablated=cell[0] == amazon)
        for (benchmark, base), runs in cells.items():
            for study, change, backbone, values in runs:
                setting = f"{base},{change}".rstrip(",")
                run = f"{study}-{benchmark}-{setting}-seed{seed}-{backbone[-4:].replace('-', '')}"
                rows += [
                    [benchmark, setting, backbone, method, rule, seed, metric, value, run]
                    for (method, rule), metrics in values.items()
                    for metric, value in metrics.items()
                ]
    return pd.DataFrame(rows, columns=COLUMNS)


def save_results(rows, folder, epochs=100):
    write_text(folder / "results.csv", rows.to_csv(index=False))
    for setting, run in rows[["setting", "run"]].drop_duplicates().to_numpy():
        varied = dict(each.split("=") for each in setting.split(","))
        sizes = {"prompt_length": varied.get("prompt_length", 100), "train": varied.get("rows.train", 8000)}
        settings = {"prompt_length": int(sizes["prompt_length"]), "rows": {"train": int(sizes["train"])}}
        write_json(folder / "records" / f"{run}.json", {"settings": settings | {"task": {"epochs": epochs}}})
    return folder


def with_later_methods(rows):
    """LinPA-plugged, 0.1 above LinPA in every measure; and the source_gap rule, 0.01 above the paper's."""
    plugged = rows[rows["method"] == "LinPA"]
    rows = pd.concat([rows, plugged.assign(method="LinPA-plugged", value=plugged["value"] + 0.1)])
    closed = rows[rows["selection"] == "worst_group"]
    return pd.concat([rows, closed.assign(selection="source_gap", value=closed["value"] + 0.01)], ignore_index=True)


@pytest.fixture(scope="session")
def extend():
    return with_later_methods


@pytest.fixture(scope="session")
def invent():
    return invented_rows


@pytest.fixture(scope="session")
def save():
    return save_results
