"""Which stages each living process has asked for. It may read them again at any time, so pruning leaves them."""

import os
import threading
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

STAGE_LOG = "UNCONFOUND_STAGE_LOG"  # set by the executor: a file that gains the name of each stage its job uses
_held: dict[tuple[Path, int], tuple[Path, BaseFileLock, set[str]]] = {}  # by cache and process
_guard = threading.Lock()


def _append(path: Path, key: str) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(f"{key}\n")


def lease(stages: Path, key: str) -> None:
    """Call with the stage's lock held. The system ends the lease with the process, however that ends."""
    with _guard, suppress(OSError):  # on a full disk, finished stages can still be read
        if (place := (stages, os.getpid())) not in _held:
            path = stages / "locks" / f"{uuid.uuid4().hex}.lease"
            lock = FileLock(path.with_suffix(".alive"), thread_local=False)
            lock.acquire()
            _held[place] = path, lock, set()
        path, _, keys = _held[place]
        if key not in keys:
            _append(path, key)
            keys.add(key)
            if log := os.environ.get(STAGE_LOG):
                _append(Path(log), key)


def leased(stages: Path) -> set[str]:
    """The stages that living processes hold. The leases of dead ones are removed."""
    keys: set[str] = set()
    for path in (stages / "locks").glob("*.lease"):
        try:
            with FileLock(path.with_suffix(".alive"), blocking=False):
                path.unlink(missing_ok=True)
            with suppress(OSError):
                path.with_suffix(".alive").unlink()
        except Timeout:
            with suppress(FileNotFoundError):
                keys.update(path.read_text(encoding="utf-8").split())
    return keys
