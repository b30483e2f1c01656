"""What a profile lists, and which of it has no results."""

from collections.abc import Iterator

import pandas as pd

from unconfound.experiments.profiles import FOLDER, load_profile
from unconfound.experiments.results import EXPERIMENT, study_of
from unconfound.experiments.settings import Profile

_STUDIES = {"06": "hypa", "07": "analysis", "08": "hypa_ablation", "11": "cft", "12": "cft_ablation", "13": "contest"}
_DEFAULT_ALPHA = 0.2  # of the chapters' parameters


def _experiments(study: str, profile: Profile, alphas: tuple[float, ...]) -> Iterator[list[str]]:
    hypa, cft, ablations = profile.hypa, profile.cft, profile.ablations
    if study.startswith("cft") or (study == "contest" and profile.contest.rows_from == "cft"):
        benchmark = "+".join(filter(None, [cft.corpus, cft.second_corpus]))
        yield [study, benchmark, f"{'source' if cft.second_corpus else 'suffix'}={cft.ratio:g}", cft.model]
        return
    for alpha in alphas:
        yield [study, hypa.corpus, f"alpha={alpha:g}", hypa.model]
        if study == "hypa_ablation" and ablations.baselines:
            yield ["baselines", hypa.corpus, f"alpha={alpha:g}", ablations.baseline_model or hypa.model]


def not_run(rows: pd.DataFrame, profile: str) -> pd.DataFrame:
    """The study, benchmark, setting and backbone of each experiment that a built-in profile lists and ``rows`` lack."""
    key = ["study", *EXPERIMENT]
    done, missing = {tuple(each) for each in rows.assign(study=study_of(rows))[key[:3]].to_numpy()}, []
    for chapter in load_profile(profile).chapters if (FOLDER / f"{profile}.yaml").is_file() else ():
        if (study := _STUDIES.get(chapter.notebook[:2])) is None:
            continue
        for benchmark in chapter.grid.benchmark or (None,):
            settings = load_profile(profile, benchmark=benchmark)
            listed = _experiments(study, settings, chapter.grid.alpha or (_DEFAULT_ALPHA,))
            missing += [each for each in listed if tuple(each[:3]) not in done]
    return pd.DataFrame(missing, columns=key, dtype=str).drop_duplicates()
