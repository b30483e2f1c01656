"""Some of a job's methods, run without its notebook, so that a long job can be recorded in parts."""

import os
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

from unconfound.backend.storage import scratch_beside, write_json
from unconfound.data.corpora import CorpusAbsent
from unconfound.errors import InputError, UnconfoundError
from unconfound.sweeps.executor import Outcome, results_lock
from unconfound.sweeps.jobs import Job
from unconfound.sweeps.records import JOB_FOLDER, PART
from unconfound.sweeps.results import FINISHED
from unconfound.sweeps.settings import method_of

LEARNERS = {"06": "prompt", "07": "prompt", "11": "encoder", "12": "encoder"}  # chapters whose methods can run apart


def parts_of(jobs: Sequence[Job], methods: Sequence[str]) -> list[Job]:
    """Each job, cut down to ``methods``, in a folder of its own."""
    names = sorted(set(methods))
    for job in jobs:
        if job.notebook.name[:2] not in LEARNERS:
            raise InputError(f"--method cannot split {job.notebook.stem}. Give --only 06, 07, 11 or 12 with it.")
        if job.notebook.name.startswith("07") and names != ["HyPA"]:
            raise InputError(f"{job.notebook.stem} records only HyPA's analysis. Give --method HyPA alone.")
    for job, name in product(jobs, names):
        method_of(LEARNERS[job.notebook.name[:2]], name)
    folders = (job.folder.with_name(f"{job.folder.name}-methods={'+'.join(names)}") for job in jobs)
    return [replace(job, folder=folder, methods=tuple(names)) for job, folder in zip(jobs, folders, strict=True)]


def _record(job: Job) -> None:
    from unconfound.memory import keep_freed_memory
    from unconfound.sweeps.cft_run import CftRun
    from unconfound.sweeps.cft_studies import record_ablations
    from unconfound.sweeps.hypa_run import HypaRun
    from unconfound.sweeps.hypa_studies import analysis_results
    from unconfound.sweeps.hypa_tables import in_both_codings, main_results, other_coding_results

    keep_freed_memory()
    if job.notebook.name.startswith("07"):
        analysis_results(HypaRun(**job.parameters))
        return
    if LEARNERS[job.notebook.name[:2]] == "prompt":
        main_results(run := HypaRun(**job.parameters), job.methods)
        if run.settings.both_codings and (coded := [name for name in job.methods if name in in_both_codings(run)]):
            other_coding_results(run, coded)
        return
    cft = CftRun(**job.parameters)
    if job.notebook.name.startswith("12"):
        record_ablations(cft, job.methods)
        return
    cures = [name for name in job.methods if name in (cft.settings.cures or {})]
    cft.cure_results(cures)
    if rest := [name for name in job.methods if name not in cures]:
        cft.record(rest)


@contextmanager
def recording(folder: Path, mark: Mapping[str, str], part: str = "") -> Iterator[None]:
    """What the block records becomes the finished job ``folder``, if the block ends well."""
    with scratch_beside(folder.parents[1] / folder.name) as work:
        os.environ.update({JOB_FOLDER: str(work), PART: part})
        try:
            yield
        finally:
            del os.environ[JOB_FOLDER], os.environ[PART]
        write_json(work / FINISHED, mark)
        with results_lock(folder.parents[1]), scratch_beside(folder.parents[1] / "old") as old:
            folder.parent.mkdir(exist_ok=True)
            if folder.exists():
                folder.rename(old)
            work.rename(folder)


def run_parts(jobs: Sequence[Job]) -> Generator[Outcome, None, None]:
    """One after another, in this process."""
    for job in jobs:
        started, error, absent = time.perf_counter(), None, False
        mark = {"settings_hash": job.settings_hash, "scope_hash": job.scope_hash}
        try:
            with recording(job.folder, mark, "+".join(job.methods)):
                _record(job)
        except UnconfoundError as failure:
            error, absent = str(failure), isinstance(failure, CorpusAbsent)
        yield Outcome(job, time.perf_counter() - started, error, absent)
