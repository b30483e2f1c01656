"""Students' files, read as JSON and nothing else. No zip is unpacked to disk, so no pickle in one is ever opened."""

import json
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import IO, Any

from unconfound.errors import InputError, first_line

MAX_BYTES = 50_000_000
_SUFFIXES = (".ipynb", ".zip")


@dataclass(frozen=True)
class Submission:
    assignment: str | None  # as the notebook names it
    code: list[str]
    prose: list[str] = field(default_factory=list)  # its Markdown and raw cells


def _visible(path: PurePath) -> bool:
    """Checkpoints, and the files that macOS adds, are nobody's submission."""
    return not any(part.startswith(".") or part == "__MACOSX" for part in path.parts)


def find_submissions(folder: Path) -> list[Path]:
    """Each file in ``folder``, and each notebook or zip in its subfolders. A subfolder with none stands for itself."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if _visible(PurePath(entry.name)))
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}. Give the folder of students' notebooks.") from error
    found = []
    for entry in entries:
        inside = [path for path in entry.rglob("*") if path.suffix.lower() in _SUFFIXES] if entry.is_dir() else []
        found += sorted(path for path in inside if _visible(path.relative_to(entry))) or [entry]
    return found


def _limited(stream: IO[bytes]) -> bytes:
    if len(content := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InputError(f"The notebook is over {MAX_BYTES / 1e6:g} MB. Ask for it with its outputs cleared.")
    return content


def _content(path: Path) -> bytes:
    if path.suffix.lower() == ".ipynb":
        with path.open("rb") as file:
            return _limited(file)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith(".ipynb") and _visible(PurePath(name))]
        if len(names) != 1:
            raise InputError(f"The zip holds {len(names)} notebooks, and a submission is one. Unpack it and regrade.")
        with archive.open(names[0]) as stream:
            return _limited(stream)


def _prose(cell: dict[str, Any]) -> str:
    """A damaged cell of prose is no reason to leave the code unmarked."""
    source = cell.get("source") or ""
    return "".join(map(str, source)) if isinstance(source, list) else str(source)


def read_submission(path: Path) -> Submission:
    """The cells of a notebook, or of the one notebook in a zip. Its outputs, kernel and stored tests are dropped."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError("This is not a notebook or a zip. Ask for the .ipynb file.")
    try:
        notebook = json.loads(_content(path))
        code = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
        "".join(code).encode()  # JSON can hold half a character, which nothing can run
        prose = [_prose(cell) for cell in notebook["cells"] if cell["cell_type"] != "code"]
        name = notebook.get("metadata", {}).get("otter", {}).get("assignment_name")
    except InputError:
        raise
    except Exception as error:  # a damaged zip or notebook can raise nearly any kind
        raise InputError(f"Cannot read the notebook: {first_line(error)}. Ask for it again.") from error
    if not isinstance(name, str):  # some editors drop metadata that they do not know
        opening = re.search(r"""otter\.Notebook\(["']([\w-]+)\.ipynb""", "\n".join(code))
        name = opening[1] if opening else None
    return Submission(name, code, prose)
