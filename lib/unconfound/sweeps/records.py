"""A run's record: its results, and what is needed to judge or repeat them."""

import os
import platform
import re
import subprocess
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from unconfound.backend.storage import checkout, write_json, write_text
from unconfound.learners.store import fingerprint
from unconfound.sweeps.results import COLUMNS, PART_MARK

if TYPE_CHECKING:
    from unconfound.backend.runtime import Runtime
    from unconfound.learners.base import Learner

FORMAT_VERSION = 1
JOB_FOLDER = "UNCONFOUND_JOB_FOLDER"  # set by the executor for the notebook it runs
Values = Mapping[tuple[str, str], Mapping[str, float]]  # {(method, selection): {metric: value}}
PART = "UNCONFOUND_JOB_PART"  # set for a job that runs only some of its methods
_LIBRARIES = ("unconfound", "torch", "transformers", "numpy", "pandas", "scikit-learn")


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


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if line.startswith("model name")] if info.exists() else []
    return names[0].partition(":")[2].strip() if names else platform.processor() or platform.machine()


def describe_machine(runtime: "Runtime") -> dict[str, Any]:
    import torch

    hardware = {"processor": _processor(), "threads": torch.get_num_threads(), "runtime": str(runtime)}
    if runtime.device.type == "cuda":
        hardware["gpu"] = torch.cuda.get_device_name(runtime.device)
    versions = {"python": platform.python_version(), **{name: metadata.version(name) for name in _LIBRARIES}}
    return {"commit": _commit(), "versions": versions, "hardware": hardware}


def save_record(name: str, record: Mapping[str, Any], rows: pd.DataFrame) -> None:
    """Write into the job's folder. A notebook that a reader steps through is no job, and writes nothing."""
    if folder := os.environ.get(JOB_FOLDER):
        write_json(Path(folder, f"{name}.json"), {"format_version": FORMAT_VERSION, **record})
        write_text(Path(folder, f"{name}.csv"), rows.round({"value": 6}).to_csv(index=False, lineterminator="\n"))


def tidy(
    study: str,
    point: tuple[str, str],
    learner: "Learner",
    seed: int,
    values: Values,
    identity: Mapping[str, Any],
    test_rows: str,
    record: Mapping[str, Any],
    any_precision: bool = False,
) -> pd.DataFrame:
    """``values`` as tidy rows, saved with their record. ``point`` is the benchmark and the setting.

    The run's name ends in a hash of what its seeds must share: ``identity``, the data and the precision, unless the
    profile leaves the precision to each machine.
    """
    precision = "any" if any_precision else str(learner.runtime.dtype)
    alike = fingerprint([{**identity, "test_rows": test_rows}, record["data_hash"], precision])[:8]
    part = [f"{PART_MARK}{methods}"] if (methods := os.environ.get(PART)) else []
    name = re.sub(r"[^\w.,=+-]", "_", "-".join([study, *point, f"seed{seed}", *part, alike]))
    lines = (
        [*point, learner.settings.model, *key, seed, metric, float(value), name]
        for key, metrics in values.items()
        for metric, value in metrics.items()
    )
    rows, seconds = pd.DataFrame(lines, columns=COLUMNS), learner.store.seconds
    details = {
        "settings": {**identity, **learner.settings.model_dump(mode="json"), "test_rows": test_rows},
        "revision": None if Path(learner.source).is_dir() else learner.source.partition("@")[2] or None,
        "seed": seed,
        "seconds": round(sum(seconds.values()), 1),
        "stage_seconds": seconds,
    }
    save_record(name, {**record, **details, **describe_machine(learner.runtime)}, rows)
    return rows
