"""What the cache holds, and removing some of it while other processes use the rest."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from unconfound.backend.storage import cache_dir
from unconfound.errors import InputError, StorageError, unknown
from unconfound.sweeps.leases import leased

LEFTOVER, CHECKPOINT, CORPUS, DOWNLOAD = "leftover", "checkpoint", "corpus", "download"
_ONLY_BY_NAME = (CORPUS, DOWNLOAD)  # these may be impossible to fetch again
_SCRATCH = r"(?P<partial>\.partial-[0-9a-f]{8}-)?"
_STAGE = re.compile(_SCRATCH + r"(?P<key>(?P<kind>\w[\w.-]*)-[0-9a-f]{16})")
_TABLE = re.compile(_SCRATCH + r"(?P<name>[\w-]+?)(_sample)?\.parquet")
DAY = 86_400


@dataclass(frozen=True)
class Entry:
    path: Path
    kind: str  # a stage's name, or one of the four above
    size: int  # bytes
    used: float  # when it was last written or asked for
    lock: Path  # held by whoever is writing it


def _entry(path: Path, kind: str, lock: Path) -> Iterator[Entry]:
    with suppress(FileNotFoundError):  # a running job may have moved it since it was listed
        inside = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
        size = sum(file.lstat().st_size for file in (inside if path.is_dir() else [path]))
        yield Entry(path, kind, size, path.stat().st_mtime, lock)


def _children(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*")) if not path.is_symlink()]


def stage_entries(stages: Path) -> list[Entry]:
    """The stages, checkpoints and leftovers in a folder of stages."""
    found = list[Entry]()
    for path in _children(stages):
        if named := _STAGE.fullmatch(path.name):
            found += _entry(path, LEFTOVER if named["partial"] else named["kind"], stages / "locks" / named["key"])
    for path in _children(stages / "checkpoints"):
        if _STAGE.fullmatch(path.name):
            found += _entry(
                path, LEFTOVER if (stages / path.name).exists() else CHECKPOINT, stages / "locks" / path.name
            )
    return found


def entries() -> list[Entry]:
    """All that this package put in the cache, least recently used first. Other files are not its to list or remove."""
    corpora, found = cache_dir() / "corpora", stage_entries(cache_dir() / "stages")
    for path in _children(corpora):
        if named := _TABLE.fullmatch(path.name):
            found += _entry(path, LEFTOVER if named["partial"] else CORPUS, corpora / f"{named['name']}.lock")
    for path in _children(cache_dir() / "downloads"):
        if path.is_dir() and (corpora / f"{path.name}.lock").exists():
            found += _entry(path, DOWNLOAD, corpora / f"{path.name}.lock")
    return sorted(found, key=lambda entry: entry.used)


def require_kinds(kinds: Collection[str], known: Collection[str]) -> None:
    for kind in sorted(set(kinds) - set(known)):
        raise unknown("kind", kind, sorted(known))


def parse_size(text: str) -> int:
    """``20GB`` or ``500 MB`` in bytes."""
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) *([KMGT]?)B", text.strip().upper())):
        raise InputError(f"{text!r} is not a size. Give a number and a unit, such as 20GB or 500MB.")
    return round(float(found[1]) * 1000 ** " KMGT".index(found[2] or " "))


def format_size(size: float) -> str:
    power = min(4, (len(str(int(size))) - 1) // 3)
    return f"{size / 1000**power:.{1 if power else 0}f} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


@contextmanager
def _if_idle(entry: Entry) -> Iterator[bool]:
    """Whether no process is writing the entry or has a lease on it. If so, none can begin inside the block."""
    lock = FileLock(entry.lock, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        yield False
        return
    try:
        yield entry.kind == LEFTOVER or entry.path.name not in leased(cache_dir() / "stages")
    finally:
        lock.release()


def _remove(entry: Entry) -> None:
    path = entry.path
    with suppress(FileNotFoundError):
        if entry.kind not in (LEFTOVER, CHECKPOINT, *_ONLY_BY_NAME):  # so that no stage is ever half there
            path = path.rename(path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}"))
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def prune(
    kinds: Collection[str] = (), older_than: float | None = None, max_size: int | None = None, dry_run: bool = False
) -> tuple[list[Entry], list[Entry]]:
    """Remove leftovers, and what meets every condition given. Returns what went, and what stayed for being in use.

    ``older_than`` counts days since the last use. With ``max_size``, the least recently used go first, and only until
    the stages are that small. Corpora and downloads go only if ``kinds`` names them, since their use is not tracked.
    """
    found = entries()
    require_kinds(kinds, {LEFTOVER, CHECKPOINT, *_ONLY_BY_NAME, *(entry.kind for entry in found)})
    if older_than is not None and not older_than >= 0:
        raise InputError(f"An age of {older_than} days is impossible. Give 0 or more.")
    by_use = older_than is not None or max_size is not None
    if by_use and (untracked := set(kinds) & set(_ONLY_BY_NAME)):
        raise InputError(f"The use of a {min(untracked)} is not tracked. Prune that kind with no age or size.")
    asked, total = bool(kinds) or by_use, sum(entry.size for entry in found if entry.kind not in _ONLY_BY_NAME)
    removed, in_use = list[Entry](), list[Entry]()
    for entry in sorted(found, key=lambda entry: entry.kind != LEFTOVER):
        chosen = entry.kind in kinds if kinds else entry.kind not in _ONLY_BY_NAME
        old = older_than is None or time.time() - entry.used >= older_than * DAY
        if entry.kind != LEFTOVER and not (asked and chosen and old and (max_size is None or total > max_size)):
            continue
        try:
            with _if_idle(entry) as idle:
                if idle and not dry_run:
                    _remove(entry)
        except OSError as error:
            raise StorageError(f"Cannot remove {entry.path}: {error.strerror}. Check its permissions.") from error
        (removed if idle else in_use).append(entry)
        total -= entry.size * idle
    return removed, in_use
