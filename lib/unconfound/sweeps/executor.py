"""Running jobs through papermill. The executed notebook is the job's record."""

import codecs
import json
import logging
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from unconfound.backend.storage import cache_dir, write_json
from unconfound.errors import StorageError, UnconfoundWarning, first_line
from unconfound.sweeps.jobs import Job
from unconfound.sweeps.leases import STAGE_LOG
from unconfound.sweeps.records import JOB_FOLDER
from unconfound.sweeps.results import FINISHED

_START_ATTEMPTS = 3  # kernels that start together sometimes race for a port
_TICK = 0.25  # seconds between two looks at what the jobs have written
_OURS = ("InputError", "ModelError", "TrainingError", "StorageError", "CorpusAbsent")
_KILLED = "The job's process was killed, most often for lack of memory. Run fewer jobs at once, or give each more."


@dataclass(frozen=True)
class Outcome:
    job: Job
    seconds: float
    error: str | None = None
    corpus_absent: bool = False

    @property
    def notebook(self) -> Path:
        """The executed notebook, as far as it got; its source if the job was killed or never began."""
        places = [folder / self.job.notebook.name for folder in (work_folder(self.job), self.job.folder)]
        if self.error and (self.job.folder / FINISHED).exists():
            places.pop()  # that one is an earlier run's
        return next((path for path in places if path.exists()), self.job.notebook)


def work_folder(job: Job) -> Path:
    """Where a job runs. Its own folder is replaced only at the end, so a rerun that is cut short loses nothing."""
    return job.folder.parent.with_name("unfinished") / job.folder.name


def stage_log(job: Job) -> Path:
    """Names the stages that the job has used under its present settings, over all attempts."""
    return job.folder.parent.with_name("used") / f"{job.folder.name}-{job.settings_hash}.txt"


def results_lock(plan_folder: Path) -> FileLock:
    """Held to replace a job's folder, and to read all of them."""
    return FileLock(plan_folder / ".results.lock")


def _finished_under(folder: Path) -> tuple[str, str | None] | None:
    """The hashes of the job's settings and scope. A mark need not have the second."""
    try:
        mark = json.loads((folder / FINISHED).read_text())
        return str(mark["settings_hash"]), mark.get("scope_hash")
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None


def is_finished(job: Job) -> bool:
    """Whether an earlier run of the job ended well, with the same settings, methods and ablations."""
    return _finished_under(job.folder) in ((job.settings_hash, job.scope_hash), (job.settings_hash, None))


def forget_damaged(plan_folder: Path) -> None:
    """A job whose mark cannot be read counts as not finished. Call with the results' lock held."""
    for mark in plan_folder.glob(f"jobs/*/{FINISHED}"):
        if _finished_under(mark.parent) is None:
            warnings.warn(f"{mark} is damaged, so that job is left out. Run it again.", UnconfoundWarning, 2)
            mark.unlink()


def _execute(job: Job) -> None:
    import papermill

    for attempts_left in reversed(range(_START_ATTEMPTS)):
        try:
            papermill.execute_notebook(
                job.notebook,
                job.folder / job.notebook.name,
                job.parameters,
                kernel_name="python3",
                cwd=job.folder,
                progress_bar=False,
                stderr_file=sys.stderr,  # the stages' progress bars and warnings
                request_save_on_cell_execute=False,
                start_timeout=180,
                extra_arguments=["--log-level=CRITICAL"],
            )
            return
        except RuntimeError as error:
            if not attempts_left or "before replying to kernel_info" not in str(error):
                raise


def _publish(job: Job) -> None:
    old = work_folder(job).with_name(f".old-{job.folder.name}")
    shutil.rmtree(old, ignore_errors=True)
    with results_lock(job.folder.parents[1]):
        if job.folder.exists():
            job.folder.rename(old)
        work_folder(job).rename(job.folder)
    shutil.rmtree(old, ignore_errors=True)


def _describe(error: Exception, job: Job) -> str:
    from nbclient.exceptions import DeadKernelError
    from papermill import PapermillExecutionError

    if isinstance(error, PapermillExecutionError):
        return str(error.evalue) if error.ename in _OURS else f"{error.ename}: {error.evalue}"
    if isinstance(error, DeadKernelError):
        return _KILLED
    if isinstance(error, StorageError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot run in {job.folder.parents[1]}: {error.strerror}. Free some space, or set UNCONFOUND_RUNS."
    return f"{type(error).__name__}: {first_line(error)}."


def run_job(job: Job, environment: dict[str, str]) -> Outcome:
    """Run in a worker process, whose environment the notebook's kernel inherits."""
    work, started = work_folder(job), time.perf_counter()
    os.environ.update(environment | {JOB_FOLDER: str(work), STAGE_LOG: str(stage_log(job))})
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        for folder in (job.folder.parent, stage_log(job).parent):
            folder.mkdir(parents=True, exist_ok=True)
        with FileLock(job.folder.with_name(f".{job.folder.name}.lock")):
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir(parents=True, exist_ok=True)
            try:
                with ThreadPoolExecutor(1) as aside:  # off the main thread, nbclient leaves Ctrl-C alone
                    aside.submit(_execute, replace(job, folder=work)).result()
                write_json(work / FINISHED, {"settings_hash": job.settings_hash, "scope_hash": job.scope_hash})
            finally:
                # A failure never replaces a success, even one under other settings.
                if (work / FINISHED).exists() or not (job.folder / FINISHED).exists():
                    _publish(job)
    except Exception as error:  # a dead kernel or a full disk must not stop the other jobs
        absent = getattr(error, "ename", None) == "CorpusAbsent"
        return Outcome(job, time.perf_counter() - started, _describe(error, job), absent)
    return Outcome(job, time.perf_counter() - started)


def _end_with_sweep(lifeline: socket.socket) -> None:
    """Let Ctrl-C, or any end of the sweep, end a worker at once. Its kernel follows, and no write is half done.

    Until then the worker's standard error goes to the sweep, by the same line.
    """

    def watch() -> None:
        with suppress(OSError):
            lifeline.recv(1)
        os._exit(1)

    sys.stderr = lifeline.makefile("w", encoding="utf-8", errors="replace", newline="")
    sys.stderr.reconfigure(line_buffering=True)
    if os.name == "posix":  # where a socket is a file
        os.dup2(lifeline.fileno(), 2)  # for what the kernel writes as it starts, and what compiled code writes
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


class _Worker:
    """A pool of one, so that its death takes no other job with it."""

    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.pool: ProcessPoolExecutor | None = None

    def start(self, job: Job) -> Future[Outcome]:
        self.job, self.started = job, time.perf_counter()
        if self.pool:
            with suppress(BrokenProcessPool):
                return self.pool.submit(run_job, job, self.environment)
            self.stop()
        context = multiprocessing.get_context("spawn")
        self.theirs, self.lifeline = socket.socketpair()
        self.lifeline.setblocking(False)
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.pool = ProcessPoolExecutor(1, context, _end_with_sweep, (self.theirs,))
        return self.pool.submit(run_job, job, self.environment)

    def written(self) -> str:
        """What the job has written to standard error since the last call."""
        chunks = []
        with suppress(OSError):  # there is no more for now
            while chunk := self.lifeline.recv(2**16):
                chunks.append(chunk)
        return self.decoder.decode(b"".join(chunks))

    def outcome(self, future: Future[Outcome]) -> Outcome:
        try:
            return future.result()
        except BrokenProcessPool:
            return Outcome(self.job, time.perf_counter() - self.started, _KILLED)

    def stop(self) -> None:
        if self.pool:
            self.lifeline.close()
            self.pool.shutdown()
            self.theirs.close()
            self.pool = None


def job_environment() -> dict[str, str]:
    """This process's folders as absolute paths, since kernels start in their job's folder."""
    environment = {"UNCONFOUND_CACHE": str(cache_dir()), "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    for name in ("UNCONFOUND_DATA", "UNCONFOUND_RUNS"):
        if folder := os.environ.get(name):
            environment[name] = os.path.abspath(os.path.expanduser(folder))
    return environment


def visible_gpus() -> list[str]:
    """The CUDA devices that this process may use, as ``CUDA_VISIBLE_DEVICES`` names them."""
    import torch

    count, listed = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [name.strip() for name in listed.split(",")][:count] if listed else [str(index) for index in range(count)]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_environments(jobs: Sequence[Job], workers: int) -> list[dict[str, str]]:
    """An equal share of the cores each, and the GPUs in turn unless the jobs name their device."""
    environment = job_environment()
    if workers == 1:
        return [environment]
    environment["OMP_NUM_THREADS"] = environment["MKL_NUM_THREADS"] = str(max(1, _cores() // workers))
    gpus = visible_gpus() if any(job.parameters.get("device") in ("auto", "cuda") for job in jobs) else []
    return [environment | ({"CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} if gpus else {}) for i in range(workers)]


def run_jobs(
    jobs: Sequence[Job], workers: int = 1, environment: Mapping[str, str] | None = None
) -> Generator[Outcome, None, None]:
    """Each job's outcome as it ends. Closing the generator ends the jobs that are running."""
    from unconfound.sweeps.board import Board
    from unconfound.sweeps.remaining import expected_seconds

    shares = worker_environments(jobs, workers := max(1, min(workers, len(jobs))))
    gpus = len(visible_gpus()) if any(job.parameters.get("device", "cpu") != "cpu" for job in jobs) else 0
    expected = expected_seconds(jobs, _cores() / workers, gpus / workers)
    board = Board([job.folder.name for job in jobs], expected, workers)
    team = [_Worker({**share, **board.environment(), **(environment or {})}) for share in shares]
    waiting, idle = deque(enumerate(jobs)), deque(team)
    running: dict[Future[Outcome], tuple[int, _Worker]] = {}
    try:
        with board:
            while waiting or running:
                while waiting and idle:
                    (number, job), worker = waiting.popleft(), idle.popleft()
                    running[worker.start(job)] = number, worker
                    board.begin(number)
                board.show()
                ended = wait(running, _TICK, FIRST_COMPLETED).done
                for number, worker in running.values():
                    board.hear(number, worker.written())
                for future in ended:
                    number, worker = running.pop(future)
                    idle.append(worker)
                    outcome = worker.outcome(future)
                    board.end(number, None if outcome.error else outcome.seconds)
                    yield outcome
    finally:
        for worker in team:
            worker.stop()
