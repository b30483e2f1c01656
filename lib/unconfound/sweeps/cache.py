"""The stage cache: a store on disk, which processes share."""

import json
import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import AcquireReturnProxy, BaseFileLock, FileLock, Timeout
from safetensors.numpy import save

from unconfound.backend.checkpoints import checkpoints
from unconfound.backend.storage import atomic, cache_dir, write_json
from unconfound.errors import StorageError, warn
from unconfound.learners.store import ARRAYS, Compute, Prepare, Stage, Store, stage_key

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


@cache
def _lease(stages: Path, _process: int) -> BaseFileLock:
    """Held until the process ends, however that is. The file beside it names the stages that the process asked for."""
    lock = FileLock(stages / "locks" / f"{uuid.uuid4().hex}.alive", thread_local=False)
    lock.acquire()
    return lock


def leased(stages: Path) -> set[str]:
    """The stages that living processes may read again at any time. The leases of dead ones are removed."""
    keys: set[str] = set()
    for alive in (stages / "locks").glob("*.alive"):
        with suppress(OSError):  # another pruning has just removed it
            try:
                with FileLock(alive, blocking=False):
                    alive.with_suffix(".lease").unlink()
                alive.unlink()
            except Timeout:
                keys.update(alive.with_suffix(".lease").read_text().split())
    return keys


def lock_stage(stages: Path, key: str, blocking: bool = True) -> AcquireReturnProxy:
    """The right to write a stage, for a ``with`` block. Unless ``blocking``, raises Timeout if another has it."""
    try:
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
        with suppress(OSError):  # on a full disk, finished stages can still be read
            with open(Path(_lease(stages, os.getpid()).lock_file).with_suffix(".lease"), "a") as lease:
                print(key, file=lease)
            os.utime(stages / key)  # pruning goes by the last use
        if stage := whole(stages / key):
            return stage
        if (stages / key).exists():
            warn(f"The cached stage {key} is damaged, so it is computed again.")
            shutil.rmtree(stages / key)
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
    _find = staticmethod(cached)
