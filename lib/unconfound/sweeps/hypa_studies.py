"""The HyPA paper beyond its main table: the analysis of Section 6, the ablations of Section 7, and Appendix E."""

import numpy as np
import pandas as pd

from unconfound.evaluation.representation import probe_accuracy, sensitivity
from unconfound.evaluation.selection import RULES
from unconfound.methods.rules import VALIDATION_RULES
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.hypa_tables import evaluate


def representation(run: HypaRun) -> pd.DataFrame:
    """Figure 3: ``sensitivity`` and ``probe_accuracy`` on the test rows, for each λ."""
    y, z, found = run.column("test", "label"), run.column("test", "confounder"), {}
    for strength, prompt in run.hypa_prompts().items():
        h = run.learner.states(prompt, run.texts("test"))
        found[strength] = sensitivity(h, run.learner.direction(), y, z), probe_accuracy(h, z, run.seed)
    return pd.DataFrame(found, ["sensitivity", "probe_accuracy"]).T.rename_axis("lambda")


def departure(run: HypaRun) -> pd.DataFrame:
    """How far the model departs from its linearisation at P_t, on the validation rows, for each λ.

    ``moved`` and ``predicted`` are the root mean square changes in margin, of the model and of its linearisation;
    ``departure`` is that of their difference.
    """
    tangent, found = run.tangent(run.task.value, "validation"), {}
    for strength, prompt in run.hypa_prompts().items():
        true, linear = run.scores(prompt, "validation"), tangent.score(strength * run.confounder.value)
        gaps = {"moved": true - tangent.anchor_margins, "predicted": linear - tangent.anchor_margins}
        gaps["departure"] = true - linear
        found[strength] = {name: float(np.sqrt(np.mean(gap**2))) for name, gap in gaps.items()}
    return pd.DataFrame(found).T.rename_axis("lambda")


def analysis_results(run: HypaRun) -> pd.DataFrame:
    """Both tables above as tidy rows, with metrics such as ``sensitivity_at_0.5``, and the oracle's λ."""
    table = representation(run).join(departure(run))
    curves = {f"{metric}_at_{at:g}": value for metric in table for at, value in table[metric].items()}
    at = run.fit("HyPA", "oracle").details["lambda"]
    at_oracle = {"lambda": at, **table.loc[at, ["sensitivity", "probe_accuracy"]]}
    return run.tidy("analysis", {("HyPA", "none"): curves, ("HyPA", "oracle"): at_oracle})


def ablation_results(run: HypaRun, setting: str | None = None) -> pd.DataFrame:
    """HyPA and its task prompt with each value of one of the profile's ablations; with None, as they are.

    The paper compares anchors under the oracle, so that ablation has it. It costs a test pass for every λ.
    """
    rules = tuple(RULES) if setting in (None, "anchor") else VALIDATION_RULES
    return run.ablation(setting, lambda varied: evaluate(varied, ["task-only", "HyPA"], rules))


def linear_results(run: HypaRun) -> pd.DataFrame:
    """Figure 8: the task tuned through the model (``task-only``) and in its linearisation (``LinPA`` at λ = 0)."""
    found = []
    for model in dict.fromkeys([run.settings.model, *run.profile.ablations.linear_models]):
        varied = run if model == run.settings.model else run.vary({"model": model})
        values = evaluate(varied, ["task-only", "LinPA"], rules=())
        found.append(varied.tidy("hypa_ablation", values, {"tuning": "linear"}))
    return pd.concat(found, ignore_index=True)


def baseline_results(run: HypaRun) -> pd.DataFrame:
    """Figure 11: the profile's baselines, beside HyPA and its task prompt on the same backbone."""
    ablations = run.profile.ablations
    run = run.vary({"model": ablations.baseline_model}) if ablations.baseline_model else run
    return run.tidy("baselines", evaluate(run, ["task-only", "HyPA", *ablations.baselines], VALIDATION_RULES))
