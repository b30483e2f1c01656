"""What helped and what did not, in a few plain sentences computed from a run's results."""

from collections.abc import Mapping

import pandas as pd

from unconfound.plots.names import cell_name
from unconfound.sweeps.results import EXPERIMENT, study_of

# A smaller change is about what other test rows would give at the first run's sizes, and is not called a difference.
LEAST_AUSC, LEAST_F1 = 0.02, 5.0
_CHEAP_CURES = {
    "balanced": "balancing the training batches",
    "DFR": "refitting the last layer on balanced rows (DFR)",
    "back-door": "averaging over the source in a new last layer (back-door adjustment)",
    "LEACE": "erasing the source from the last layer's input (LEACE)",
}
# By study, the methods without which its sentences cannot be written. A job that is run in parts may lack any of them.
_NEEDED = {"hypa": {"HyPA", "task-only", "shrunk-task", "zero-shot"}, "contest": {"task-only"}, "cft": {"SFT"}}
Means = Mapping[tuple[str, str], float]  # by method and metric


def _first_experiment(rows: pd.DataFrame, study: str) -> pd.DataFrame:
    """The first unvaried experiment's seeds that ran all that is needed. Each strength is chosen on validation rows."""
    usable = (study_of(rows) == study) & ~rows["setting"].str.contains(",")
    rows = rows[usable & rows["selection"].isin(["none", "reweighted"])]
    rows = rows.groupby([*EXPERIMENT, "seed"]).filter(lambda own: _NEEDED[study] <= set(own["method"]))
    return next((own for _, own in rows.groupby(EXPERIMENT)), rows)


def _means(rows: pd.DataFrame) -> Means:
    return rows.groupby(["method", "metric"])["value"].mean().to_dict()


def _effect(change: float, least: float, above_guessing: float) -> str:
    """A model that has learnt nothing also beats one that follows a reversed shortcut, and that is no help."""
    if change >= least:
        return "helped" if above_guessing >= least else "did no better than guessing"
    return "did harm" if change <= -least else "made no clear difference"


def _ausc_effect(ausc: float, plain: float) -> str:
    return _effect(ausc - plain, LEAST_AUSC, ausc - 0.5)


def _f1_effect(means: Means, method: str) -> str:
    intact, turned = means[method, "f1_90"], means[method, "f1_10"]
    return _effect(turned - means["SFT", "f1_10"], LEAST_F1, (intact + turned) / 2 - 50)


def _failure(prompt: Means, encoder: Means) -> str:
    parts = []
    if prompt:
        before, after = prompt["task-only", "in_distribution"], prompt["task-only", "ood"]
        parts.append(f"the plain prompt's score went from {before:.2f} to {after:.2f} (AUPRC; guessing gets 0.50)")
    if encoder:
        before, after = encoder["SFT", "f1_90"], encoder["SFT", "f1_10"]
        parts.append(f"the plain fine-tuned encoder's F1 went from {before:.0f} to {after:.0f}")
    return f"When the shortcut was reversed, {', and '.join(parts)}."


def _hypa(means: Means) -> str:
    plain, hypa, shrunk, untuned = (means[name, "ausc"] for name in ("task-only", "HyPA", "shrunk-task", "zero-shot"))
    lead = hypa - max(shrunk, untuned)
    place = "ahead of" if lead >= LEAST_AUSC else "behind" if lead <= -LEAST_AUSC else "level with"
    control = "no tuning at all" if untuned >= shrunk else "simply undoing part of the tuning"
    return (
        f"With the source known, HyPA {_ausc_effect(hypa, plain)}: averaged over all mixes, the score went "
        f"from {plain:.2f} to {hypa:.2f}, which is {place} {control} ({max(shrunk, untuned):.2f})."
    )


def _cheap_cures(means: Means) -> str:
    """Every cure that ran, since naming only the best would choose on the test rows."""
    plain = means["task-only", "ausc"]
    scores = {words: means[name, "ausc"] for name, words in _CHEAP_CURES.items() if (name, "ausc") in means}
    parts = [f"{words} {_ausc_effect(ausc, plain)}, at {ausc:.2f}" for words, ausc in scores.items()]
    return f"Against the plain prompt's {plain:.2f}, {'; '.join(parts)}." if parts else ""


def _hidden_cures(rows: pd.DataFrame, encoder: pd.DataFrame) -> pd.DataFrame:
    """``encoder``, with the cures that ran on its rows under settings of their own, or on the frozen embeddings."""
    if encoder.empty:
        return encoder
    benchmark, setting = encoder.iloc[0][["benchmark", "setting"]]
    same = rows[(rows["benchmark"] == benchmark) & (rows["setting"].str.partition(",")[0] == setting)]
    adjusted = (study_of(same) == "cft") & (same["method"] == "CFT-adjusted")
    styled = (study_of(same) == "leaderboard") & (same["method"] == "style-adjusted") & (same["backbone"] != "words")
    return pd.concat([encoder, same[(adjusted | styled) & ~same["method"].isin(encoder["method"])]])


def _cft(means: Means) -> str:
    names = {"CFT": "CFT as its authors ran it", "CFT-adjusted": "our CFT-adjusted"}
    names["style-adjusted"] = "discounting the commonest words on a frozen encoder (style-adjusted)"
    parts = [
        f"{words} {_f1_effect(means, name)} (F1 {means[name, 'f1_10']:.0f} with the shortcut "
        f"reversed, and {means[name, 'f1_90']:.0f} with it intact)"
        for name, words in names.items()
        if (name, "f1_10") in means
    ]
    return f"With the source hidden, {'; '.join(parts)}." if parts else ""


def summary(rows: pd.DataFrame) -> list[str]:
    """A heading and up to four sentences, on the first experiment of each kind in ``rows``; or nothing."""
    found = [_first_experiment(rows, study) for study in _NEEDED]
    prompt, contest, encoder = map(_means, [*found[:2], _hidden_cures(rows, found[2])])
    if not (prompt or encoder):
        return []
    used = pd.concat(found)
    cells = dict.fromkeys(map(cell_name, used["benchmark"], used["setting"]))
    seeds = used["seed"].nunique()
    basis = "one seed, so another may differ" if seeds == 1 else f"the mean of up to {seeds} seeds"
    sentences = [_failure(prompt, encoder), prompt and _hypa(prompt), contest and _cheap_cures(contest)]
    sentences.append(encoder and _cft(encoder))
    return [f"What this run shows ({'; '.join(cells)}; {basis}):", *(f"- {each}" for each in sentences if each)]
