"""Student versions, solutions and Gradescope bundles, from the masters."""

import shutil
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import nbformat
import otter.assign

from unconfound.backend.progress import progress
from unconfound.backend.storage import atomic
from unconfound.course.execution import execute_solution
from unconfound.course.handout import write_handout
from unconfound.course.masters import find_masters, read_master
from unconfound.course.wheel import WHEEL_NAME, write_wheel
from unconfound.errors import InputError, first_line

_GRADESCOPE_SOURCE = "/autograder/source"  # where Gradescope unpacks a bundle


@dataclass(frozen=True)
class Built:
    student: Path
    solution: Path
    bundle: Path


def _assign(master: Path, scratch: Path, wheel: Path) -> Built:
    notebook = scratch / f"{master.stem}.ipynb"
    scratch.mkdir()
    try:
        nbformat.write(read_master(master, [f"{_GRADESCOPE_SOURCE}/{WHEEL_NAME}"]), notebook)
        otter.assign.main(str(notebook), str(scratch), no_pdfs=True, no_run_tests=True)
    except Exception as error:  # otter raises many kinds for a misplaced marker
        raise InputError(f"Cannot build {master}: {first_line(error)}. Correct the master.") from error
    [bundle] = scratch.glob("autograder/*.zip")
    with zipfile.ZipFile(bundle, "a") as archive:
        archive.write(wheel, wheel.name)
    return Built(scratch / "student" / notebook.name, scratch / "autograder" / notebook.name, bundle)


def copy_whole(file: Path, target: Path) -> Path:
    with atomic(target) as scratch:
        shutil.copyfile(file, scratch)
    return target


def keep_earlier(path: Path, folder: Path) -> None:
    """Copy a file into ``folder`` before it is replaced."""
    if path.is_file():
        names = (folder / f"{path.name}.earlier-{number}" for number in count(1))
        copy_whole(path, next(name for name in names if not name.exists()))


def _cells(notebook: Path) -> list[str] | None:
    with suppress(OSError, ValueError, AttributeError):
        return [cell.source for cell in nbformat.read(notebook, as_version=4).cells]
    return None


def build_course(out: Path, masters: Path | None = None, *, execute: bool = False) -> dict[str, Built]:
    """Write ``student``, ``solutions`` and ``gradescope`` under ``out``, once every master is known to build.

    With ``execute``, every solution must also run and pass its tests, and keeps its outputs.
    """
    found = find_masters(masters)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        wheel = write_wheel(scratch)
        made = {name: _assign(master, scratch / name, wheel) for name, master in found.items()}
        if execute:
            for name in progress(found, "running solutions", unit="solution"):
                execute_solution(made[name].solution, found[name])
        for name, files in made.items():  # a reader may have worked in the earlier notebook
            if _cells(earlier := out / "student" / f"{name}.ipynb") != _cells(files.student):
                keep_earlier(earlier, out / "solutions")  # since ``student`` is handed out
        copy_whole(wheel, out / "student" / wheel.name)
        write_handout(out / "student", [files.student for files in made.values()])
        return {
            name: Built(
                copy_whole(files.student, out / "student" / f"{name}.ipynb"),
                copy_whole(files.solution, out / "solutions" / f"{name}.ipynb"),
                copy_whole(files.bundle, out / "gradescope" / f"{name}.zip"),
            )
            for name, files in made.items()
        }
