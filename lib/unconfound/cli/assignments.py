"""``unconfound assignments``."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from unconfound.cli.output import print_lines
from unconfound.errors import InputError

Masters = Annotated[
    Path | None, typer.Option("--masters", metavar="DIR", help="Your own masters. Default: the package's five.")
]


def require_otter() -> None:
    if find_spec("otter") is None:
        raise InputError("The course needs otter-grader, which is not installed. Run: pip install otter-grader")


def command(
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where to write.")] = Path("build/course"),
    masters: Masters = None,
) -> None:
    """Write each assignment's student version, solution and Gradescope bundle."""
    require_otter()
    from unconfound.course.building import build_course

    names = ", ".join(build_course(out, masters))
    print_lines([f"Built {names}.", f"Hand out {out / 'student'}. Keep 'solutions' and 'gradescope' to yourself."])
