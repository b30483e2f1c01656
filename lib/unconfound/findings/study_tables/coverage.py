"""What a profile lists, and which of it has no results."""

from collections import defaultdict

import pandas as pd

from unconfound.sweeps.listing import DEFAULT_ALPHA, Listed, experiments_of
from unconfound.sweeps.profiles import FOLDER, load_profile
from unconfound.sweeps.results import study_of


def _listed_seeds(profile: str) -> dict[Listed, set[int]]:
    """Empty for a profile that is not built in, since its results do not say where its file is."""
    listed: dict[Listed, set[int]] = defaultdict(set)
    for chapter in load_profile(profile).chapters if (FOLDER / f"{profile}.yaml").is_file() else ():
        for benchmark in chapter.grid.benchmark or (None,):
            settings = load_profile(profile, benchmark=benchmark)
            seeds = settings.seeds if chapter.seeds is None else chapter.seeds
            for experiment, _ in experiments_of(chapter.notebook, settings, chapter.grid.alpha or (DEFAULT_ALPHA,)):
                listed[experiment].update(seeds if chapter.every_seed else seeds[:1])
    return listed


def _recorded_seeds(rows: pd.DataFrame) -> dict[tuple[str, ...], set[int]]:
    found: dict[tuple[str, ...], set[int]] = defaultdict(set)
    seen = rows.assign(study=study_of(rows))[["study", "benchmark", "setting", "seed"]].drop_duplicates()
    for *experiment, seed in seen.to_numpy().tolist():
        found[tuple(experiment)].add(seed)
    return found


def not_run(rows: pd.DataFrame, profile: str) -> pd.DataFrame:
    """The study, benchmark, setting and backbone of each experiment that a built-in profile lists and ``rows`` lack."""
    recorded = _recorded_seeds(rows)
    missing = [experiment for experiment in _listed_seeds(profile) if experiment[:3] not in recorded]
    return pd.DataFrame(missing, columns=Listed._fields, dtype=str)


def seeds_not_run(rows: pd.DataFrame, profile: str) -> pd.DataFrame:
    """As ``not_run``, with the experiments that lack only some of their ``seeds``, and which those are."""
    recorded, missing = _recorded_seeds(rows), []
    for experiment, seeds in _listed_seeds(profile).items():
        if lacking := sorted(seeds - recorded[experiment[:3]]):
            missing.append([*experiment, ", ".join(map(str, lacking))])
    return pd.DataFrame(missing, columns=[*Listed._fields, "seeds"], dtype=str)
