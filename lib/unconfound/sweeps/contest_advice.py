"""What a contest's test rows support: paired intervals on one backbone, and what to use given what is known of Z."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from unconfound.evaluation.advice import recommend
from unconfound.evaluation.bootstrap import Interval, Resampled, resample
from unconfound.methods.base import Need
from unconfound.sweeps.contest import Contest, Entry


def bootstrap(contest: Contest, entries: Sequence[Entry], resamples: int = 1000) -> dict[str, Resampled]:
    """For each backbone, its methods on the same redrawn test rows. A text with both suffixes is drawn whole."""
    rows = contest.hypa.tables["test"][["label", "confounder"]]
    if contest.injected and contest.cft.settings.second_corpus is None:
        rows = rows.assign(group=np.arange(len(rows)) % (len(rows) // 2))
    teams = {
        entry.side: {each.method: each.margins for each in entries if each.side == entry.side} for entry in entries
    }
    return {side: resample(rows, scores, contest.alpha, resamples, contest.seed) for side, scores in teams.items()}


@dataclass(frozen=True)
class Advice:
    """``gain`` is ``use``'s AUSC minus the plain model's. ``leader`` has the highest AUSC of the methods allowed."""

    known: Need
    use: Entry
    gain: Interval
    leader: Entry


def advise(entries: Sequence[Entry], resampled: Resampled, plain: str) -> list[Advice]:
    """For one backbone, and each amount that may be known of Z: the method that ``recommend`` takes."""
    needs, found = get_args(Need), list[Advice]()
    for level, known in enumerate(needs):
        allowed = {entry.method: entry for entry in entries if needs.index(entry.needs_z) <= level}
        rivals = {name: [plain] for name in allowed if name != plain}
        use = recommend(resampled, rivals, [plain], {name: entry.seconds for name, entry in allowed.items()}).use
        leader = max(allowed, key=lambda name: resampled.reports[name].ausc)
        found.append(Advice(known, allowed[use], resampled.interval(use, minus=plain), allowed[leader]))
    return found
