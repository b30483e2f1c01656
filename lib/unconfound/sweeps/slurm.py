"""Running jobs as one Slurm job array, through submitit. Only ``squeue`` is asked how they are doing."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing, redirect_stderr, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from unconfound.backend.storage import write_json
from unconfound.errors import InputError, StorageError, warn
from unconfound.sweeps.executor import Outcome, job_environment, run_jobs
from unconfound.sweeps.jobs import Job

REQUEUES = 3  # after the time limit; each goes on from the cache and its checkpoints
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0  # seconds between two questions to the controller
GRACE = 60.0  # seconds for an outcome's file to show on a network disk
_CURES = {"TIMEOUT": "Raise --time", "OUT_OF_MEMORY": "Raise --memory"}
_ENDED = {*_CURES, "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "PREEMPTED"}
_SET_HERE = ("array", "job-name", "output", "error", "signal", "time")
_NO_NUMBER = ("parsable", "quiet", "test-only")  # with these, sbatch does not answer in the words that submitit reads
_VARIABLES = {"array": "SBATCH_ARRAY_INX", "time": "SBATCH_TIMELIMIT", "mem": "SBATCH_MEM_PER_NODE"}  # the irregular
_CLUSTER_OPTIONS = ("clusters", "cluster")
_CLUSTER_VARIABLES = ("SLURM_CLUSTERS", "SBATCH_CLUSTERS")  # sbatch prefers the first; squeue reads only that one


@dataclass(frozen=True)
class Resources:
    """What each job asks for. None leaves the choice to the cluster."""

    minutes: int = 720
    gpus: int = 1
    cpus: int = 4
    memory: str | None = None
    partition: str | None = None
    sbatch: Mapping[str, str | bool] = field(default_factory=dict)  # any other option; True for one with no value

    def __post_init__(self) -> None:
        if self.memory is not None and not re.fullmatch(r"\d+[KMGT]B?", self.memory, re.IGNORECASE):
            raise InputError(f"{self.memory!r} is not an amount of memory. Give a whole number and a unit, as in 32G.")
        for name, value in [("partition", self.partition or ""), *self.sbatch.items()]:
            if not re.fullmatch(r"[a-z][a-z-]*", name) or not str(value).isprintable():
                raise InputError(f"{name!r} = {value!r} is no option of sbatch. Write NAME=VALUE, as in account=lab.")
            if name in _SET_HERE:
                raise InputError(f"sbatch's --{name} is set for you. Leave it out; --time and --jobs set the limits.")
            if name in _NO_NUMBER:
                raise InputError(f"With sbatch's --{name} the jobs could not be followed. Leave it out.")
            if name in _CLUSTER_OPTIONS and (value is True or not value):
                raise InputError(f"sbatch's --{name} needs a cluster's name. Write {name}=NAME.")

    def clusters(self) -> str | None:
        """Where the jobs go: the option, else sbatch's variables, else None for the login node's own cluster."""
        named = [*map(self.sbatch.get, _CLUSTER_OPTIONS), *map(os.environ.get, _CLUSTER_VARIABLES)]
        return next((str(each) for each in named if each), None)

    def site_variables(self) -> dict[str, str]:
        """The user's defaults for sbatch. A variable would overrule the script, so those of chosen options stay out."""
        chosen = {"time": self.minutes != Resources.minutes, "mem": self.memory, "partition": self.partition}
        options = [name for name in (*_SET_HERE, *chosen) if chosen.get(name, True)] + list(self.sbatch)
        taken = {_VARIABLES.get(name, f"SBATCH_{name.upper().replace('-', '_')}") for name in options}
        return {
            key: value
            for key, value in os.environ.items()
            if key.startswith(("SLURM_CONF", "SBATCH_")) and key not in (*taken, *_CLUSTER_VARIABLES)
        }


@dataclass
class _Task(submitit.helpers.Checkpointable):  # so that submitit requeues it when time runs out
    job: Job
    environment: dict[str, str]
    report: Path

    def __call__(self) -> None:
        self.report.unlink(missing_ok=True)  # an attempt that was preempted may have left one
        with closing(run_jobs([self.job], 1, self.environment)) as outcomes:
            outcome = next(outcomes)
        write_json(self.report, [outcome.seconds, outcome.error, outcome.corpus_absent])

    def outcome(self) -> Outcome | None:
        with suppress(OSError, ValueError):
            os.listdir(self.report.parent)  # refreshes a network disk's view of the folder
            return Outcome(self.job, *json.loads(self.report.read_text(encoding="utf-8")))
        return None


def require_slurm() -> None:
    if absent := [tool for tool in ("sbatch", "srun", "squeue", "scancel") if not shutil.which(tool)]:
        raise InputError(f"There is no {absent[0]} here. Run this on a cluster's login node, or use --executor local.")


def _ask(*command: str) -> str | None:
    """What squeue or scancel prints; None if it fails. Their variables would hide some of the jobs from them."""
    plain = {key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120, env=plain).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def _queue(selection: Sequence[str]) -> dict[str, list[str]] | None:
    """``[state, reason]`` of each task that the controller still remembers; None if it does not answer."""
    lines = _ask("squeue", "--noheader", "--all", "--array", "--states=all", *selection, "--format=%i|%T|%r")
    rows = (line.strip().split("|", 2) for line in (lines or "").splitlines())
    return None if lines is None else {fields[0]: fields[1:] for fields in rows if len(fields) == 3}


def _submit(tasks: list[_Task], name: str, folder: Path, resources: Resources, at_once: int) -> list[str]:
    executor = submitit.SlurmExecutor(folder, max_num_timeout=REQUEUES)
    others = {key.replace("-", "_"): value for key, value in resources.sbatch.items() if key not in _CLUSTER_OPTIONS}
    executor.update_parameters(
        job_name=name,
        array_parallelism=at_once,
        signal_delay_s=min(90, resources.minutes * 15),  # before the limit, at which a task requeues itself
        stderr_to_stdout=True,
        wckey=None,
        time=resources.minutes,
        gpus_per_node=resources.gpus or None,
        cpus_per_task=resources.cpus,
        srun_args=[f"--cpus-per-task={resources.cpus}"],  # since Slurm 22.05, srun does not inherit it
        mem=resources.memory,
        partition=resources.partition,
        additional_parameters=others | ({"clusters": resources.clusters()} if resources.clusters() else {}),
    )
    sites = resources.site_variables()
    try:
        # Without clean_env, a sweep started inside an allocation would inherit its shape.
        with submitit.helpers.clean_env(), redirect_stderr(io.StringIO()) as remarks:
            os.environ.update(sites)
            numbers = [job.job_id for job in executor.submit_array(tasks)]
    except (FailedJobError, FailedSubmissionError) as error:
        said = " ".join(str(error).replace("sbatch: error:", "").split()).rstrip(".")
        cure = "Check --partition, --gpus, --cpus, --memory and --sbatch"
        raise InputError(f"Slurm refused the jobs: {said}. {cure}.") from error
    except OSError as error:
        raise StorageError(f"Cannot write {folder}: {error.strerror}. Free space, or set UNCONFOUND_RUNS.") from error
    print(remarks.getvalue(), end="", file=sys.stderr)
    return numbers


def watch(waiting: dict[str, _Task], selection: Sequence[str], folder: Path) -> Generator[Outcome, None, None]:
    """The outcome of each task once it has left the queue, taking it out of ``waiting``."""
    started, pause, ended, warn_once = time.monotonic(), FIRST_PAUSE, dict[str, float](), cache(warn)
    while waiting:
        time.sleep(pause)
        pause = min(LONGEST_PAUSE, pause * 1.2)
        if (queue := _queue(selection)) is None:
            warn_once("squeue does not answer. The jobs go on, and it will be asked again.")
            continue
        for number, task in list(waiting.items()):
            state, reason = queue.get(number, ["unknown", ""])
            if number in queue and state not in _ENDED:
                ended.pop(number, None)
                if state == "PENDING" and reason.startswith("Partition"):
                    warn_once(f"Slurm is holding jobs back ({reason}), perhaps for ever. Check --partition and --time.")
                continue
            outcome, waited = task.outcome(), time.monotonic() - ended.setdefault(number, time.monotonic())
            if outcome is None and state in ("COMPLETED", "unknown") and waited < GRACE:
                continue
            if outcome is None or (outcome.error and state not in ("COMPLETED", "unknown")):
                cure = _CURES.get(state, f"See its log in {folder}")
                error = f"Slurm ended the job before it finished (state {state}). {cure}, and run again to resume."
                outcome = Outcome(task.job, outcome.seconds if outcome else time.monotonic() - started, error)
            del waiting[number]
            yield outcome


def run_on_slurm(jobs: Sequence[Job], resources: Resources, at_once: int | None) -> Generator[Outcome, None, None]:
    """Each job's outcome as it ends. Ctrl-C, or closing the generator, cancels those that have not."""
    if not jobs:
        return
    name = f"unconfound-{uuid.uuid4().hex[:8]}"
    folder = jobs[0].folder.parent.with_name("slurm") / name
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(resources.cpus))
    tasks = [_Task(job, job_environment() | threads, folder / f"{job.folder.name}.json") for job in jobs]
    selection = [f"--name={name}", *([f"--clusters={resources.clusters()}"] if resources.clusters() else [])]
    try:
        numbers = _submit(tasks, name, folder, resources, at_once or len(tasks))
        yield from watch(dict(zip(numbers, tasks, strict=True)), selection, folder)
    except (KeyboardInterrupt, GeneratorExit, StorageError):
        if _ask(*(command := ["scancel", *selection])) is None:
            warn(f"scancel failed, so the jobs may go on. Run: {shlex.join(command)}")
        raise
