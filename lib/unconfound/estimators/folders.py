"""Folders that we write whole: a model, an adapter, a comparison.

Each holds a manifest that lists its files. That tells a damaged folder from a sound one, and ours from the user's.
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unconfound import __version__
from unconfound.backend.storage import atomic
from unconfound.errors import InputError, ModelError, StorageError, first_line

MANIFEST = "unconfound.json"
WEIGHTS = "weights.safetensors"
FORMAT_VERSION = 2
LITTER = (".DS_Store", "Thumbs.db")  # left by file browsers


def _files(folder: Path) -> dict[str, Path]:
    found = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())
    named = {path.relative_to(folder).as_posix(): path for path in found if path.name not in LITTER}
    return {name: path for name, path in named.items() if name != MANIFEST}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged(folder: Path, cause: str) -> ModelError:
    return ModelError(f"The folder {folder} is damaged: {cause}. Restore it from a copy, or fit and save again.")


def read_manifest(folder: Path) -> dict[str, Any]:
    if not os.path.isfile(folder / MANIFEST):
        cause = f"it has no {MANIFEST}" if os.path.isdir(folder) else "there is no such folder"
        raise ModelError(f"{folder} is not a saved model: {cause}. Give the folder that fit or save wrote.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(folder, f"{MANIFEST} cannot be read ({first_line(error)})") from error
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if type(version) is not int or version < 1:
        raise damaged(folder, f"{MANIFEST} has no format_version")
    if version > FORMAT_VERSION:
        raise ModelError(
            f"{folder} has format version {version}, newer than the {FORMAT_VERSION} that unconfound {__version__} "
            "reads. Upgrade unconfound."
        )
    if not isinstance(manifest.get("files"), dict) or not isinstance(manifest.get("kind"), str):
        raise damaged(folder, f"{MANIFEST} does not say what the folder holds")
    return manifest


def verify(folder: Path, manifest: dict[str, Any]) -> None:
    present = _files(folder)
    for name, digest in manifest["files"].items():
        if name not in present:
            raise damaged(folder, f"{name!r} is missing")
        try:
            intact = _digest(present[name]) == digest
        except OSError as error:
            raise damaged(folder, f"{name!r} cannot be read ({error.strerror})") from error
        if not intact:
            raise damaged(folder, f"{name!r} has changed since it was saved")


def check_destination(path: str | Path, kind: str) -> Path:
    """Allow a new or empty folder, or one that holds an earlier ``kind`` and nothing else."""
    folder, cure = Path(os.path.realpath(os.path.expanduser(path))), "Give a new or empty folder."
    if folder == Path.cwd() or os.path.ismount(folder):
        raise InputError(f"{folder} is in use as the current folder or a mount point. Name a new folder inside it.")
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise InputError(f"{path} is a file, and is left as it is. {cure}")
    above = next(parent for parent in folder.parents if os.path.exists(parent))
    if not above.is_dir() or not os.access(above, os.W_OK | os.X_OK):
        raise StorageError(f"Cannot write {path}: {above} is not a folder that you can write to. Choose another place.")
    if not os.path.exists(folder) or all(entry.name in LITTER for entry in folder.iterdir()):
        return folder
    try:
        manifest = read_manifest(folder)
    except ModelError:
        manifest = {}
    if manifest.get("kind") != kind:
        raise InputError(f"{path} is not empty and is not a saved {kind}, so it is left as it is. {cure}")
    if added := [name for name in _files(folder) if name not in manifest["files"]]:
        raise InputError(f"{path} holds {added[0]!r}, which replacing the {kind} would delete. Move it out first.")
    return folder


@contextmanager
def writing(path: str | Path, kind: str, details: dict[str, Any]) -> Iterator[Path]:
    """Yield an empty folder to fill. It gains a manifest and becomes ``path`` only if the block succeeds.

    ``details`` go into the manifest as they are at the end of the block.
    """
    folder = check_destination(path, kind)
    earlier = folder.with_name(f"{folder.name}.replaced-{uuid.uuid4().hex[:8]}")  # in plain sight, should we be killed
    try:
        with atomic(folder) as scratch:
            scratch.mkdir()
            yield scratch
            files = {name: _digest(file) for name, file in _files(scratch).items()}
            manifest = {"format_version": FORMAT_VERSION, "kind": kind, "written_by": __version__, **details}
            text = json.dumps({**manifest, "files": files}, indent=1, allow_nan=False)
            (scratch / MANIFEST).write_text(text + "\n", encoding="utf-8", newline="\n")
            for each in [scratch, *scratch.rglob("*")] if kind != "comparison" else []:  # weights can reveal texts
                each.chmod(0o700 if each.is_dir() else 0o600)
            if check_destination(folder, kind).exists():
                folder.rename(earlier)
    except BaseException:
        if earlier.exists() and not folder.exists():
            earlier.rename(folder)
        raise
    shutil.rmtree(earlier, ignore_errors=True)


def check_not_part_of(file: Path, folder: Path) -> None:
    """Refuse to write ``file`` over one of a saved model's own."""
    folder = folder.expanduser()
    if file.expanduser().resolve() in {
        (folder / name).resolve() for name in [MANIFEST, *read_manifest(folder)["files"]]
    }:
        raise InputError(f"{file} is part of the saved model. Give another name.")
