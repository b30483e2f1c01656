"""The stage cache: costly work is kept under a hash of its name, its version and everything it was made from."""

import hashlib
import json
import os
import shutil
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors.numpy import load_file, save

from unconfound.checkpoints import checkpoints
from unconfound.errors import StorageError, UnconfoundWarning
from unconfound.experiments.leases import lease
from unconfound.storage import atomic, cache_dir, write_json

Arrays = dict[str, NDArray[Any]]
_MANIFEST, _ARRAYS = "stage.json", "arrays.safetensors"


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, np.generic):
        return value.item()
    array = np.asarray(value)
    if array.dtype == object:
        return array.tolist() if array.ndim else json.JSONEncoder().default(value)
    return [str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()]


def fingerprint(value: Any) -> str:
    """A hash of settings, lists, arrays and tensors, by content."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=_plain).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Stage:
    folder: Path
    seconds: float  # that it took when it was computed

    def arrays(self) -> Arrays:
        return load_file(self.folder / _ARRAYS)


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.iterdir() if path.name != _MANIFEST}


def whole(folder: Path) -> Stage | None:
    """The finished stage in ``folder``, unless one of its files is missing or cut."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        manifest = json.loads((folder / _MANIFEST).read_text())
        if manifest["files"].items() <= _sizes(folder).items():
            return Stage(folder, manifest["seconds"])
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


def cached(name: str, version: int, inputs: Mapping[str, Any], compute: Callable[[Path], Arrays]) -> Stage:
    """The stage's result, computed at most once, whichever process asks.

    ``compute`` returns arrays, and may also write files into the folder it is given. Raise ``version`` whenever a
    change to the code changes what it returns.
    """
    stages, key = cache_dir() / "stages", f"{name}-{fingerprint([name, version, inputs])}"
    lock = FileLock(stages / "locks" / key)
    try:
        (stages / "locks").mkdir(parents=True, exist_ok=True)
        held = lock.acquire()
    except OSError as error:
        raise StorageError(f"Cannot use the cache {stages}: {error.strerror}. Set UNCONFOUND_CACHE.") from error
    with held:
        lease(stages, key)
        if stage := _open(stages / key):
            return stage
        for abandoned in stages.glob(f".partial-*-{key}"):  # left by a process that was killed
            shutil.rmtree(abandoned)
        resumable = stages / "checkpoints" / key
        with atomic(stages / key) as scratch, checkpoints(resumable) as spent:
            scratch.mkdir()
            arrays = {label: np.ascontiguousarray(array) for label, array in compute(scratch).items()}
            (scratch / _ARRAYS).write_bytes(save(arrays))
            seconds = round(spent(), 2)
            write_json(scratch / _MANIFEST, {"files": _sizes(scratch), "seconds": seconds})
        shutil.rmtree(resumable, ignore_errors=True)
        return Stage(stages / key, seconds)
