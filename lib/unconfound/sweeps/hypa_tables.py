"""The HyPA paper's main tables: methods under each rule for choosing λ."""

from collections.abc import Iterable, Sequence

import pandas as pd

from unconfound.methods.registry import METHODS
from unconfound.methods.rules import LAMBDA_RULES, SOURCE_GAP, VALIDATION_RULES
from unconfound.sweeps.run import PaperRun, Run, Values

CONTROLS = METHODS["HyPA"].controls


def evaluate(run: Run, methods: Iterable[str], rules: Iterable[str] = LAMBDA_RULES) -> Values:
    """Test metrics by method and selection. Any strength other than λ is chosen by ``reweighted``."""
    values, rules = {}, tuple(rules)
    for method in methods:
        found = run.candidates(method)
        if method.startswith("LinPA"):  # at λ = 0, LinPA is linear tuning alone (Figure 8)
            alone = found.model(0.0)
            values[method, "none"] = run.measure(run.margins(alone)) | {"parameters": float(alone.parameters)}
        offered = [rule for rule in rules if rule != SOURCE_GAP or found.source_gap]
        for rule in offered if found.strength == "lambda" else ["reweighted"]:
            fitted = run.fit(found, rule)
            metrics = run.measure(run.margins(fitted.model), within_groups=method == run.plain)
            values[method, fitted.selection] = {**metrics, **fitted.details, "parameters": fitted.model.parameters}
    return values


def main_results(run: Run, methods: Sequence[str] = ()) -> pd.DataFrame:
    """Tables 1 and 2 for one run: by default the controls and the profile's methods, under every rule."""
    return run.tidy("hypa", evaluate(run, methods or [*CONTROLS, *run.settings.methods]))


def other_coding_results(run: PaperRun, only: Sequence[str] = ()) -> pd.DataFrame:
    """The profile's methods again, and the task prompt that they correct, with Z's two values exchanged.

    The oracle is left out: no claim reads it here, and it costs a test pass for every λ.
    """
    other = run.vary({"coding": "swapped" if run.settings.coding == "corpus" else "corpus"})
    methods = [method for method in ["task-only", *run.settings.methods] if not only or method in only]
    return other.tidy("hypa", evaluate(other, methods, VALIDATION_RULES))
