"""Solutions run from the top, so that a marker has their tables and figures."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from unconfound.backend.storage import cache_dir
from unconfound.errors import InputError, first_line

# A failed ``grader.check`` only prints its advice. A solution holds the hidden tests as well as the public ones.
_ALL_TESTS = """\
_failed = [name for name in {questions!r} if not grader.check(name, globals()).passed_all]
assert not _failed, ", ".join(_failed)"""


def kernel_environment(**settings: str) -> dict[str, str]:
    environment = {**os.environ, "UNCONFOUND_CACHE": str(cache_dir()), "UNCONFOUND_PROGRESS": "off", **settings}
    environment.pop("MPLBACKEND", None)  # any backend but the kernel's own would leave the figures out
    return environment


def _cause(error: Exception, cells: list[Any]) -> str:
    if not isinstance(error, CellExecutionError):
        return f"stopped ({first_line(error)})"
    message = re.sub(r"\x1b\[[\d;]*m", "", error.evalue).strip().partition("\n")[0].rstrip(".")[:300]
    cell = [cell for cell in cells if cell.get("execution_count")][-1]
    if cell is cells[-1] and error.ename == "AssertionError":
        return f"fails its own tests of {message}"
    opening = cell.source.strip().partition("\n")[0][:60]
    return f"raised {error.ename} ({message}) in the cell that starts {opening!r}"


def execute_solution(solution: Path, master: Path) -> None:
    """Save the outputs in ``solution``, unless a cell raises or a test fails. The error names ``master``."""
    notebook = nbformat.read(solution, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(_ALL_TESTS.format(questions=list(notebook.metadata.otter.tests))))
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))  # this Python, and no other
    try:
        NotebookClient(notebook, kernel, record_timing=False).execute(
            cwd=str(solution.parent), env=kernel_environment(), stderr=subprocess.DEVNULL, cleanup_kc=True
        )
    except (CellExecutionError, RuntimeError) as error:  # the second is a kernel that died or never started
        raise InputError(
            f"The solution of {master} {_cause(error, notebook.cells)}. Nothing was written. Correct that, or give "
            "--no-execute to build without running the solutions."
        ) from error
    notebook.cells.pop()
    nbformat.write(notebook, solution)
