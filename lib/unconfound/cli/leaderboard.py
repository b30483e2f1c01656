"""``unconfound leaderboard``."""

import sys
from typing import Annotated

import typer

from unconfound.cli import options
from unconfound.cli.output import print_lines
from unconfound.errors import InputError


def command(
    profile: Annotated[str, typer.Option(metavar="P", help="A built-in profile or a .yaml file.")] = "leaderboard",
    benchmark: options.Benchmarks = None,
    seed: options.Seeds = None,
    device: options.Device = "auto",
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Just this method, keeping the others' rows. May be repeated."),
    ] = None,
    learner: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Just this learner of the profile. May be repeated.")
    ] = None,
    skip_finished: Annotated[
        bool, typer.Option("--skip-finished", help="Keep the seeds that ended well with the same settings.")
    ] = False,
) -> None:
    """Run every method on the cheap learners, on each of a profile's benchmarks, and print the tables.

    With --method, they also hold the recorded methods that ran on the same rows.
    """
    from unconfound.backend.progress import progress
    from unconfound.backend.storage import runs_dir
    from unconfound.data.corpora import CorpusAbsent
    from unconfound.findings.rivals import beside_recorded
    from unconfound.findings.study_tables.leaderboard import leaderboard_tables
    from unconfound.sweeps.contest import leaderboard
    from unconfound.sweeps.profiles import load_profile
    from unconfound.sweeps.results import collect, study_of

    base = load_profile(profile)
    names: list[str | None] = [*(benchmark or base.benchmarks)] or [None]
    chosen = {name: load_profile(profile, {"seeds": seed or base.seeds}, name) for name in names}
    if not base.leaderboard:
        raise InputError(f"The {base.name} profile names no cheap learner. Add 'leaderboard: {{words: {{}}}}' to it.")
    for name, settings in chosen.items():
        try:
            steps = leaderboard(settings, name, device, learner or (), method or (), skip_finished)
            for _ in progress(steps, name or base.name, unit="seed"):
                pass
            print(f"{name or base.name}: done", file=sys.stderr)
        except CorpusAbsent as absent:
            print(f"skipped: {absent}", file=sys.stderr)
    rows = collect(folder := runs_dir() / base.name, profile)
    rows = rows[study_of(rows) == "leaderboard"]
    if method and len(rows):
        rows, note = beside_recorded(rows, folder / "records")
        print(note, file=sys.stderr)
    print_lines(f"{table.markdown()}\n" for table in leaderboard_tables(rows))
