"""The experiments that a chapter records, named as its results will name them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from unconfound.experiments.settings import Experiment, Profile

DEFAULT_ALPHA = 0.2  # of the chapters' parameters
_STUDIES = {"06": "hypa", "07": "analysis", "08": "hypa_ablation", "11": "cft", "12": "cft_ablation", "13": "contest"}


class Listed(NamedTuple):
    study: str
    benchmark: str
    setting: str
    backbone: str


def experiments_of(notebook: str, profile: Profile, alphas: Iterable[float]) -> Iterator[tuple[Listed, Experiment]]:
    """Each with its settings. An ablation's variations and the contest's second backbone are left out."""
    if (study := _STUDIES.get(notebook[:2])) is None:
        return
    hypa, cft, ablations = profile.hypa, profile.cft, profile.ablations
    if study.startswith("cft") or (study == "contest" and profile.contest.rows_from == "cft"):
        benchmark = "+".join(filter(None, [cft.corpus, cft.second_corpus]))
        yield Listed(study, benchmark, f"{'source' if cft.second_corpus else 'suffix'}={cft.ratio:g}", cft.model), cft
        return
    for alpha in alphas:
        yield Listed(study, hypa.corpus, f"alpha={alpha:g}", hypa.model), hypa
        if study == "hypa_ablation" and ablations.baselines:
            model = ablations.baseline_model or hypa.model
            varied = hypa.model_copy(update={"model": model})
            yield Listed("baselines", hypa.corpus, f"alpha={alpha:g}", model), varied
