"""From a master's text to the notebook that ``otter assign`` reads."""

import ast
import re
import sys
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import yaml

from unconfound.backend.storage import PACKAGE, checkout
from unconfound.errors import InputError

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_RULES = """\
**How to work.** Replace each `...` with your code, and run the `grader.check` cell below it. It runs the public tests;
hidden tests add harder cases of the same specification. The tests call your functions on small inputs of their own, so
use a function's arguments, and keep its name. Cells outside the questions are complete: read them, and run them.

**Your own work.** Use NumPy, pandas, PyTorch and the like, unless a question says otherwise. You may explore
`unconfound` in cells of your own, but a test earns nothing if your answer runs that library's code.

**Handing in.** Restart the kernel, run all cells, save, and hand in this `.ipynb` file. Do not rename it while you
work: the checks look for it by name."""


def find_masters(folder: Path | None = None) -> dict[str, Path]:
    """Each assignment's name and master, from ``folder`` or from the five that come with the package."""
    folder = folder or (checkout() or PACKAGE) / "notebooks" / "assignments"
    masters = {path.stem: path for path in sorted(folder.glob("[!.]*.py"))}
    if not masters:
        raise InputError(f"There are no masters in {folder}. Give a folder of .py files like notebooks/assignments.")
    if odd := [name for name in masters if not re.fullmatch(r"[\w-]+", name, re.ASCII)]:
        raise InputError(f"The master {odd[0]!r} has an unusable name. Keep to letters, digits, '_' and '-'.")
    return masters


def _imports(cells: list[Any]) -> dict[str, ast.stmt]:
    """Each name that the master imports, and a statement that imports it alone."""
    found: dict[str, ast.stmt] = {}
    for cell in cells:
        for node in ast.parse(cell.source).body if cell.cell_type == "code" else []:
            if isinstance(node, ast.Import):
                found |= {alias.asname or alias.name.partition(".")[0]: ast.Import([alias]) for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found |= {alias.asname or alias.name: ast.ImportFrom(node.module, [alias], 0) for alias in node.names}
    return found


def _guarded(source: str, imports: dict[str, ast.stmt]) -> str:
    """A test cell that imports what it uses, since otter runs it apart from the master, and runs under ``own_work``."""
    tree = ast.parse(source)
    if not tree.body or not isinstance(test := tree.body[0], ast.FunctionDef):
        raise ValueError("a test cell must start with a function")
    used = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)} - {each.arg for each in test.args.args}
    guard: Any = ast.parse("from unconfound.course.checks import own_work\nwith own_work(): pass").body
    guard[-1].body = test.body
    test.body = [*(imports[name] for name in sorted(used & imports.keys() - {"own_work"})), *guard]
    markers = source.splitlines()[: test.lineno - 1]  # such as "# HIDDEN"
    return "\n".join([*markers, ast.unparse(test)])


def read_master(path: Path, requirements: list[str]) -> Any:
    """The master with the settings and rules that all assignments share, and with every test guarded."""
    cells = jupytext.read(path, fmt="py:percent").cells
    imports, testing, tests = _imports(cells), False, 0
    for cell in cells:
        if cell.cell_type == "raw":
            testing = bool(re.match(r"#\s+begin\s+tests", cell.source, re.IGNORECASE))
        elif testing and cell.cell_type == "code":
            cell.source, tests = _guarded(cell.source, imports), tests + 1
    if not tests:
        raise ValueError("it has no tests")
    settings = {
        "name": path.stem,
        "export_cell": False,  # its zip would hold otter's log, which is a pickle
        "show_question_points": True,
        "tests": {"ok_format": False},
        "requirements": requirements,
        "python_version": f"{sys.version_info.major}.{sys.version_info.minor}",
        "generate": {"plugins": ["unconfound.course.plugin.DiscardLog"], "show_hidden": True},
    }
    config = nbformat.v4.new_raw_cell(f"# ASSIGNMENT CONFIG\n{yaml.safe_dump(settings)}")
    cells = [config, cells[0], nbformat.v4.new_markdown_cell(_RULES), *cells[1:]]
    for cell in cells:
        cell.metadata.pop("lines_to_next_cell", None)
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
