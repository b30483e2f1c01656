"""What a contest's test rows support: paired intervals on one backbone, and what to use given what is known of Z."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.baselines.heads import cell_members
from unconfound.comparison.bootstrap import Interval, Resampled, redrawn_auprc
from unconfound.data.cells import cell_of
from unconfound.evaluation.shift import shift_report
from unconfound.experiments.contest import Contest, Entry, Need
from unconfound.seeds import random_stream


def redraws(rows: pd.DataFrame, twins: bool, resamples: int, seed: int) -> NDArray[np.int64]:
    """[draw, row]: how often each test row is drawn, inside its cell.

    With ``twins`` the second half of the rows repeats the first with the other suffix, and a text is drawn whole.
    """
    size, rng = len(rows) // 2 if twins else len(rows), random_stream(seed, "bootstrap")
    members = [cell for cell in cell_members(rows["label"][:size], rows["confounder"][:size]) if len(cell)]
    drawn = np.hstack([rng.choice(cell, (resamples, len(cell))) for cell in members])
    return np.tile([np.bincount(draw, minlength=size) for draw in drawn], 2 if twins else 1)


def bootstrap(contest: Contest, entries: Sequence[Entry], resamples: int = 1000) -> dict[str, Resampled]:
    """For each backbone, its methods on the same redrawn test rows."""
    rows, alpha = contest.hypa.tables["test"], contest.alpha
    y, z = rows["label"].to_numpy(), rows["confounder"].to_numpy()
    times = redraws(rows, contest.injected and contest.cft.settings.second_corpus is None, resamples, contest.seed)
    found: dict[str, Resampled] = {}
    for entry in entries:
        auprc = redrawn_auprc(cell_of(y, z), entry.margins.astype(float), alpha)
        side = found.setdefault(entry.side, Resampled({}, {}))
        side.reports[entry.method] = shift_report(y, entry.margins, z, alpha)
        side.draws[entry.method] = np.array([auprc(each) for each in times])
    return found


@dataclass(frozen=True)
class Advice:
    """``gain`` is ``use``'s AUSC minus the plain model's. ``leader`` has the highest AUSC of the methods allowed."""

    known: Need
    use: Entry
    gain: Interval
    leader: Entry


def advise(entries: Sequence[Entry], resampled: Resampled, plain: str) -> list[Advice]:
    """For one backbone, and each amount that may be known of Z: the method to use.

    Of those whose 95% interval puts them ahead of ``plain``, it is the cheapest that is not shown to be behind the
    best of them. If there is none, it is ``plain``.
    """
    needs, by_name = get_args(Need), {entry.method: entry for entry in entries}
    found: list[Advice] = []

    def ausc(entry: Entry) -> float:
        return resampled.reports[entry.method].ausc

    for level, known in enumerate(needs):
        allowed = [entry for entry in entries if needs.index(entry.needs_z) <= level]
        ahead = [entry for entry in allowed if resampled.interval(entry.method, minus=plain).low > 0]
        best = max(ahead, key=ausc, default=by_name[plain])
        level_with_best = [entry for entry in ahead if resampled.interval(entry.method, minus=best.method).high >= 0]
        use = min(level_with_best, key=lambda entry: entry.seconds, default=best)
        found.append(Advice(known, use, resampled.interval(use.method, minus=plain), max(allowed, key=ausc)))
    return found
