"""How long a running sweep has left: the forecast for each job, corrected by the jobs that have finished."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from unconfound.errors import InputError
from unconfound.sweeps.forecast import CORE_RATE, GPU_RATE, forecast
from unconfound.sweeps.jobs import Job

LIGHT = 60.0  # seconds; a job forecast to take less spends them on imports and figures, at a pace of its own
OVERDUE = 0.1  # a running job has at least this share of its time so far still to go


def expected_seconds(jobs: Sequence[Job], cores: float, gpus: float) -> list[float]:
    """What ``--dry-run`` forecasts for each job, on a worker's share of the machine; NaN where it cannot."""
    rate = GPU_RATE * min(1, gpus) if gpus else CORE_RATE * cores
    try:
        return [float(each.seconds(rate).mean()) for each in forecast(jobs)]
    except InputError:  # the job with the bad settings will say what is wrong
        return [math.nan] * len(jobs)


def _kind(seconds: float) -> str:
    return "unsized" if math.isnan(seconds) else "light" if seconds < LIGHT else "heavy"


def seconds_left(
    expected: Mapping[int, float], finished: Mapping[int, float], running: Mapping[int, float], workers: int
) -> float:
    """Seconds by job's number: as forecast or NaN, in the order of starting; as taken; and so far.

    The answer is NaN while there are jobs without a forecast, and none of those has finished.
    """
    size = {job: 1.0 if math.isnan(seconds) else seconds for job, seconds in expected.items()}
    alike = defaultdict(list)
    for job in finished:
        alike[_kind(expected[job])].append(job)
    pace = {"unsized": math.nan, "light": 1.0, "heavy": 1.0}
    for kind, jobs in alike.items():
        pace[kind] = sum(finished[job] for job in jobs) / sum(size[job] for job in jobs)
    needs = {job: size[job] * pace[_kind(expected[job])] for job in expected if job not in finished}
    if any(map(math.isnan, needs.values())):
        return math.nan
    busy = [max(needs.pop(job) - spent, OVERDUE * spent) for job, spent in running.items()]
    busy += [0.0] * (workers - len(busy))
    for seconds in needs.values():  # each goes to the worker that is free first
        busy[busy.index(min(busy))] += seconds
    return max(busy)
