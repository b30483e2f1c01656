"""Running jobs through papermill: a thread and a kernel for each. The executed notebook is the job's record."""

import logging
import os
import sys
import time
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import nullcontext, suppress
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any, NamedTuple

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn

from unconfound.backend.progress import RELAYED
from unconfound.backend.storage import cache_dir
from unconfound.errors import StorageError, first_line
from unconfound.sweeps.jobs import Job, for_papermill, working_on
from unconfound.sweeps.profiles import STARTED_IN
from unconfound.sweeps.results import JOB_FOLDER

_START_ATTEMPTS = 3  # kernels that start together sometimes race for a port
# A kernel that is shutting down can meet its own closed socket, and tornado would print that harmless traceback.
_QUIET = "--IPKernelApp.code_to_run=__import__('logging').getLogger('tornado').setLevel('CRITICAL')"
_OURS = ("InputError", "ModelError", "TrainingError", "StorageError", "CorpusAbsent")


class Outcome(NamedTuple):
    job: Job
    seconds: float
    error: str | None = None
    corpus_absent: bool = False

    @property
    def notebook(self) -> Path:
        """Of a job that failed: as far as it got, or else its source."""
        executed = self.job.work / self.job.notebook.name
        return executed if executed.exists() else self.job.notebook


def _execute(job: Job, environment: Mapping[str, str], stderr: object, kernels: list[Any]) -> None:
    """The kernel is this Python's, whichever ``python3`` Jupyter knows. It ends by itself if this process does."""

    class Kernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            kernels.append(self)
            await super().start_kernel(**options | {"cwd": str(job.work), "env": {**os.environ, **environment}})

    for attempts_left in reversed(range(_START_ATTEMPTS)):
        try:
            papermill.execute_notebook(
                for_papermill(job.notebook),
                for_papermill(job.work / job.notebook.name),
                job.parameters,
                kernel_name="python3",
                kernel_manager_class=Kernel,
                progress_bar=False,
                stderr_file=stderr,  # the stages' progress bars and warnings
                request_save_on_cell_execute=False,
                start_timeout=180,
                extra_arguments=["--log-level=CRITICAL", _QUIET],
            )
            return
        except RuntimeError as error:
            if not attempts_left or "before replying to kernel_info" not in str(error):
                raise


def _describe(error: Exception, job: Job) -> str:
    if isinstance(error, papermill.PapermillExecutionError):
        return str(error.evalue) if error.ename in _OURS else f"{error.ename}: {error.evalue}"
    if isinstance(error, DeadKernelError):
        return "The job's process was killed, most often for lack of memory. Run fewer jobs at once, or give each more."
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot run in {job.folder.parents[1]}: {error.strerror}. Free some space, or set UNCONFOUND_RUNS."
    return str(error) if isinstance(error, StorageError) else f"{type(error).__name__}: {first_line(error)}."


def _run(job: Job, shares: SimpleQueue[dict[str, str]], board: Progress, kernels: list[Any]) -> Outcome:
    """On a share of the machine that no other job has."""
    share, line, started = shares.get(), board.add_task(job.folder.name, step=""), time.perf_counter()

    def hear(written: str) -> None:
        """Text that ends in a carriage return is the job's progress. Any other is a message."""
        for piece in filter(str.strip, written.splitlines(keepends=True)):
            if piece.endswith("\r") and not board.disable:
                board.update(line, step=piece.strip())
            else:
                sys.stderr.write(f"{job.folder.name}  " * piece.endswith("\r") + f"{piece.rstrip()}\n")

    try:
        with working_on(job) as work:
            _execute(job, share | {JOB_FOLDER: str(work)}, SimpleNamespace(write=hear, flush=int), kernels)
    except Exception as error:  # a dead kernel or a full disk must not stop the other jobs
        absent = getattr(error, "ename", None) == "CorpusAbsent"
        return Outcome(job, time.perf_counter() - started, _describe(error, job), absent)
    finally:
        board.remove_task(line)
        shares.put(share)
    return Outcome(job, time.perf_counter() - started)


def job_environment() -> dict[str, str]:
    """This process's folders as absolute paths, since kernels start in their job's folder."""
    environment = {"UNCONFOUND_CACHE": str(cache_dir()), "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    # A part ends by sys.exit, and a job has no use for the widgets that tqdm asks for.
    environment["PYTHONWARNINGS"] = f"{os.getenv('PYTHONWARNINGS', '')},ignore:To exit,ignore:IProgress not found"
    environment[STARTED_IN] = os.getcwd()
    for name in ("UNCONFOUND_DATA", "UNCONFOUND_RUNS"):
        if folder := os.environ.get(name):
            environment[name] = os.path.abspath(os.path.expanduser(folder))
    return environment


def visible_gpus() -> list[str]:
    """The CUDA devices that this process may use, as ``CUDA_VISIBLE_DEVICES`` names them."""
    import torch

    count, listed = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [name.strip() for name in listed.split(",")][:count] if listed else [str(index) for index in range(count)]


def worker_environments(jobs: Sequence[Job], workers: int) -> list[dict[str, str]]:
    """An equal share of the cores each, and the GPUs in turn unless the jobs name their device."""
    environment = job_environment()
    if workers == 1:
        return [environment]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    environment["OMP_NUM_THREADS"] = environment["MKL_NUM_THREADS"] = str(max(1, cores // workers))
    gpus = visible_gpus() if any(job.parameters.get("device") in ("auto", "cuda") for job in jobs) else []
    return [environment | ({"CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} if gpus else {}) for i in range(workers)]


def run_jobs(
    jobs: Sequence[Job], workers: int = 1, environment: Mapping[str, str] | None = None
) -> Generator[Outcome, None, None]:
    """Each job's outcome as it ends. Closing the generator ends the jobs that are running.

    A terminal shows a line for each running job. A pipe or a file gets the jobs' progress as plain lines.
    """
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    console, mode = Console(stderr=True, force_jupyter=False, soft_wrap=True), os.getenv("UNCONFOUND_PROGRESS", "")
    drawn = console.is_interactive and mode not in ("off", "log")
    columns: Any = "{task.description}", TimeElapsedColumn(), TextColumn("{task.fields[step]}", markup=False)
    board = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not drawn)
    reporting = {RELAYED: "1", "UNCONFOUND_PROGRESS": mode or ("" if drawn else "log")}
    shares, kernels = SimpleQueue[dict[str, str]](), list[Any]()
    for share in worker_environments(jobs, workers := max(1, min(workers, len(jobs)))):
        shares.put({**share, **reporting, **(environment or {})})
    with board if drawn else nullcontext(), ThreadPoolExecutor(workers) as pool:
        console.show_cursor()  # or a sweep that is killed would leave it hidden
        futures = [pool.submit(_run, job, shares, board, kernels) for job in jobs]
        try:
            yield from (future.result() for future in as_completed(futures))
        finally:
            running = [future for future in futures if not future.cancel()]
            while wait(running, 0.1).not_done:
                for kernel in kernels:
                    with suppress(AttributeError):  # it has not started, or has ended
                        kernel.provisioner.process.kill()
