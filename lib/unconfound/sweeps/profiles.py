"""Reading a profile: a YAML file, the one it extends, and the caller's overrides."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from unconfound.backend.storage import PACKAGE
from unconfound.errors import InputError, first_line, unknown
from unconfound.learners.settings import merged, overridden
from unconfound.sweeps.settings import Profile

FOLDER = PACKAGE / "profiles"
_BENCHMARK_SECTIONS = ("hypa", "cft", "ablations", "contest")
_parsed = lru_cache(yaml.safe_load)


def profile_name(profile: str | None = None) -> str:
    """``profile``, else ``UNCONFOUND_PROFILE``, else ``quick``."""
    return profile or os.environ.get("UNCONFOUND_PROFILE") or "quick"


def _read(name: str) -> dict[str, Any]:
    built_in = {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}
    path = built_in.get(name, Path(name))
    if name not in built_in and not (path.suffix in (".yaml", ".yml") and path.is_file()):
        raise unknown("profile", name, [*built_in, "a .yaml file"])
    if name not in built_in and path.stem in built_in:
        raise InputError(f"The results of {path} would pass for the built-in {path.stem!r} profile's. Rename the file.")
    try:
        given = _parsed(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}. Correct that line.") from error
    if not isinstance(given, dict):
        raise InputError(f"{path} holds no settings. Start it with the line 'extends: quick'.")
    if (base := given.get("extends")) is not None:
        if str(base) not in built_in:
            raise unknown("profile to extend", base, built_in)
        given = merged({**_read(base), "test_rows": "development"}, given)  # final rows must be asked for
    return {name: value for name, value in given.items() if name != "extends"} | {"name": path.stem}


def _for_benchmark(settings: dict[str, Any], benchmark: str) -> dict[str, Any]:
    benchmarks = settings.get("benchmarks")
    if not isinstance(benchmarks, Mapping) or benchmark not in benchmarks:
        raise unknown(f"benchmark of the {settings['name']} profile:", benchmark, list(benchmarks or ["None"]))
    if not isinstance(changes := benchmarks[benchmark], Mapping):
        raise InputError(f"The benchmark {benchmark!r} holds no settings. Write it as {{hypa: {{corpus: NAME}}}}.")
    for name in changes.keys() - set(_BENCHMARK_SECTIONS):
        raise unknown(f"section of the benchmark {benchmark!r}:", name, _BENCHMARK_SECTIONS)
    return merged(settings, changes)


def load_profile(
    profile: str | None = None, overrides: Mapping[str, Any] | None = None, benchmark: str | None = None
) -> Profile:
    """A built-in profile or a YAML file, changed by one of its ``benchmarks`` and then by ``overrides``.

    ``overrides`` look like ``{"hypa.task.epochs": 2}``.
    """
    settings = _read(profile_name(profile))
    if benchmark is not None:
        settings = _for_benchmark(settings, benchmark)
    where = f"the benchmark {benchmark!r} or the overrides" if benchmark else "the profile or the overrides"
    return Profile.checked(overridden(settings, overrides or {}), where)


def parse_overrides(assignments: list[str]) -> dict[str, Any]:
    """``["hypa.task.epochs=2"]`` as ``{"hypa.task.epochs": 2}``. Values are YAML."""
    overrides = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{assignment!r} sets nothing. Write NAME=VALUE, as in hypa.task.epochs=2.")
        try:
            overrides[name.strip()] = yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise InputError(f"The value in {assignment!r} is not YAML: {first_line(error)}. Quote it.") from error
    return overrides
