"""The leaderboard's rows for one learner."""

from collections.abc import Sequence

import pandas as pd

from unconfound.learners.base import Learner
from unconfound.sweeps.benchmarks import Benchmark
from unconfound.sweeps.run import Run, cheap_learners, measure

__all__ = ["cheap_learners", "measure", "results_on"]


def results_on(data: Benchmark, learner: Learner, _profile: object, _seed: int, methods: Sequence[str]) -> pd.DataFrame:
    return Run(data, learner).headlines(methods)
