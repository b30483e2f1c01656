"""Every method on every cheap learner, on a benchmark's rows. Each is fitted once, and scores the test rows once."""

import time
import warnings
from collections.abc import Iterator, Sequence

import pandas as pd

from unconfound.backend.runtime import choose_runtime
from unconfound.backend.storage import runs_dir
from unconfound.errors import unknown
from unconfound.evaluation.accuracy import cell_report
from unconfound.evaluation.logits import Floats, predicted_classes
from unconfound.evaluation.shift import shift_report
from unconfound.evaluation.spurious import f1_by_ratio
from unconfound.evaluation.usefulness import auroc_inside_sources
from unconfound.learners.base import Learner
from unconfound.learners.registry import LEARNERS
from unconfound.learners.store import Store
from unconfound.learners.task import Rows, Task
from unconfound.methods.registry import METHODS
from unconfound.methods.rules import settle
from unconfound.sweeps.benchmarks import Benchmark, injected, natural
from unconfound.sweeps.jobs import settings_hash
from unconfound.sweeps.listing import DEFAULT_ALPHA, sections_of
from unconfound.sweeps.parts import recording
from unconfound.sweeps.records import tidy
from unconfound.sweeps.run import model_source
from unconfound.sweeps.settings import Profile

STUDY = "leaderboard"


def measure(data: Benchmark, scores: Floats) -> dict[str, float]:
    y, z = Rows.of(data.splits.test).cells
    cells = cell_report(y, predicted_classes(scores), z)
    found = {"mean_accuracy": cells.mean_accuracy, "worst_accuracy": cells.worst_accuracy}
    if data.alpha is not None:
        report = shift_report(y, scores, z, data.alpha)
        found |= {"ausc": report.ausc, "in_distribution": report.in_distribution, "ood": report.ood}
    ends = {ratio: rows for ratio, rows in data.splits.test_rows.items() if ratio in (0.9, 0.1)}
    return found | (f1_by_ratio(y, scores, ends) if ends else {}) | {"auroc_inside": auroc_inside_sources(scores, y, z)}


def cheap_learners(profile: Profile, device: str = "auto") -> list[Learner]:
    runtime, found = choose_runtime(device, profile.precision), []
    for name, changes in (profile.leaderboard or {}).items():
        settings = LEARNERS[name].settings.checked(changes, "the profile's leaderboard")
        source = model_source(profile, settings.model) if name != "words" else None
        found.append(LEARNERS[name](settings, Store(), runtime, source))
    return found


def results_on(
    data: Benchmark, learner: Learner, profile: Profile, seed: int, methods: Sequence[str] | None = None
) -> pd.DataFrame:
    """Tidy rows, by default of every method that the learner can take."""
    train, test, values = Rows.of(data.splits.train), Rows.of(data.splits.test), {}
    task = Task(train, Rows.of(data.splits.validation), seed, int(train.labels.max()) + 1, data.alpha)
    started = time.process_time()
    for method in (each for each in METHODS.values() if learner.NAME in each.learners):
        if methods is None or method.name in methods:
            fitted = settle(method.fit(learner, task), task)
            values[method.name, fitted.selection] = measure(data, fitted.model.scores(test.texts))
    sizes = {name: len(table) for name, table in vars(data.splits).items() if name in ("train", "validation", "test")}
    record = {"profile": profile.name, "overrides": {}, "data_hash": data.data_hash, "rows": sizes}
    learner.store.seconds = {"all": round(time.process_time() - started, 2)}
    identity = {**learner.settings.model_dump(mode="json"), "drawn_as": data.drawn_as}
    return tidy(STUDY, (data.name, data.setting), learner, seed, values, identity, profile.test_rows, record)


def benchmark_rows(profile: Profile, alpha: float, seed: int) -> Benchmark:
    """The rows of the section that ``contest.rows_from`` names."""
    if profile.contest.rows_from == "cft":
        return injected(profile.cft, seed, profile.test_rows)
    return natural(profile.hypa, alpha, seed, profile.test_rows, many=True)


def _taking(learners: list[Learner], methods: Sequence[str]) -> list[Learner]:
    taken = {name: [each for each in learners if each.NAME in method.learners] for name, method in METHODS.items()}
    for name in methods:
        if not taken.get(name):
            raise unknown("method of the cheap learners", name, [known for known in taken if taken[known]])
    return [each for each in learners if any(each in taken[name] for name in methods)]


def leaderboard(
    profile: Profile, benchmark: str | None, seeds: Sequence[int], device: str, methods: Sequence[str] = ()
) -> Iterator[int]:
    """Each seed, once it is recorded as a job of the profile. The seeds share their embeddings.

    With ``methods``, just those run, as a part that replaces only their rows.
    """
    learners, mark = cheap_learners(profile, device), settings_hash(profile, benchmark, sections_of(STUDY))
    learners, part = _taking(learners, methods) if methods else learners, "+".join(sorted(set(methods)))
    for seed in seeds:
        folder = runs_dir() / profile.name / "jobs" / f"{STUDY}-benchmark={benchmark}-seed={seed}"
        folder = folder.with_name(f"{folder.name}-methods={part}") if part else folder
        with warnings.catch_warnings(), recording(folder, {"settings_hash": mark}, part):
            warnings.simplefilter("default" if seed == seeds[0] else "ignore")  # every seed would repeat them
            data = benchmark_rows(profile, DEFAULT_ALPHA, seed)
            for learner in learners:
                results_on(data, learner, profile, seed, methods or None)
        yield seed
