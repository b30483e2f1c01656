"""The README and the list of requirements that go to students with their notebooks."""

import re
from collections.abc import Iterable
from pathlib import Path

import nbformat

from unconfound.backend.storage import write_text
from unconfound.course.wheel import WHEEL_NAME

_MARK = "Written by `unconfound assignments`. Delete this line, and the next build keeps your changes."
_REQUIREMENTS = f"""\
# {_MARK}
./{WHEEL_NAME}
otter-grader>=7,<8
jupyterlab>=4.3
"""
_README = """\
# Assignments

These notebooks go with the book *unconfound*, on text classifiers that learn where a text came from instead of what it
says. Your teacher gives you the book. Each notebook starts by saying which chapters to read, how long it takes, and
whether it downloads a model.

| notebook | subject |
|---|---|
{rows}

## Install

You need Python 3.11 or later and a network connection, but no GPU. Open a terminal **in this folder**, and run:

```sh
python3 -m venv .venv
. .venv/bin/activate
python -m pip install -r requirements.txt
```

On Windows, the first two lines are `py -m venv .venv` and `.venv\\Scripts\\activate`.

This installs the `unconfound` library from the `.whl` file here, and what it needs from PyPI. One of those packages is
PyTorch, which takes several GB on Linux. To check the result, run `unconfound --help`.

## Work

In this folder, activate the environment as above, and run:

```sh
jupyter lab
```

Open a notebook and run its cells from the top. Replace each `...` with your code. The `grader.check` cell below a
question runs its public tests, and a test that fails names the likely mistake. Marking adds hidden tests. The
experiment at the end uses your functions, so it runs only once they are written.

Type a written answer in the Markdown cell that says "Type your answer here". Add more Markdown cells below it if you
need them. Text in a code cell is not passed to the marker.

## Hand in

Restart the kernel, run all cells, save, and hand in the `.ipynb` file alone.

## If something goes wrong

| you see | do this |
|---|---|
| pip cannot find the `.whl` file | Run pip in this folder, and keep the file's name. |
| pip says that `unconfound` requires a different Python | Delete `.venv`, and make it with Python 3.11 or later. |
| `No module named 'otter'` or `'unconfound'` | Close JupyterLab, activate the environment, and start it again. |
| `grader.check` cannot find the notebook or a test | Give the notebook its original name back. |

<!-- {mark} -->
"""


def _row(path: Path) -> str:
    prose = (cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "markdown")
    title = re.search(r"^# (.+)", "\n".join(prose), re.MULTILINE)
    subject = title[1].replace("|", r"\|") if title else ""
    return f"| `{path.name}` | {subject} |"


def write_handout(folder: Path, notebooks: Iterable[Path]) -> None:
    """Write ``README.md`` and ``requirements.txt``. A teacher's own file of either name is kept."""
    readme = _README.format(rows="\n".join(map(_row, notebooks)), mark=_MARK)
    for path, text in {folder / "README.md": readme, folder / "requirements.txt": _REQUIREMENTS}.items():
        if not path.is_file() or _MARK.encode() in path.read_bytes():
            write_text(path, text)
