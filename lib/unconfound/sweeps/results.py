"""A results folder: ``results.csv``, one tidy table, and ``records/<run>.json`` for each run it names.

A record has what is needed to judge or repeat a run's results, and to tell whether two runs are alike.
"""

import json
import platform
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from filelock import FileLock

from unconfound.backend.storage import checkout, write_text
from unconfound.errors import InputError, StorageError, first_line, warn
from unconfound.learners.registry import LEARNERS
from unconfound.learners.settings import LearnerSettings
from unconfound.learners.store import fingerprint
from unconfound.methods.registry import METHODS
from unconfound.sweeps.profiles import CftSettings, Experiment, HypaSettings, Profile, load_profile

if TYPE_CHECKING:
    from unconfound.backend.runtime import Runtime

FORMAT_VERSION = 1
JOB_FOLDER = "UNCONFOUND_JOB_FOLDER"  # set by the executor for the notebook it runs
Record = dict[str, Any]
_LIBRARIES = ("unconfound", "torch", "transformers", "numpy", "pandas", "scikit-learn")
COLUMNS = ["benchmark", "setting", "backbone", "method", "selection", "seed", "metric", "value", "run"]
EXPERIMENT = ["benchmark", "setting", "backbone"]
PART_MARK = "only="  # in the name of a run that holds only some of its job's methods
FINISHED = "finished.json"  # written last in a job's folder
ADAPTED = "adapted"  # it sees unlabelled test texts, so it is never ranked with the other methods


def _commit() -> str | None:
    """HEAD, with ``-dirty`` if the library or a chapter differs from it."""
    if (root := checkout()) is None:
        return None
    try:
        head, changes = (
            subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True, check=True).stdout.strip()
            for arguments in (["rev-parse", "--short", "HEAD"], ["status", "--porcelain", "lib", "notebooks/*.py"])
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return f"{head}-dirty" if changes else head


def describe_machine(runtime: "Runtime") -> dict[str, Any]:
    import torch

    info = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.*)", info.read_text(), re.MULTILINE) if info.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    hardware = {"processor": processor, "threads": torch.get_num_threads(), "runtime": str(runtime)}
    if runtime.device.type == "cuda":
        hardware["gpu"] = torch.cuda.get_device_name(runtime.device)
    versions = {"python": platform.python_version(), **{name: metadata.version(name) for name in _LIBRARIES}}
    return {"commit": _commit(), "versions": versions, "hardware": hardware}


def describe_settings(profile: Profile, learner: LearnerSettings, rows: Experiment) -> Record:
    """``asked`` is what the profile wanted, beside which a record also says what the run got."""
    settings = {**learner.model_dump(mode="json"), "test_rows": profile.test_rows}
    if not isinstance(learner, Experiment):
        settings["drawn_as"] = rows.model_dump(mode="json", include=rows.DRAWN_AS)
    asked = {"precision": profile.precision_of(learner), "revision": profile.revisions.get(learner.model)}
    return {"format_version": FORMAT_VERSION, "settings": settings, "asked": asked}


def read_record(path: Path) -> Record:
    try:
        record = json.loads(path.read_bytes())
        return {**record, "identity": identity(record["settings"])}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"Cannot read {path}: {first_line(error)}. Restore it, or run its job again.") from error


def identity(settings: Mapping[str, Any]) -> str:
    """Equal for the seeds of one experiment. A setting that a record lacks is at its default; methods do not count."""
    given = {name: value for name, value in settings.items() if name not in ("methods", "cures")}
    kinds: list[type[LearnerSettings]] = [HypaSettings, CftSettings, *(each.settings for each in LEARNERS.values())]
    kind = max(kinds, key=lambda each: len(each.model_fields.keys() & given.keys()))
    with suppress(ValueError):  # settings that could not be run today are compared as they stand
        known = kind.model_validate({name: given[name] for name in given.keys() & kind.model_fields.keys()})
        given |= known.model_dump(mode="json", exclude={"methods", "cures"})
    return fingerprint(given)


def is_current(record: Record, profile: Profile) -> bool:
    """Whether the profile, as it is today, could have made this run."""
    sections = profile.hypa, profile.cft
    pairs = [(each, each) for each in (*sections, profile.borrower())]
    for learner, rows in [*pairs, *product(profile.cheap_settings().values(), sections)]:
        today = describe_settings(profile, learner, rows)
        if identity(today["settings"]) == record["identity"] and record.get("asked") in (None, today["asked"]):
            return True
    return False


def tabled(setting: str) -> tuple[str, str]:
    """The measure that a benchmark is ranked by, and one that says more."""
    natural = {"alpha": ("ausc", "worst_accuracy"), "favoured": ("mean_accuracy", "worst_accuracy")}
    return natural.get(setting.partition("=")[0], ("f1_10", "f1_90"))


def read_results(path: Path) -> pd.DataFrame:
    try:
        rows = pd.read_csv(path, dtype={"seed": int, "value": float}, keep_default_na=False)
    except FileNotFoundError as error:
        raise InputError(f"There are no results at {path}. Run 'unconfound reproduce' first.") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged: {first_line(error)}. Restore it, or reproduce it.") from error
    if missing := [column for column in COLUMNS if column not in rows]:
        raise InputError(f"{path} lacks the column {missing[0]!r}. Restore it, or reproduce it.")
    return rows


def study_of(rows: pd.DataFrame) -> pd.Series:
    """Each row's study, such as ``hypa``: its run's name up to the first hyphen, unless that is only the seed."""
    return rows["run"].astype(str).str.replace(r"(^seed\d+)?-.*", "", regex=True).rename("study")


def _keys(rows: pd.DataFrame, *more: str) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[[*EXPERIMENT, "seed", *more]].assign(study=study_of(rows)))


def in_method_order(rows: pd.DataFrame) -> pd.DataFrame:
    """So that tables and legends do not depend on which method ran first. One that is not registered comes last."""
    places = {name: place for place, name in enumerate(METHODS)}
    return rows.sort_values("method", key=lambda names: names.map(places), kind="stable")


def _updated(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A study's seed in ``new`` replaces that seed's rows. A part of one replaces only those of its own methods."""
    whole = new[~new["run"].astype(str).str.contains(f"-{PART_MARK}", regex=False)]
    kept = old[~_keys(old).isin(_keys(whole)) & ~_keys(old, "method").isin(_keys(new, "method"))]
    return in_method_order(pd.concat([kept, new]))


def _difference(runs: Mapping[str, Record]) -> str | None:
    """Why these runs cannot be seeds of one experiment, and the cure."""
    records = runs.values()
    if len({(each["identity"], each.get("data_hash")) for each in records}) > 1:
        return "other settings or data. If they come from two benchmarks, give each a profile of its own"
    if len(revisions := {each.get("revision") for each in records} - {None}) > 1:
        return f"different revisions of the model: {', '.join(sorted(map(str, revisions)))}. Pin one under 'revisions'"
    precisions = {each.get("hardware", {}).get("runtime", "").partition("/")[2] for each in records}
    left_open = any(each.get("asked", {}).get("precision") == "fastest" for each in records)
    named_alike = len({run.rpartition("-")[2] for run in runs}) == 1  # a name's hash holds any precision that was fixed
    return "different precisions" if len(precisions) > 1 and not (left_open or named_alike) else None


def _write(folder: Path, rows: pd.DataFrame, new_records: Mapping[str, Path]) -> None:
    """Records first, so the table never names one that is not there."""
    for experiment, runs in rows.assign(study=study_of(rows)).groupby(["study", *EXPERIMENT])["run"]:
        paths = {run: new_records.get(run, folder / "records" / f"{run}.json") for run in runs.unique()}
        if difference := _difference({run: read_record(path) for run, path in paths.items()}):
            raise InputError(
                f"{folder} holds seeds of {', '.join(map(str, experiment))} that ran with {difference}. Rerun the "
                "other seeds too, so that a mean never mixes the two."
            )
    for run, source in new_records.items():
        write_text(folder / "records" / f"{run}.json", source.read_text(encoding="utf-8"))
    rows = rows.sort_values([*EXPERIMENT, "seed"], kind="stable")
    write_text(folder / "results.csv", rows.to_csv(index=False, lineterminator="\n"))


def results_lock(folder: Path) -> FileLock:
    """Held to replace the folder of one of a profile's jobs, and to read all of them."""
    return FileLock(folder / ".results.lock")


def _current_tables(folder: Path, profile: str) -> list[Path]:
    """Of the finished jobs whose records have the profile's present settings. The newest is last."""
    loaded = cache(lambda overrides, benchmark: load_profile(profile, json.loads(overrides), benchmark))
    benchmarks, tables = sorted(load_profile(profile).benchmarks, key=len, reverse=True), dict[object, Path]()
    for mark in sorted(folder.glob(f"jobs/*/{FINISHED}"), key=lambda path: (path.stat().st_mtime_ns, path)):
        benchmark = next((name for name in benchmarks if f"-benchmark={name}-" in f"{mark.parent.name}-"), None)
        try:
            records = {table: read_record(table.with_suffix(".json")) for table in mark.parent.glob("*.csv")}
            if all(is_current(each, loaded(json.dumps(each["overrides"]), benchmark)) for each in records.values()):
                tables |= {(table.stem.rpartition("-")[0], each["identity"]): table for table, each in records.items()}
        except InputError as error:
            warn(f"{mark.parent.name} is left out. {error}")
    return sorted(tables.values(), key=lambda table: (table.parent / FINISHED).stat().st_mtime_ns)


def collect(folder: Path, profile: str) -> pd.DataFrame:
    """Gather the profile's finished jobs under ``folder``, from this call or an earlier one."""
    try:
        held = results_lock(folder).acquire()
    except OSError as error:
        raise StorageError(f"Cannot write to {folder}: {error.strerror}. Set UNCONFOUND_RUNS.") from error
    with held:
        tables = {table.stem: table for table in _current_tables(folder, profile)}
        whole = [read_results(tables[run]) for run in sorted(tables) if f"-{PART_MARK}" not in run]
        rows = pd.concat(whole) if whole else pd.DataFrame(columns=COLUMNS).astype({"seed": int, "value": float})
        for age, run in enumerate(tables):
            if f"-{PART_MARK}" in run:  # it gives way to a whole run that came after it
                part, later = read_results(tables[run]), rows[rows["run"].isin([*tables][age:])]
                rows = _updated(rows, part[~_keys(part, "method").isin(_keys(later, "method"))])
        _write(folder, rows, {run: table.with_suffix(".json") for run, table in tables.items()})
    return rows.reset_index(drop=True)


def record(source: Path, target: Path) -> pd.DataFrame:
    """Add the results in ``source`` to those in ``target``. What ran again replaces its rows."""
    new = read_results(source / "results.csv")
    if new.empty:
        raise InputError(f"No job in {source} has produced results. Run 'unconfound reproduce' first.")
    records = {run: source / "records" / f"{run}.json" for run in new["run"].unique()}
    for run, path in records.items():
        if read_record(path)["settings"]["test_rows"] != "final":
            raise InputError(f"{run} scored the development rows. Record only profiles with 'test_rows: final'.")
    rows = _updated(read_results(target / "results.csv"), new) if (target / "results.csv").exists() else new
    _write(target, rows, records)
    for path in (target / "records").glob("*.json"):
        if path.stem not in set(rows["run"]):
            path.unlink()
    return rows
