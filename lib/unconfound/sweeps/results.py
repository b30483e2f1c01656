"""A results folder: ``results.csv``, one tidy table, and ``records/<run>.json`` for each run it names."""

import json
from collections.abc import Collection
from functools import reduce
from pathlib import Path

import pandas as pd

from unconfound.backend.storage import write_text
from unconfound.errors import InputError, first_line

COLUMNS = ["benchmark", "setting", "backbone", "method", "selection", "seed", "metric", "value", "run"]
EXPERIMENT = ["benchmark", "setting", "backbone"]
PART_MARK = "only="  # in the name of a run that holds only some of its job's methods
FINISHED = "finished.json"  # written last in a job's folder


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


def _updated(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A study's seed in ``new`` replaces that seed's rows. A part of one replaces only those of its own methods."""

    def keys(rows: pd.DataFrame, *more: str) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(rows[[*EXPERIMENT, "seed", *more]].assign(study=study_of(rows)))

    whole = new[~new["run"].astype(str).str.contains(f"-{PART_MARK}", regex=False)]
    return pd.concat([old[~keys(old).isin(keys(whole)) & ~keys(old, "method").isin(keys(new, "method"))], new])


def _require_one_revision(folder: Path, rows: pd.DataFrame, records: dict[str, Path]) -> None:
    for experiment, runs in rows.assign(study=study_of(rows)).groupby(["study", *EXPERIMENT])["run"]:
        paths = [records.get(run, folder / "records" / f"{run}.json") for run in runs.unique()]
        revisions = {json.loads(path.read_bytes()).get("revision") for path in paths if path.exists()} - {None}
        if len(revisions) > 1:
            raise InputError(
                f"{folder} holds seeds of {', '.join(map(str, experiment))} from different revisions of the model: "
                f"{', '.join(sorted(revisions))}. Pin one under 'revisions' in the profile, and rerun the others."
            )


def _write(folder: Path, rows: pd.DataFrame, records: dict[str, Path]) -> None:
    """Records first, so the table never names one that is not there."""
    for experiment, runs in rows.assign(study=study_of(rows)).groupby(["study", *EXPERIMENT])["run"]:
        if len({run.rpartition("-")[2] for run in runs}) > 1:  # a name ends in a hash of settings, data and precision
            raise InputError(
                f"{folder} holds seeds of {', '.join(map(str, experiment))} that ran with other settings, data or "
                "precision. Rerun those seeds too, so that a mean never mixes the two. If they come from two "
                "benchmarks, give each a profile of its own."
            )
    _require_one_revision(folder, rows, records)
    for run, source in records.items():
        write_text(folder / "records" / f"{run}.json", source.read_text(encoding="utf-8"))
    rows = rows.sort_values([*EXPERIMENT, "seed"], kind="stable")
    write_text(folder / "results.csv", rows.to_csv(index=False, lineterminator="\n"))


def collect(folder: Path, settings_hash: str | Collection[str]) -> pd.DataFrame:
    """Gather the finished jobs under ``folder`` that ran with any of these settings, in this call or an earlier one."""
    wanted = {settings_hash} if isinstance(settings_hash, str) else set(settings_hash)
    tables = {
        table.stem: table
        for marker in sorted(folder.glob(f"jobs/*/{FINISHED}"), key=lambda path: (path.stat().st_mtime_ns, path))
        if json.loads(marker.read_text())["settings_hash"] in wanted
        for table in marker.parent.glob("*.csv")
    }
    found = {run: read_results(table) for run, table in tables.items()}
    whole = [found[run] for run in sorted(found) if f"-{PART_MARK}" not in run]
    rows = pd.concat(whole) if whole else pd.DataFrame(columns=COLUMNS).astype({"seed": int, "value": float})
    rows = reduce(_updated, (each for run, each in found.items() if f"-{PART_MARK}" in run), rows)  # the newest last
    _write(folder, rows, {run: table.with_suffix(".json") for run, table in tables.items()})
    return rows.reset_index(drop=True)


def record(source: Path, target: Path) -> pd.DataFrame:
    """Add the results in ``source`` to those in ``target``. What ran again replaces its rows."""
    new = read_results(source / "results.csv")
    if new.empty:
        raise InputError(f"No job in {source} has produced results. Run 'unconfound reproduce' first.")
    records = {run: source / "records" / f"{run}.json" for run in new["run"].unique()}
    for run, path in records.items():
        if json.loads(path.read_text(encoding="utf-8"))["settings"]["test_rows"] != "final":
            raise InputError(f"{run} scored the development rows. Record only profiles with 'test_rows: final'.")
    rows = new
    if (target / "results.csv").exists():
        old = read_results(target / "results.csv")
        rows = _updated(old, new)
    _write(target, rows, records)
    for path in (target / "records").glob("*.json"):
        if path.stem not in set(rows["run"]):
            path.unlink()
    return rows
