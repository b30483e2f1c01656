"""``unconfound reproduce``."""

import sys
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from unconfound.experiments.executor import Outcome

Profile = Annotated[
    str | None,
    typer.Option("--profile", metavar="P", help="smoke, quick, laptop, paper or a .yaml file. Default: quick."),
]


def _report_failures(outcomes: "list[Outcome]") -> None:
    """Each cause once, with the notebooks it stopped."""
    stopped = defaultdict(list)
    for outcome in outcomes:
        if outcome.error:
            stopped["skipped" if outcome.corpus_absent else "error", outcome.error].append(outcome.job)
    for (kind, message), jobs in stopped.items():
        print(
            f"{kind}: {message}", *(f"  in {job.folder / job.notebook.name}" for job in jobs), sep="\n", file=sys.stderr
        )


def command(
    profile: Profile = None,
    only: Annotated[list[str] | None, typer.Option(metavar="CHAPTER", help="Such as 06. May be repeated.")] = None,
    seed: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Instead of the profile's. May be repeated.")
    ] = None,
    benchmark: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Just this benchmark of the profile. May be repeated.")
    ] = None,
    alpha: Annotated[
        list[float] | None, typer.Option(metavar="A", help="A training α, instead of the profile's. May be repeated.")
    ] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Such as hypa.task.epochs=2. May be repeated."),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Notebooks at once, sharing the cores.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the jobs and run nothing.")] = False,
) -> None:
    """Run a profile's notebooks, then print its tables and draw its figures."""
    from unconfound.experiments.executor import run_jobs
    from unconfound.experiments.jobs import make_plan
    from unconfound.experiments.profiles import parse_overrides
    from unconfound.experiments.results import collect

    overrides = parse_overrides(assignments or [])
    plan = make_plan(profile, only or (), seed or (), device, overrides, benchmark or (), alpha or ())
    if dry_run:
        print("\n".join(job.folder.name for job in plan.jobs))
        return
    print(f"Running {len(plan.jobs)} notebooks into {plan.folder}", file=sys.stderr)
    outcomes: list[Outcome] = []
    for outcome in run_jobs(plan.jobs, jobs or plan.workers):
        outcomes.append(outcome)
        state = "skipped" if outcome.corpus_absent else "FAILED" if outcome.error else "done"
        place = f"[{len(outcomes)}/{len(plan.jobs)}]"
        print(f"{place} {outcome.job.folder.name}: {state} in {outcome.seconds:.0f} s", file=sys.stderr)
    rows = collect(plan.folder, plan.hashes)
    if len(rows):
        from unconfound.experiments.figures import write_figures
        from unconfound.experiments.tables import results_tables

        print(f"\n{results_tables(rows)}")
        print("Wrote", *write_figures(rows, plan.folder / "figures", plan.folder.name), sep="\n  ")
    _report_failures(outcomes)
    if any(outcome.error and not outcome.corpus_absent for outcome in outcomes):
        raise typer.Exit(1)
