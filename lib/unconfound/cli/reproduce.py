"""``unconfound reproduce``."""

import sys
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unconfound.cli import options
from unconfound.cli.output import print_lines
from unconfound.errors import InputError, unknown

if TYPE_CHECKING:
    from unconfound.sweeps.executor import Outcome
    from unconfound.sweeps.jobs import Plan
    from unconfound.sweeps.slurm import Resources

Profile = Annotated[
    str | None,
    typer.Option(
        "--profile", metavar="P", help="smoke, quick, laptop, workstation, gpu, paper or a .yaml file. Default: quick."
    ),
]
_INTERRUPTED = 130
_NEXT = """Where to look next:
  every table and figure of this run   {}
  each method, built step by step      make lab
  larger runs, and which cure to use   docs/results.md"""


def _report_failures(outcomes: "list[Outcome]") -> None:
    """Each cause once, with the notebooks it stopped."""
    stopped = defaultdict(list)
    for outcome in outcomes:
        if outcome.error:
            stopped["skipped" if outcome.corpus_absent else "error", outcome.error].append(outcome)
    for (kind, message), group in stopped.items():
        print(f"{kind}: {message}", file=sys.stderr)
        for each in group:
            unsaved = f", run as {each.job.folder.name}" if each.notebook == each.job.notebook else ""
            print(f"  in {each.notebook}{unsaved}", file=sys.stderr)


def _resources(executor: str, device: str, sbatch: list[str], **asked: Any) -> "Resources | None":
    """What each Slurm job asks for; None for this machine."""
    given = {name: value for name, value in asked.items() if value is not None}
    if executor not in ("local", "slurm"):
        raise unknown("executor", executor, ["local", "slurm"])
    if executor == "local":
        if given or sbatch:
            raise InputError(
                "--partition, --time, --gpus, --cpus, --memory and --sbatch need --executor slurm. Add it."
            )
        return None
    from unconfound.sweeps.slurm import Resources

    passed: dict[str, str | bool] = {}
    for name, equals, value in (each.removeprefix("--").partition("=") for each in sbatch):
        passed[name] = value if equals else True
    no_gpu = device == "cpu" or any(name.startswith(("gres", "gpus")) for name in passed)
    return Resources(**{"gpus": int(not no_gpu), **given, "sbatch": passed})


def _follow(running: "Generator[Outcome, None, None]", count: int) -> "list[Outcome]":
    outcomes: list[Outcome] = []
    try:
        with closing(running):
            for outcome in running:
                outcomes.append(outcome)
                state = "skipped" if outcome.corpus_absent else "FAILED" if outcome.error else "done"
                place = f"[{len(outcomes)}/{count}]"
                print(f"{place} {outcome.job.folder.name}: {state} in {outcome.seconds:.0f} s", file=sys.stderr)
    except KeyboardInterrupt:
        _report_failures(outcomes)
        print("Interrupted. Finished stages and checkpoints are kept: run the same command to go on.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    return outcomes


def _present(plan: "Plan", first_run: bool) -> None:
    """The tables and figures of every finished job of the profile, from this call or another."""
    from unconfound.sweeps.results import collect

    rows = collect(plan.folder, plan.source)
    if len(rows):
        from unconfound.findings.figures import write_figures
        from unconfound.findings.published import comparison_tables, recorded_rows
        from unconfound.findings.summary import summary
        from unconfound.findings.tables import results_tables

        write_figures(rows, figures := plan.folder / "figures", plan.folder.name)
        if first_run:
            print_lines(["", *summary(rows, recorded_rows(plan.profile)), _NEXT.format(figures)])
        else:
            print_lines(["", results_tables(rows), comparison_tables(rows, plan.profile), _NEXT.format(figures)])


def command(
    profile: Profile = None,
    only: Annotated[list[str] | None, typer.Option(metavar="CHAPTER", help="Such as 06. May be repeated.")] = None,
    seed: options.Seeds = None,
    device: options.Device = "auto",
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Such as hypa.task.epochs=2. May be repeated."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Notebooks at once, sharing the cores, with a GPU each.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the jobs, missing data and the recorded times. Run nothing.")
    ] = False,
    benchmark: options.Benchmarks = None,
    alpha: Annotated[
        list[float] | None, typer.Option(metavar="A", help="A training α, instead of the profile's. May be repeated.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Record just this method of chapter 06, 07, 11 or 12. May be repeated."),
    ] = None,
    skip_finished: Annotated[
        bool, typer.Option("--skip-finished", help="Leave out jobs that have finished with the same settings.")
    ] = False,
    executor: Annotated[str, typer.Option(metavar="NAME", help="local, or slurm for a job array.")] = "local",
    partition: Annotated[str | None, typer.Option(metavar="NAME", help="Slurm: the partition.")] = None,
    minutes: Annotated[
        int | None, typer.Option("--time", min=1, metavar="MINUTES", help="Slurm: a job's limit. Default: 720.")
    ] = None,
    gpus: Annotated[
        int | None, typer.Option(min=0, max=1, metavar="N", help="Slurm: GPUs a job. Default: 1, unless --device cpu.")
    ] = None,
    cpus: Annotated[int | None, typer.Option(min=1, metavar="N", help="Slurm: cores a job. Default: 4.")] = None,
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help="Slurm: memory a job, such as 32G.")] = None,
    sbatch: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Slurm: another option of sbatch. May be repeated.")
    ] = None,
) -> None:
    """Run a profile's notebooks, then print its tables and draw its figures."""
    from unconfound.sweeps.executor import run_jobs
    from unconfound.sweeps.jobs import describe, is_finished, make_plan
    from unconfound.sweeps.profiles import parse_overrides

    asked = {"partition": partition, "minutes": minutes, "gpus": gpus, "cpus": cpus, "memory": memory}
    resources, overrides = _resources(executor, device, sbatch or [], **asked), parse_overrides(assignments or [])
    plan = make_plan(profile, only or (), seed or (), device, overrides, benchmark or (), alpha or (), method or ())
    chosen = [job for job in plan.jobs if not (skip_finished and is_finished(job))]
    if dry_run:
        from unconfound.findings.published import recorded_folder

        with redirect_stdout(sys.stdout if (watched := sys.stdout.isatty()) else sys.stderr):
            print_lines(describe(chosen, recorded_folder() / plan.profile / "records"))
        print("" if watched else "".join(f"{job.folder.name}\n" for job in chosen), end="")  # for scripts
        return
    if first_run := plan.profile == "quick" and not (only or benchmark or overrides or resources):
        from unconfound.findings.first_look import first_look

        print_lines(first_look())
        sys.stdout.flush()  # or a pipe would hold it back until the notebooks have run
    if resources:
        from unconfound.sweeps.slurm import require_slurm, run_on_slurm

        require_slurm()
        running = run_on_slurm(chosen, resources, jobs)
    else:
        running = run_jobs(chosen, jobs or plan.workers)
    print(f"Running {len(chosen)} {'parts' if method else 'notebooks'} into {plan.folder}", file=sys.stderr)
    outcomes = _follow(running, len(chosen))
    try:
        _present(plan, first_run)
    finally:
        _report_failures(outcomes)
    if any(outcome.error and not outcome.corpus_absent for outcome in outcomes):
        raise typer.Exit(1)
