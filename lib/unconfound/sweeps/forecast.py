"""What ``--dry-run`` says: each job's state, the data that is missing, and how long the rest should take."""

import math
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unconfound.backend.storage import cache_dir
from unconfound.data.corpora.loading import corpus_present, how_to_get
from unconfound.errors import InputError
from unconfound.sweeps.cache import whole
from unconfound.sweeps.executor import is_finished, stage_log
from unconfound.sweeps.jobs import Job
from unconfound.sweeps.sizes import TOKENS_PER_WORD
from unconfound.sweeps.workload import job_corpora, job_work

CORE_RATE = 55e9  # operations a second, fitted to the records of the quick profile
GPU_RATE = 50e12  # assumed
OVERHEAD = 30.0  # seconds a notebook spends on imports, data and figures

_BASIS = (
    f"Basis: rows × tokens × passes × 2 × the weights in a model's blocks, plus {OVERHEAD:.0f} s a notebook. A word "
    f"counts {TOKENS_PER_WORD} tokens, and a text of an absent corpus max_length. A range runs from the earliest stop "
    f"that patience allows to the last epoch. A core does {CORE_RATE / 1e9:.0f} GFLOP/s, as in the recorded quick runs "
    f"on a 2.0 GHz Xeon. The GPU's {GPU_RATE / 1e12:.0f} TFLOP/s is a guess: an H100 is faster on BERT, and slower "
    "on small batches. Work that jobs share counts once. Cached stages count too, unless a finished job accounts "
    "for them."
)


@dataclass(frozen=True)
class Forecast:
    job: Job
    finished: bool
    stages: int  # that earlier attempts at the job used, and that the cache still holds
    missing: dict[str, str]  # corpora, and how to get each
    operations: NDArray[np.float64]  # fewest and most, beyond those of the jobs before it; NaN if unknown

    def seconds(self, rate: float) -> NDArray[np.float64]:
        return self.operations / rate + OVERHEAD


def _stages(job: Job) -> tuple[int, int]:
    """How many of the stages that the job has used are in the cache, and how many are not."""
    keys: set[str] = set()
    with suppress(OSError, ValueError):
        keys = set(stage_log(job).read_text(encoding="utf-8").split())
    kept = sum(whole(cache_dir() / "stages" / key) is not None for key in keys)
    return kept, len(keys) - kept


def _missing(job: Job) -> dict[str, str]:
    missing = {}
    for name in job_corpora(job):
        try:
            if not corpus_present(name):
                missing[name] = how_to_get(name)
        except InputError as unknown_name:
            missing[name] = str(unknown_name)
    return missing


def forecast(jobs: Sequence[Job]) -> list[Forecast]:
    """A finished job costs nothing more, unless its stages have left the cache."""
    states = [(job, is_finished(job), *_stages(job), job_work(job)) for job in jobs]
    has_cache = (cache_dir() / "stages").is_dir()
    counted = {name for _, finished, _, lost, work in states if finished and has_cache and not lost for name in work}
    found = []
    for job, finished, kept, _, work in states:
        operations = sum((np.array(work[name]) for name in work.keys() - counted), np.zeros(2))
        counted.update(work)
        found.append(Forecast(job, finished, kept, _missing(job), operations))
    return found


def duration(seconds: NDArray[np.float64]) -> str:
    """A range to two figures, in the unit that suits its upper end."""
    if math.isnan(seconds[1]):
        return "unknown"
    units = (("days", 86_400, 3), ("h", 3600, 2), ("min", 60, 1.5), ("s", 1, 0))
    unit, size = next((unit, size) for unit, size, least in units if seconds[1] >= least * size)
    return " to ".join(dict.fromkeys(f"{float(f'{each / size:.2g}'):,g}" for each in seconds)) + f" {unit}"


def describe(jobs: Sequence[Job]) -> list[str]:
    found, width = forecast(jobs), max((len(job.folder.name) for job in jobs), default=0)
    lines = [f"{'job':{width}}  {'state':8}  cached stages  on one core"]
    for each in found:
        state = "finished" if each.finished else "no data" if each.missing else "begun" if each.stages else "to run"
        time = duration(each.seconds(CORE_RATE))
        lines.append(f"{each.job.folder.name:{width}}  {state:8}  {each.stages or '-':>13}  {time}")
    lines += ["", f"{len(found)} jobs, {sum(each.finished for each in found)} finished."]
    for name, cure in {name: cure for each in found for name, cure in each.missing.items()}.items():
        lines.append(f"Missing data: {name}, for {sum(name in each.missing for each in found)} jobs. {cure}")
    sized = [each for each in found if not math.isnan(each.operations[1])]
    core, gpu = (duration(sum((each.seconds(rate) for each in sized), np.zeros(2))) for rate in (CORE_RATE, GPU_RATE))
    lines.append(f"Estimated time: {core} on one core; {gpu} on one GPU (a guess). Divide by the number you use.")
    if len(sized) < len(found):
        lines.append(f"That leaves out {len(found) - len(sized)} jobs whose model has no config.json on this machine.")
    return [*lines, *textwrap.wrap(_BASIS, 118)]
