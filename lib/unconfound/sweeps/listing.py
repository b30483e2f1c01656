"""What each chapter reads of a profile, and the experiments that it records, named as its results will name them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from unconfound.sweeps.benchmarks import injected_names, natural_names
from unconfound.sweeps.settings import Experiment, Profile

DEFAULT_ALPHA = 0.2  # of the chapters' parameters
_STUDIES = {"06": "hypa", "07": "analysis", "08": "hypa_ablation", "11": "cft", "12": "cft_ablation", "13": "contest"}
_SECTIONS = {
    **dict.fromkeys(["00", "01", "03", "04", "05", "06", "07", "08"], ("hypa",)),
    **dict.fromkeys(["02", "10", "11", "12"], ("cft",)),
    **dict.fromkeys(["09", "14"], ()),
}
_ON_PHI = ("layer", "patches", "local", "head")
_ON_CFT_ALONE = ("step", "invariance")


class Listed(NamedTuple):
    study: str
    benchmark: str
    setting: str
    backbone: str


def sections_of(notebook: str) -> tuple[str, ...]:
    """Which papers' settings the chapter reads. One that is not known to read less reads both."""
    return _SECTIONS.get(notebook[:2], ("hypa", "cft", *["leaderboard"] * (notebook == "leaderboard")))


def scope_of(notebook: str, profile: Profile) -> Any:
    """What the chapter runs under those settings: its methods, or its ablations."""
    ablations, of_cft = profile.ablations, {"cft", "samples"}
    scopes = {
        **dict.fromkeys(["06", "07"], profile.hypa.methods),
        "08": ablations.model_dump(exclude=of_cft),
        "11": [profile.cft.methods, profile.cft.cures, profile.leaderboard],
        "12": ablations.model_dump(include=of_cft),
        "13": profile.contest,
    }
    return scopes.get(notebook[:2], None if notebook[:2] in _SECTIONS else list(scopes.values()))


def ablated_methods(setting: str | None) -> tuple[str, ...]:
    """What an ablation runs. Φ's design is tried on CFT-adjusted, since a head trained on shuffled Φ′ ignores it."""
    if setting is None:
        return ("SFT", "CFT", "CFT-N", "CFT-adjusted")
    return ("CFT-N", "CFT-adjusted") if setting in _ON_PHI else ("CFT",) if setting in _ON_CFT_ALONE else ("SFT", "CFT")


def experiments_of(notebook: str, profile: Profile, alphas: Iterable[float]) -> Iterator[tuple[Listed, Experiment]]:
    """Each with its settings. An ablation's variations and the contest's second backbone are left out."""
    if (study := _STUDIES.get(notebook[:2])) is None:
        return
    hypa, cft, ablations = profile.hypa, profile.cft, profile.ablations
    if study.startswith("cft") or (study == "contest" and profile.contest.rows_from == "cft"):
        yield Listed(study, *injected_names(cft), cft.model), cft
        return
    for alpha in alphas:
        yield Listed(study, *natural_names(hypa, alpha), hypa.model), hypa
        if study == "hypa_ablation" and ablations.baselines:
            model = ablations.baseline_model or hypa.model
            yield Listed("baselines", *natural_names(hypa, alpha), model), hypa.model_copy(update={"model": model})
