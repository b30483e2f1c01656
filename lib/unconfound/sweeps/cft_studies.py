"""The CFT paper's ablations (Appendix H), and ours on where Φ comes from and whether it matters."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import torch

from unconfound.backend.seeds import random_stream
from unconfound.cft.components import adjusted_margins, matching_threshold
from unconfound.cft.encoder import map_rows
from unconfound.evaluation.spurious import f1_by_ratio
from unconfound.learners.store import Arrays
from unconfound.sweeps.cft_run import CftRun

REDRAWS = 20
WITH_A_BANK = ("CFT", "CFT-adjusted")
POOL = 512  # training rows whose Φ the redraws choose from


def ablated_methods(setting: str | None) -> tuple[str, ...]:
    """What an ablation runs. Φ's design is tried on CFT-adjusted, since a head trained on shuffled Φ′ ignores it."""
    if setting is None:
        return ("SFT", "CFT", "CFT-N", "CFT-adjusted")
    if setting in ("layer", "patches", "local", "head"):
        return ("CFT-N", "CFT-adjusted")
    return ("CFT",) if setting in ("step", "invariance") else ("SFT", "CFT")


def ablation_results(run: CftRun, setting: str | None = None, only: Collection[str] = ()) -> pd.DataFrame:
    """F1 at each ratio under one of the profile's ablations. ``only`` leaves out its other methods."""
    methods = [method for method in ablated_methods(setting) if not only or method in only]
    return run.ablation(setting, lambda varied: {(name, "none"): varied.measure_pool(name) for name in methods})


def parts(run: CftRun, method: str) -> Arrays:
    """``c`` of the test rows, ``validation_c``, and ``phi`` of some training rows: all that a new bank needs."""
    trained: Any = run.fit(method).model
    test, train = run.tokens["test"], run.tokens["train"][np.arange(min(POOL, len(run.tokens["train"])))]

    def compute(_: Path) -> Arrays:
        model = trained.network
        found = {"c": model.content(test), "validation_c": model.content(run.tokens["validation"])}
        found["phi"] = map_rows(model.phi, train, run.runtime, "local features")
        return {name: value.numpy() for name, value in found.items()}

    inputs = {"trained": trained.trained.key, "tokens": [asdict(test), asdict(train)]}
    return run.learner.stage("parts", 2, inputs, compute).arrays()


def redraws(run: CftRun, method: str, samples: tuple[int, ...], noise: bool = False) -> pd.DataFrame:
    """F1 at each ratio on one trained model, for 20 fresh banks of each size K in ``samples``.

    With ``noise``, a bank is Gaussian, with mean 0 and the root mean square of real Φ. CFT-adjusted takes a new
    threshold from the validation rows for each bank.
    """
    found, head = parts(run, method), cast(Any, run.fit(method).model).network.head.cpu()
    c, held_out_c, phi, rows = torch.tensor(found["c"]), torch.tensor(found["validation_c"]), found["phi"], []
    for k in samples:
        rng = random_stream(run.seed, f"banks of {k}")
        for _ in range(REDRAWS):
            bank = rng.normal(0, np.sqrt(np.mean(phi**2)), (k, phi.shape[1])) if noise else rng.choice(phi, k)
            drawn = torch.tensor(bank, dtype=torch.float32)
            margins = adjusted_margins(head, c, drawn)
            if method == "CFT-adjusted":
                margins -= matching_threshold(adjusted_margins(head, held_out_c, drawn), run.labels("validation"))
            rows.append({"samples": k, **f1_by_ratio(run.labels("test"), margins, run.splits.test_rows)})
    return pd.DataFrame(rows).set_index("samples")


def _over_banks(run: CftRun, draws: Mapping[str, pd.DataFrame], variation: dict[str, Any]) -> pd.DataFrame:
    """Each method's mean F1 over its redraws, and the standard deviation of ``f1_10``."""
    values = {(name, "none"): {**f1.mean(), "f1_10_sd": f1["f1_10"].std()} for name, f1 in draws.items()}
    return run.tidy("cft_ablation", values, variation)


def sample_results(run: CftRun, methods: Collection[str] = WITH_A_BANK) -> pd.DataFrame:
    """Figure 9: the results for each K."""
    samples = run.profile.ablations.samples
    drawn = {method: redraws(run, method, samples) for method in methods}
    found = [_over_banks(run, {name: f1.loc[k] for name, f1 in drawn.items()}, {"samples": k}) for k in samples]
    return pd.concat(found, ignore_index=True)


def noise_results(run: CftRun) -> pd.DataFrame:
    """CFT-adjusted with noise in place of Φ′: the control for what real Φ′ contribute."""
    draws = redraws(run, "CFT-adjusted", (run.settings.samples,), noise=True)
    return _over_banks(run, {"CFT-adjusted": draws}, {"bank": "noise"})
