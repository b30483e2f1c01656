"""Running jobs as one Slurm job array, through submitit. Only ``squeue`` is asked how they are doing."""

import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
import uuid
import warnings
from collections.abc import Generator, Sequence
from contextlib import closing, redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unconfound.backend.storage import write_json
from unconfound.errors import InputError, StorageError, UnconfoundWarning
from unconfound.sweeps.executor import Outcome, job_environment, run_jobs
from unconfound.sweeps.jobs import Job
from unconfound.sweeps.resources import Resources

REQUEUES = 3  # after the time limit; each goes on from the cache and its checkpoints
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0  # seconds between two questions to the controller
GRACE = 60.0  # seconds for an outcome's file to show on a network disk
_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
_CURES = {"TIMEOUT": "Raise --time", "OUT_OF_MEMORY": "Raise --memory"}


@dataclass
class _Task:
    job: Job
    environment: dict[str, str]
    report: Path

    def __call__(self) -> None:
        self.report.unlink(missing_ok=True)  # an attempt that was preempted may have left one
        with closing(run_jobs([self.job], 1, self.environment)) as outcomes:
            outcome = next(outcomes)
        write_json(self.report, [outcome.seconds, outcome.error, outcome.corpus_absent])

    def checkpoint(self) -> Any:
        """What submitit requeues when time runs out: the same task."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)

    def outcome(self) -> Outcome | None:
        with suppress(OSError, ValueError):
            os.listdir(self.report.parent)  # refreshes a network disk's view of the folder
            return Outcome(self.job, *json.loads(self.report.read_text(encoding="utf-8")))
        return None


def require_slurm() -> None:
    if absent := [tool for tool in ("sbatch", "srun", "squeue", "scancel") if not shutil.which(tool)]:
        raise InputError(f"There is no {absent[0]} here. Run this on a cluster's login node, or use --executor local.")


def _selection(name: str, clusters: str | None) -> list[str]:
    """The options by which squeue and scancel find a sweep's jobs."""
    return [f"--name={name}", *([f"--clusters={clusters}"] if clusters else [])]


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
    if lines is None:
        return None
    return {fields[0]: fields[1:] for line in lines.splitlines() if len(fields := line.strip().split("|", 2)) == 3}


def _cancel(selection: Sequence[str]) -> None:
    if _ask(*(command := ["scancel", *selection])) is None:
        warnings.warn(f"scancel failed, so the jobs may go on. Run: {shlex.join(command)}", UnconfoundWarning, 2)


def _submit(tasks: list[_Task], name: str, folder: Path, resources: Resources, at_once: int) -> list[str]:
    import submitit
    from submitit.core.utils import FailedJobError, FailedSubmissionError

    executor = submitit.SlurmExecutor(folder, max_num_timeout=REQUEUES)
    notice = min(90, resources.minutes * 15)  # seconds before the limit at which a task requeues itself
    ours = {"job_name": name, "array_parallelism": at_once, "signal_delay_s": notice, "stderr_to_stdout": True}
    executor.update_parameters(wckey=None, **ours, **resources.parameters())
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
        raise StorageError(
            f"Cannot write {folder}: {error.strerror}. Free some space, or set UNCONFOUND_RUNS."
        ) from error
    print(remarks.getvalue(), end="", file=sys.stderr)
    return numbers


def watch(
    waiting: dict[str, _Task], name: str, folder: Path, clusters: str | None = None
) -> Generator[Outcome, None, None]:
    """The outcome of each task once it has left the queue, taking it out of ``waiting``."""
    started, pause, ended, said = time.monotonic(), FIRST_PAUSE, dict[str, float](), set[str]()

    def warn_once(message: str) -> None:
        if message not in said:
            said.add(message)
            warnings.warn(message, UnconfoundWarning, 2)

    while waiting:
        time.sleep(pause)
        pause = min(LONGEST_PAUSE, pause * 1.2)
        if (queue := _queue(_selection(name, clusters))) is None:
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


def run_on_slurm(
    jobs: Sequence[Job], resources: Resources, at_once: int | None = None
) -> Generator[Outcome, None, None]:
    """Each job's outcome as it ends. Ctrl-C, or closing the generator, cancels those that have not."""
    require_slurm()
    if not jobs:
        return
    name = f"unconfound-{uuid.uuid4().hex[:8]}"
    folder = jobs[0].folder.parent.with_name("slurm") / name
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(resources.cpus))
    tasks = [_Task(job, job_environment() | threads, folder / f"{job.folder.name}.json") for job in jobs]
    try:
        numbers = _submit(tasks, name, folder, resources, at_once or len(tasks))
        yield from watch(dict(zip(numbers, tasks, strict=True)), name, folder, resources.clusters())
    except (KeyboardInterrupt, GeneratorExit, StorageError):
        _cancel(_selection(name, resources.clusters()))
        raise
