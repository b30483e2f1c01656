"""The stage cache: a store on disk, which processes share."""

import json
import os
import shutil
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import AcquireReturnProxy, FileLock, Timeout
from safetensors.numpy import save

from unconfound.backend.checkpoints import checkpoints
from unconfound.backend.storage import atomic, cache_dir, write_json
from unconfound.errors import StorageError, UnconfoundWarning
from unconfound.learners.store import ARRAYS, Compute, Prepare, Stage, Store, stage_key
from unconfound.sweeps.leases import lease

_MANIFEST = "stage.json"


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.iterdir() if path.name != _MANIFEST}


def whole(folder: Path) -> Stage | None:
    """The finished stage in ``folder``, unless one of its files is missing or cut."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        manifest = json.loads((folder / _MANIFEST).read_text())
        if manifest["files"].items() <= _sizes(folder).items():
            return Stage(folder, manifest["seconds"], rests_on=dict(manifest.get("rests_on", {})))
    return None


def _open(folder: Path) -> Stage | None:
    """The finished stage in ``folder``. A damaged one is removed."""
    if not folder.exists():
        return None
    if stage := whole(folder):
        with suppress(OSError):
            os.utime(folder)  # pruning goes by the last use
        return stage
    warnings.warn(f"The cached stage {folder.name} is damaged, so it is computed again.", UnconfoundWarning, 3)
    shutil.rmtree(folder)
    return None


def lock_stage(stages: Path, key: str, blocking: bool = True) -> AcquireReturnProxy:
    """The right to write a stage, for a ``with`` block. Unless ``blocking``, raises Timeout if another has it."""
    try:
        (stages / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(stages / "locks" / key).acquire(blocking=blocking)
    except Timeout:
        raise
    except OSError as error:
        raise StorageError(f"Cannot use the cache {stages}: {error.strerror}. Set UNCONFOUND_CACHE.") from error


def cached(name: str, version: int, inputs: Mapping[str, Any], compute: Compute, prepare: Prepare = dict) -> Stage:
    """The stage's result, computed at most once, whichever process asks.

    ``compute`` returns arrays, and may also write files into the folder it is given. ``prepare`` goes before it,
    off the clock.
    """
    stages, key = cache_dir() / "stages", stage_key(name, version, inputs)
    with lock_stage(stages, key):
        lease(stages, key)
        if stage := _open(stages / key):
            return stage
        resumable, rests_on = stages / "checkpoints" / key, prepare()
        with atomic(stages / key) as scratch, checkpoints(resumable) as spent:
            scratch.mkdir()
            arrays = {label: np.ascontiguousarray(array) for label, array in compute(scratch).items()}
            (scratch / ARRAYS).write_bytes(save(arrays))
            seconds = round(spent(), 2)
            write_json(scratch / _MANIFEST, {"files": _sizes(scratch), "seconds": seconds, "rests_on": rests_on})
        shutil.rmtree(resumable, ignore_errors=True)
        return Stage(stages / key, seconds, rests_on=rests_on)


class DiskStore(Store):
    def _find(self, name: str, version: int, inputs: Mapping[str, Any], compute: Compute, prepare: Prepare) -> Stage:
        return cached(name, version, inputs, compute, prepare)
