"""Where things are kept, and how they are written without ever being half there."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from unconfound.errors import StorageError, UnconfoundError

PACKAGE = Path(__file__).resolve().parents[1]
_SCRATCH = re.compile(r"(?P<prefix>\.partial-[0-9a-f]{8})(\.lock|-(?P<target>.+))")


def checkout() -> Path | None:
    """The repository this package runs from, or None when it is installed elsewhere."""
    root = PACKAGE.parents[1]
    return root if PACKAGE.parent.name == "lib" and (root / "pyproject.toml").is_file() else None


def runs_dir() -> Path:
    """Executed notebooks, results and figures: ``UNCONFOUND_RUNS``, else ``runs/``."""
    return Path(os.environ.get("UNCONFOUND_RUNS") or (checkout() or Path.cwd()) / "runs").resolve()


def cache_dir() -> Path:
    """Stages and prepared corpora: ``UNCONFOUND_CACHE``, else the checkout's ``runs/cache``, else the user's cache."""
    if chosen := os.environ.get("UNCONFOUND_CACHE"):
        return Path(chosen).resolve()
    root = checkout()
    return root / "runs" / "cache" if root else user_cache_path("unconfound")


def _remove(path: Path) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        path.unlink(missing_ok=True)


def _remove_abandoned(path: Path) -> None:
    """Remove what killed processes left beside ``path``. The system frees a writer's lock however it ends.

    A scratch without a lock file says nothing of its writer, so it goes only if it was meant to become ``path``.
    """
    found = [named for name in os.listdir(path.parent) if (named := _SCRATCH.fullmatch(name))]
    for prefix in {named["prefix"] for named in found if named["target"] in (None, path.name)}:
        lock = path.with_name(f"{prefix}.lock")
        with suppress(OSError, NotImplementedError):  # its writer is alive, or it is another user's
            with FileLock(lock, blocking=False):
                for named in found:
                    if named["prefix"] == prefix and named["target"]:
                        _remove(path.with_name(named[0]))
            lock.unlink(missing_ok=True)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Yield a free, hidden name in ``path``'s folder. What is written there goes at the end of the block.

    If the process is killed, it goes the next time that anything is written to that folder.
    """
    prefix = f".partial-{uuid.uuid4().hex[:8]}"
    scratch, lock = path.with_name(f"{prefix}-{path.name}"), path.with_name(f"{prefix}.lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.callback(_remove, lock)
        with suppress(OSError, NotImplementedError):  # a disk without locks or listings can still be written to
            stack.enter_context(FileLock(lock, thread_local=False))
            _remove_abandoned(path)
        stack.callback(_remove, scratch)
        yield scratch


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or a new folder to; it becomes ``path`` only if the block succeeds.

    The scratch name ends in the real one, so writers that go by the suffix work unchanged.
    """
    path = Path(path)
    try:
        with scratch_beside(path) as scratch:
            yield scratch
            os.replace(scratch, path)
    except UnconfoundError:
        raise
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another place."
        ) from error


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: str | Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False) + "\n")
