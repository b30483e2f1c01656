"""A profile as a list of notebook runs, checked before any of them starts."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from unconfound.backend.storage import PACKAGE, checkout, runs_dir
from unconfound.data.cells import check_alpha
from unconfound.errors import InputError, unknown
from unconfound.learners.store import fingerprint
from unconfound.sweeps.listing import DEFAULT_ALPHA, Listed, experiments_of, scope_of, sections_of
from unconfound.sweeps.profiles import load_profile, profile_name
from unconfound.sweeps.settings import Chapter, Grid, Profile


@dataclass(frozen=True)
class Job:
    notebook: Path
    parameters: dict[str, Any]
    folder: Path  # holds the executed notebook and its records
    settings_hash: str  # of the settings that its chapter reads
    scope_hash: str = ""  # of what it runs under those settings: its methods, or its ablations
    methods: tuple[str, ...] = ()  # if it is only a part of its chapter


@dataclass(frozen=True)
class Plan:
    folder: Path
    settings_hash: str  # of the jobs that name no benchmark, and read all the settings
    jobs: list[Job]
    workers: int
    hashes: frozenset[str] = frozenset()  # with every other job's; a finished job counts only if it has one of them
    profile: str | None = None  # its name


def notebooks() -> dict[str, Path]:
    """The chapters by name: the checkout's, or the copies inside an installed package."""
    return {path.stem: path for path in sorted(((checkout() or PACKAGE) / "notebooks").glob("*.ipynb"))}


def _matching(wanted: str, names: Collection[str]) -> list[str]:
    found = [name for name in names if wanted in (name, f"{name}.ipynb") or wanted.zfill(2) == name[:2]]
    if not found:
        raise unknown("chapter", wanted, names)
    return found


def _load_benchmarks(source: str, overrides: Mapping[str, Any]) -> dict[str | None, Profile]:
    """The profile under each of its benchmarks, and under None as it is. Every ablation's value is tried too."""
    loaded: dict[str | None, Profile] = {None: (base := load_profile(source, overrides))}
    tried = set()
    for benchmark in [None, *base.benchmarks]:
        if benchmark is not None and not re.fullmatch(r"[\w.+-]+", benchmark):
            raise InputError(f"The benchmark {benchmark!r} cannot name a folder. Use letters, digits and '_'.")
        place = f"The benchmark {benchmark!r}"
        try:
            loaded[benchmark] = profile = load_profile(source, overrides, benchmark)
            for section in ("hypa", "cft"):
                for name, values in getattr(profile.ablations, section).items():
                    for value in values:
                        if (place := f"The ablation {section}.{name} = {value!r}") not in tried:
                            tried.add(place)
                            load_profile(source, {**overrides, f"{section}.{name}": value}, benchmark)
            for method, changes in (profile.cft.cures or {}).items():
                place = f"The settings in cft.cures for {method}"
                load_profile(source, {**overrides, **{f"cft.{k}": value for k, value in changes.items()}}, benchmark)
        except InputError as error:
            raise InputError(f"{place} cannot be used. {error}") from None
    return loaded


def settings_hash(profile: Profile, benchmark: str | None, sections: Sequence[str] = ("hypa", "cft")) -> str:
    """Of what a job that reads these ``sections`` depends on."""
    settings = {name: getattr(profile, name).identity() for name in sections if name != "leaderboard"}
    models = {each["model"] for each in settings.values()}
    if pinned := {model: revision for model, revision in profile.revisions.items() if model in models}:
        settings["revisions"] = pinned
    settings |= {"leaderboard": profile.leaderboard} if "leaderboard" in sections else {}
    named = {"benchmark": benchmark} if benchmark else {}  # or an equal benchmark would vouch for this one's old jobs
    if profile.contest.rows_from != "hypa" and len(sections) > 1:
        settings["contest"] = {"rows_from": profile.contest.rows_from}
    return fingerprint({**settings, **named, "test_rows": profile.test_rows, "precision": profile.precision})


def _require_distinct(jobs: Iterable[Job], loaded: Mapping[str | None, Profile]) -> None:
    """Results carry a corpus's name and not a benchmark's, so two settings of one experiment would pass for seeds."""
    first: dict[Listed, tuple[str | None, dict[str, Any]]] = {}
    for job in jobs:
        benchmark, alpha = job.parameters.get("benchmark"), job.parameters.get("alpha", DEFAULT_ALPHA)
        for experiment, settings in experiments_of(job.notebook.name, loaded[benchmark], [alpha]):
            other, identity = first.setdefault(experiment, (benchmark, settings.identity()))
            if identity != settings.identity():
                raise InputError(
                    f"The benchmarks {other!r} and {benchmark!r} both run {job.notebook.stem} on "
                    f"{', '.join(experiment[1:])}, with different settings, and their results would share a name. "
                    "Give each a profile of its own, or compare them as an ablation."
                )


def _absolute_models(profile: Profile) -> dict[str, Any]:
    """Overrides that make model folders absolute, since a kernel starts in its job's folder."""

    def absolute(model: Any) -> Any:
        if isinstance(model, tuple):
            return [absolute(each) for each in model]
        return str(Path(model).resolve()) if model and Path(model).is_dir() else model

    models = {
        "leaderboard.embeddings.model": (profile.leaderboard or {}).get("embeddings", {}).get("model"),
        "hypa.model": profile.hypa.model,
        "cft.model": profile.cft.model,
        "ablations.baseline_model": profile.ablations.baseline_model,
        "ablations.linear_models": profile.ablations.linear_models,
        "ablations.hypa.model": profile.ablations.hypa.get("model", ()),
        "ablations.cft.model": profile.ablations.cft.get("model", ()),
    }
    return {
        name: absolute(given)
        for name, given in models.items()
        if any(each and Path(each).is_dir() for each in (given if isinstance(given, tuple) else [given]))
    }


def _chosen_chapters(profile: Profile, only: Sequence[str], every_seed: bool) -> list[Chapter]:
    """The profile's entries for the chapters in ``only``, and a plain one for each that it does not list."""
    if not only:
        return list(profile.chapters)
    listed = [chapter.notebook for chapter in profile.chapters]
    chosen = dict.fromkeys(name for wanted in only for name in _matching(wanted, sorted({*listed, *notebooks()})))
    unlisted = [Chapter(notebook=name, every_seed=every_seed) for name in chosen if name not in listed]
    return [chapter for chapter in profile.chapters if chapter.notebook in chosen] + unlisted


def _on_benchmarks(chapters: list[Chapter], benchmarks: Sequence[str], named: bool) -> list[Chapter]:
    """The entries that list one of ``benchmarks``. One that none lists goes to each ``named`` chapter's first entry."""
    listed = {name for chapter in chapters for name in chapter.grid.benchmark or ()}
    unlisted = [name for name in benchmarks if name not in listed]
    if unlisted and not named:
        raise InputError(f"No chapter of the profile runs on {unlisted[0]!r}. Name one with --only, as in --only 06.")
    kept, seen = [], set()
    for chapter in chapters:
        names = [name for name in chapter.grid.benchmark or () if name in benchmarks]
        names += [] if chapter.notebook in seen else unlisted
        seen.add(chapter.notebook)
        if names:
            kept.append(chapter.model_copy(update={"grid": Grid(benchmark=tuple(names), alpha=chapter.grid.alpha)}))
    return kept


def make_plan(
    profile: str | None = None,
    only: Sequence[str] = (),
    seeds: Sequence[int] = (),
    device: str = "auto",
    overrides: Mapping[str, Any] | None = None,
    benchmarks: Sequence[str] = (),
    alphas: Sequence[float] = (),
) -> Plan:
    """Changed settings get a folder of their own, and the development rows unless they ask for the final ones."""
    from papermill import inspect_notebook

    source, overrides = profile_name(profile), dict(overrides or {})
    if overrides:
        overrides.setdefault("test_rows", "development")
    loaded, available = _load_benchmarks(source, overrides), notebooks()
    base, alphas = loaded[None], [float(check_alpha(alpha)) for alpha in alphas]
    for benchmark in [*benchmarks, *(name for chapter in base.chapters for name in chapter.grid.benchmark or ())]:
        if benchmark not in loaded:
            raise unknown(f"benchmark of the {base.name} profile:", benchmark, base.benchmarks or ["None"])
    chapters = _chosen_chapters(base, only, every_seed=bool(seeds))
    if benchmarks:
        chapters = _on_benchmarks(chapters, benchmarks, named=bool(only))
    folder = runs_dir() / (f"{base.name}-{fingerprint(overrides)[:8]}" if overrides else base.name)
    reads = {sections_of(name) for name in [*available, "", "leaderboard"]}  # version 0.1 marked every job as ""
    hashes = {(name, read): settings_hash(each, name, read) for name, each in loaded.items() for read in reads}
    source = source if source == base.name else str(Path(source).resolve())
    jobs: dict[str, Job] = {}
    # Those that report results go first: they fill the cache, and the others would only wait for them.
    for chapter in sorted(chapters, key=lambda chapter: not chapter.every_seed):
        if chapter.notebook not in available:
            raise unknown("notebook", chapter.notebook, available)
        declared = inspect_notebook(str(available[chapter.notebook]))
        grid = chapter.grid.model_dump(exclude_none=True)
        if alphas and ("alpha" in grid or (only and "alpha" in declared)):
            grid["alpha"] = alphas
        its_seeds = list(seeds or (base.seeds if chapter.seeds is None else chapter.seeds))
        if not its_seeds or min(its_seeds) < 0:
            raise InputError(f"The seeds {its_seeds} cannot be used. Give whole numbers, 0 or more.")
        if "seed" in declared or (chapter.every_seed and chapter in base.chapters):
            grid["seed"] = its_seeds if chapter.every_seed else its_seeds[:1]
        for name in grid.keys() - declared.keys():  # papermill would only warn
            raise unknown(f"parameter of {chapter.notebook}:", name, declared)
        for values in product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            name = "-".join([chapter.notebook, *(f"{key}={value}" for key, value in point.items())])
            changes = overrides | _absolute_models(loaded[point.get("benchmark")])
            common = {"profile": source, "device": device, "overrides": changes}
            parameters = {**{key: value for key, value in common.items() if key in declared}, **point}
            its, scope = point.get("benchmark"), scope_of(chapter.notebook, loaded[point.get("benchmark")])
            marks = hashes[its, sections_of(chapter.notebook)], fingerprint(scope)
            jobs.setdefault(name, Job(available[chapter.notebook], parameters, folder / "jobs" / name, *marks))
    _require_distinct(jobs.values(), loaded)
    if alphas and not any("alpha" in job.parameters for job in jobs.values()):
        raise InputError("None of these chapters takes a training α. Leave out --alpha.")
    return Plan(
        folder, hashes[None, sections_of("")], list(jobs.values()), base.jobs, frozenset(hashes.values()), base.name
    )
