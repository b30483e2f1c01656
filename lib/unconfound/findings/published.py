"""The papers' own numbers and the recorded ones, and a rerun beside both."""

import json
from functools import cache
from pathlib import Path

import pandas as pd

from unconfound.backend.storage import PACKAGE, checkout
from unconfound.errors import InputError, first_line
from unconfound.findings.study_tables.layout import (
    F1_METRICS,
    PLUGGED,
    SHIFT_METRICS,
    Table,
    caveats_note,
    heading,
    listed_seeds,
    mean_cell,
    method_label,
    values_by,
)
from unconfound.plots.names import BODIES
from unconfound.sweeps.results import COLUMNS, EXPERIMENT, read_results, study_of

ENOUGH_EPOCHS = 7  # of a task prompt: where a longer run on Hate Speech had its best validation loss
_COLUMNS = ["paper", "table", *EXPERIMENT, "method", "selection", "against", "metric", "statistic", "value", "spread"]
_CELL = ("method", "selection", "metric")
_ABOUT = (
    "Published numbers come from the papers' full-size runs, on five seeds. A smaller run, another backbone or a "
    "`_sample` of a corpus is another experiment: compare the order of the methods, not the values."
)


def recorded_folder() -> Path:
    """The project's ``results/``: the checkout's, or the copy inside an installed package."""
    return (checkout() or PACKAGE) / "results"


def recorded_rows(profile: str, folder: Path | None = None) -> pd.DataFrame:
    """A recorded profile's tidy rows. There are none if it was not recorded."""
    path = (folder or recorded_folder()) / profile / "results.csv"
    return read_results(path) if path.is_file() else pd.DataFrame(columns=COLUMNS)


def recorded_setting(records: Path, run: str, setting: str) -> int:
    """A whole number, such as ``rows.train``, from the record of a run."""
    path = records / f"{run}.json"
    try:
        value = json.loads(path.read_bytes())["settings"]
        for name in setting.split("."):
            value = value[name]
        return int(value)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read {setting} from {path}: {first_line(error)}. Restore the record.") from error


def flagged_rows(profile: str, folder: Path) -> pd.DataFrame:
    """``recorded_rows``, with a column that says whether the run's task prompt was ``undertrained``."""
    rows, records = recorded_rows(profile, folder), folder / profile / "records"
    prompted = rows.loc[rows["method"].isin(["task-only", "HyPA"]), "run"].unique()
    short = [run for run in prompted if recorded_setting(records, run, "task.epochs") < ENOUGH_EPOCHS]
    return rows.assign(undertrained=rows["run"].isin(short))


def main_studies(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the papers' main experiments."""
    return rows[study_of(rows).isin(["hypa", "cft"])]


def read_published() -> pd.DataFrame:
    """HyPA's Tables 1-3 and CFT's Tables 1-5, one number a row. ``statistic`` says what ``value`` is:

    ``mean`` over five seeds, with the ``spread`` that the paper prints in brackets; ``p`` of ``method`` ``against``
    another; ``p_below``, where the paper gives only a bound; or a fact about a ``corpus``.
    """
    path = recorded_folder() / "published.csv"
    try:
        rows = pd.read_csv(path, usecols=_COLUMNS, dtype={"table": int, "value": float, "spread": float})
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {first_line(error)}. Restore it, or install again.") from error
    return rows.fillna({column: "" for column in _COLUMNS if column not in ("table", "value", "spread")})


def paper_benchmark(benchmark: str) -> str:
    """The corpus, or corpora, that a benchmark's ``_sample`` was drawn from; any other name as it is."""
    return "+".join(name.removesuffix("_sample") for name in benchmark.replace(BODIES, "amazon_polarity").split("+"))


@cache
def published_means() -> pd.DataFrame:
    """Each published mean once: where two tables print it, the first has more digits."""
    means = read_published().query("statistic == 'mean'")
    return means.drop_duplicates([*EXPERIMENT, "method", "selection", "metric"])


def published_for(benchmark: str, setting: str) -> pd.DataFrame:
    """The means that a paper prints for one of our cells. Its LinPA stands for both of our readings of that method."""
    means = published_means()
    means = means[(means["benchmark"] == paper_benchmark(benchmark)) & (means["setting"] == setting)]
    return pd.concat([means, means[means["method"] == "LinPA"].assign(method=PLUGGED)])


def _published_cells(published: pd.DataFrame) -> dict[tuple[str, ...], str]:
    cells = {}
    for row in published.to_dict("records"):
        digits = 2 if row["metric"].startswith("f1_") or row["table"] == 2 else 3  # as printed
        numbers = (f"{row[name]:.{digits}f}" for name in ("value", "spread") if pd.notna(row[name]))
        cells[tuple(row[name] for name in _CELL)] = " ± ".join(numbers)
    return cells


def _our_cells(rows: pd.DataFrame) -> dict[tuple[str, ...], str]:
    seeds = rows["seed"].nunique()
    return {key: mean_cell(values, key[-1], seeds) for key, values in values_by(rows, _CELL).items()}


def _beside(name: str, ours: dict[str, pd.DataFrame], published: pd.DataFrame, notes: list[str]) -> Table:
    sources = {source: _our_cells(rows) for source, rows in ours.items()} | {"published": _published_cells(published)}
    rerun = next(iter(sources.values()))
    metrics = [metric for metric in (*SHIFT_METRICS, "f1_train", *F1_METRICS) if metric in {key[-1] for key in rerun}]
    lines = [
        [method_label(method, selection), source, *shown]
        for method, selection in dict.fromkeys(key[:2] for key in rerun)
        for source, cells in sources.items()
        if any(shown := [cells.get((method, selection, metric), "") for metric in metrics])
    ]
    return Table(name, ["method", "from", *map(heading, metrics)], lines, " ".join(notes), labels=2)


def _published_note(benchmark: str, backbone: str, published: pd.DataFrame) -> str:
    if published.empty:
        return "Neither paper ran this benchmark at this setting, so there is no published number."
    paper, whole, theirs = published.iloc[0][["paper", "benchmark", "backbone"]]
    sampled, model = ", on the whole corpus, not a sample" * (whole != benchmark), f", with {theirs}"
    return f"Published: the {paper} paper's run at full size{sampled}{model * (theirs != backbone)}."


def _settings_hashes(rows: pd.DataFrame) -> set[str]:
    return {run.rpartition("-")[2] for run in rows["run"].unique()}


def comparison_tables(rows: pd.DataFrame, profile_name: str | None, label: str = "this run") -> str:
    """Markdown: the papers' main experiments in ``rows``, beside the recorded profile's numbers and the published.

    The recorded side has the same seeds where it can. With no ``profile_name`` it is left out. The result is empty
    when ``rows`` hold neither paper's main study.
    """
    recorded, tables = main_studies(recorded_rows(profile_name) if profile_name else rows[:0]), []
    for key, own in main_studies(rows).groupby(EXPERIMENT):
        benchmark, setting, backbone = map(str, key)
        ours, notes = {label: own}, [f"{label[:1].upper()}{label[1:]}: {listed_seeds(own['seed'])}."]
        if len(old := recorded[(recorded[EXPERIMENT] == [benchmark, setting, backbone]).all(axis=1)]):
            ours["recorded"] = old[old["seed"].isin(own["seed"])] if own["seed"].isin(old["seed"]).all() else old
            other = ", with other settings, data or precision" * (_settings_hashes(old) != _settings_hashes(own))
            notes.append(f"Recorded: {listed_seeds(ours['recorded']['seed'])} of the {profile_name} profile{other}.")
        elif profile_name:
            notes.append(f"The {profile_name} profile has no recorded result for it.")
        published = published_for(benchmark, setting)
        notes.append(_published_note(benchmark, backbone, published) + caveats_note(own))
        tables.append(_beside(f"{benchmark}, {setting}, {backbone}", ours, published, notes).markdown())
    return "\n\n".join([*tables, _ABOUT]) + "\n" if tables else ""
