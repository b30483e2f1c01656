"""The CFT paper's ablations (Appendix H), and ours on where Φ comes from and whether it matters."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from unconfound.backend.seeds import random_stream
from unconfound.cft.components import adjusted_margins, matching_threshold
from unconfound.cft.encoder import map_rows
from unconfound.evaluation.spurious import f1_by_ratio
from unconfound.learners.store import Arrays
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.listing import ablated_methods
from unconfound.sweeps.results import COLUMNS

REDRAWS = 20
WITH_A_BANK = ("CFT", "CFT-adjusted")
POOL = 512  # training rows whose Φ the redraws choose from


def ablation_results(run: CftRun, setting: str | None = None, only: Collection[str] | None = None) -> pd.DataFrame:
    """F1 at each ratio with each value of one of the profile's ablations; with None, as the profile is.

    ``only`` leaves out the ablation's other methods.
    """
    values = run.profile.ablations.cft.get(setting, ()) if setting else ()
    methods = [method for method in ablated_methods(setting) if only is None or method in only]
    found = []
    for varied in [run] if setting is None else (run.vary({setting: value}) for value in values):
        if scored := {(method, "none"): varied.measure_pool(method) for method in methods}:
            found.append(varied.tidy("cft_ablation", scored))
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=COLUMNS)


def _by_ratio(run: CftRun, margins: NDArray[np.float64]) -> dict[str, float]:
    return f1_by_ratio(run.labels("test"), margins, run.splits.test_rows)


def parts(run: CftRun, method: str) -> Arrays:
    """``c`` of the test rows, ``validation_c``, and ``phi`` of some training rows: all that a new bank needs."""
    test, train = run.tokens["test"], run.tokens["train"][np.arange(min(POOL, len(run.tokens["train"])))]

    def compute(_: Path) -> Arrays:
        model = run.model(method)
        found = {"c": model.content(test), "validation_c": model.content(run.tokens["validation"])}
        found["phi"] = map_rows(model.phi, train, run.runtime, "local features")
        return {name: value.numpy() for name, value in found.items()}

    inputs = {"trained": run.trained(method).key, "tokens": [asdict(test), asdict(train)]}
    return run.stage("parts", 2, inputs, compute).arrays()


def redraws(run: CftRun, method: str, samples: tuple[int, ...], noise: bool = False) -> pd.DataFrame:
    """F1 at each ratio on one trained model, for 20 fresh banks of each size K in ``samples``.

    With ``noise``, a bank is Gaussian, with mean 0 and the root mean square of real Φ. CFT-adjusted takes a new
    threshold from the validation rows for each bank.
    """
    found, head = parts(run, method), run.model(method).head.cpu()
    c, held_out_c, phi, rows = torch.tensor(found["c"]), torch.tensor(found["validation_c"]), found["phi"], []
    for k in samples:
        rng = random_stream(run.seed, f"banks of {k}")
        for _ in range(REDRAWS):
            bank = rng.normal(0, np.sqrt(np.mean(phi**2)), (k, phi.shape[1])) if noise else rng.choice(phi, k)
            drawn = torch.tensor(bank, dtype=torch.float32)
            margins = adjusted_margins(head, c, drawn)
            if method == "CFT-adjusted":
                margins -= matching_threshold(adjusted_margins(head, held_out_c, drawn), run.labels("validation"))
            rows.append({"samples": k, **_by_ratio(run, margins)})
    return pd.DataFrame(rows)


def _summary(draws: pd.DataFrame) -> dict[str, float]:
    return {**draws.drop(columns="samples").mean(), "f1_10_sd": float(draws["f1_10"].std())}


def sample_results(run: CftRun, methods: Collection[str] = WITH_A_BANK) -> pd.DataFrame:
    """Figure 9: for each K, the mean F1 over the redraws, and the standard deviation of ``f1_10``."""
    samples = run.profile.ablations.samples
    drawn = {method: redraws(run, method, samples) for method in methods}
    found = []
    for k in samples:
        values = {(method, "none"): _summary(draws[draws["samples"] == k]) for method, draws in drawn.items()}
        found.append(run.tidy("cft_ablation", values, {"samples": k}))
    return pd.concat(found, ignore_index=True)


def noise_results(run: CftRun) -> pd.DataFrame:
    """CFT-adjusted with noise in place of Φ′: the control for what real Φ′ contribute."""
    draws = redraws(run, "CFT-adjusted", (run.settings.samples,), noise=True)
    return run.tidy("cft_ablation", {("CFT-adjusted", "none"): _summary(draws)}, {"bank": "noise"})


def record_ablations(run: CftRun, methods: Collection[str]) -> None:
    """Every row that chapter 12 records for ``methods``."""
    for setting in (None, *run.profile.ablations.cft):
        ablation_results(run, setting, methods)
    if banked := [method for method in WITH_A_BANK if method in methods]:
        sample_results(run, banked)
    if "CFT-adjusted" in methods:
        noise_results(run)
