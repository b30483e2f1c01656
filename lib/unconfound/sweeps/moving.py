"""Taking finished stages and checkpoints to another machine, so that a job that was begun goes on there."""

import shutil
from collections.abc import Collection
from pathlib import Path

from filelock import Timeout

from unconfound.backend.storage import atomic, cache_dir
from unconfound.errors import InputError
from unconfound.sweeps.cache import lock_stage, whole
from unconfound.sweeps.upkeep import CHECKPOINT, LEFTOVER, Entry, require_kinds, stage_entries


def _offered(stages: Path) -> list[Entry]:
    """Checkpoints and stages, the smallest first."""
    return sorted((entry for entry in stage_entries(stages) if entry.kind != LEFTOVER), key=lambda entry: entry.size)


def _damaged(entry: Entry) -> bool:
    return entry.kind != CHECKPOINT and whole(entry.path) is None


def _copy(source: Path, target: Path) -> None:
    with atomic(target) as scratch:  # a hidden file is one that a running job has half written
        shutil.copytree(source, scratch, ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copyfile)


def export_stages(
    folder: Path, kinds: Collection[str] = (), max_size: int | None = None
) -> tuple[list[Entry], list[Entry]]:
    """Copy the cache's stages into a new ``folder``. Returns what was copied, and what was left out.

    With ``max_size`` the smallest go first, since prompts and scores take the most time to compute for their size.
    """
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Name a new folder, or remove that one first.")
    stages = cache_dir() / "stages"
    if not (found := [entry for entry in _offered(stages) if not _damaged(entry)]):
        raise InputError(f"{stages} holds no stage to export. Set UNCONFOUND_CACHE to the cache that the sweep used.")
    require_kinds(kinds, {CHECKPOINT, *(entry.kind for entry in found)})
    chosen, left_out, total = list[Entry](), list[Entry](), 0
    for entry in found:
        wanted = (not kinds or entry.kind in kinds) and (max_size is None or total + entry.size <= max_size)
        (chosen if wanted else left_out).append(entry)
        total += entry.size * wanted
    if not chosen:
        raise InputError("No stage meets those conditions. Give a larger --max-size, or another --kind.")
    with atomic(folder.resolve()) as scratch:
        for entry in chosen:
            _copy(entry.path, scratch / entry.path.relative_to(stages))
    return chosen, left_out


def import_stages(folder: Path) -> tuple[list[Entry], list[Entry]]:
    """Add an exported ``folder`` to the cache. Returns what was added, and what the cache had or is computing."""
    found = _offered(folder)
    if damaged := [entry.path for entry in found if _damaged(entry)]:
        raise InputError(f"The stage {damaged[0]} lacks a file, or has a cut one. Copy it again, or remove it.")
    if not found:
        raise InputError(f"{folder} holds no stage. Name a folder that 'unconfound cache --export' wrote.")
    stages, added, had = cache_dir() / "stages", list[Entry](), list[Entry]()
    for entry in found:
        target = stages / entry.path.relative_to(folder)
        try:
            with lock_stage(stages, target.name, blocking=False):
                if lacking := not (target.exists() or (stages / target.name).exists()):
                    _copy(entry.path, target)
        except Timeout:
            lacking = False
        (added if lacking else had).append(entry)
    return added, had
