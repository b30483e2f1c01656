"""What a profile lists, and which of it has no results."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from unconfound.sweeps.listing import DEFAULT_ALPHA, Listed, experiments_of
from unconfound.sweeps.profiles import FOLDER, load_profile
from unconfound.sweeps.results import study_of

_MAIN_STUDIES = ("hypa", "cft")  # which run the methods of their section, and may be recorded in parts


def _listed(profile: str) -> Iterator[tuple[Listed, set[int], set[str]]]:
    """Experiments, their seeds, and the methods that make a seed whole.

    There are none for a profile that is not built in, since its results do not say where its file is.
    """
    for chapter in load_profile(profile).chapters if (FOLDER / f"{profile}.yaml").is_file() else ():
        for benchmark in chapter.grid.benchmark or (None,):
            settings = load_profile(profile, benchmark=benchmark)
            seeds = settings.seeds if chapter.seeds is None else chapter.seeds
            for experiment, _ in experiments_of(chapter.notebook, settings, chapter.grid.alpha or (DEFAULT_ALPHA,)):
                methods = (
                    set(getattr(settings, experiment.study).methods) if experiment.study in _MAIN_STUDIES else set()
                )
                yield experiment, set(seeds if chapter.every_seed else seeds[:1]), methods


def listed_seeds_by_experiment(profile: str) -> dict[Listed, set[int]]:
    listed: dict[Listed, set[int]] = defaultdict(set)
    for experiment, seeds, _ in _listed(profile):
        listed[experiment] |= seeds
    return listed


def _recorded_methods(rows: pd.DataFrame) -> dict[tuple[str, ...], dict[int, set[str]]]:
    found: dict[tuple[str, ...], dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    seen = rows.assign(study=study_of(rows))[["study", "benchmark", "setting", "seed", "method"]].drop_duplicates()
    for *experiment, seed, method in seen.to_numpy().tolist():
        found[tuple(experiment)][seed].add(method)
    return found


def whole_seeds(rows: pd.DataFrame, profile: str) -> dict[Listed, set[int]]:
    """For each experiment that a built-in profile lists, the seeds that ``rows`` hold with all their methods."""
    recorded = _recorded_methods(rows)
    return {
        experiment: {seed for seed, found in recorded[experiment[:3]].items() if methods <= found}
        for experiment, _, methods in _listed(profile)
    }


def not_run(rows: pd.DataFrame, profile: str) -> pd.DataFrame:
    """The study, benchmark, setting and backbone of each experiment that a built-in profile lists and ``rows`` lack."""
    recorded = _recorded_methods(rows)
    missing = [experiment for experiment in listed_seeds_by_experiment(profile) if experiment[:3] not in recorded]
    return pd.DataFrame(missing, columns=Listed._fields, dtype=str)


def seeds_not_run(rows: pd.DataFrame, profile: str) -> pd.DataFrame:
    """As ``not_run``, with the experiments that lack only some of their ``seeds``, or a part of one."""
    recorded, whole, missing = _recorded_methods(rows), whole_seeds(rows, profile), []
    for experiment, seeds in listed_seeds_by_experiment(profile).items():
        if lacking := sorted(seeds - whole[experiment]):
            named = (f"{seed} (some methods)" if seed in recorded[experiment[:3]] else str(seed) for seed in lacking)
            missing.append([*experiment, ", ".join(named)])
    return pd.DataFrame(missing, columns=[*Listed._fields, "seeds"], dtype=str)
