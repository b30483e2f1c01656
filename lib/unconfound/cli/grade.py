"""``unconfound grade``."""

from pathlib import Path
from typing import Annotated

import typer

from unconfound.cli.assignments import Masters, require_otter
from unconfound.cli.output import print_lines


def command(
    submissions: Annotated[Path, typer.Argument(metavar="DIR", help="Notebooks, zips, or a folder for each student.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="Such as marks.xlsx.")] = Path("build/marks.csv"),
    masters: Masters = None,
    timeout: Annotated[float, typer.Option("--timeout", metavar="SECONDS", help="For each submission.")] = 900,
) -> None:
    """Write a marks table. This runs the students' code as you: see docs/teaching.md on isolating it."""
    require_otter()
    from unconfound.course.grading import grade_folder

    table = grade_folder(submissions, out, masters, timeout)
    left = table[table["status"] != "graded"]
    print_lines(
        [
            *(f"{row['submission']!r}: {row['status']}" for _, row in left.iterrows()),
            f"Graded {len(table) - len(left)} of {len(table)}. Marks and reasons are in {out}.",
            "The written questions are yours to mark: read written_answer, and fill in written_points.",
        ]
    )
