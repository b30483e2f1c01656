"""A sweep's progress on standard error: a line for each running job, and one for the time left.

Only the sweep's own process draws. Workers send it what their jobs write, so that no two of them share a line.
"""

import math
import os
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text
from tqdm import tqdm

from unconfound.backend.progress import LOG_SECONDS, RELAYED
from unconfound.sweeps.forecast import duration
from unconfound.sweeps.remaining import seconds_left


@dataclass
class _Line:
    started: float
    stage: str = ""  # the job's progress bar, in words
    logged: str = ""
    unended: str = ""  # of what the job wrote


class Board:
    """Redrawn in place on a terminal. A pipe or a file gets plain lines, and only when a job has made progress."""

    def __init__(self, names: Sequence[str], expected: Sequence[float], workers: int) -> None:
        """A job is known by its place in ``names``. ``expected`` has each one's forecast, in seconds."""
        self.names, self.expected, self.workers = names, dict(enumerate(expected)), workers
        self.running: dict[int, _Line] = {}
        self.finished: dict[int, float] = {}
        self.started = self.logged_at = time.monotonic()
        self.mode = os.environ.get("UNCONFOUND_PROGRESS", "")
        console = Console(stderr=True, force_jupyter=False, soft_wrap=True, markup=False, highlight=False, emoji=False)
        self.drawn = console.is_interactive and self.mode not in ("off", "log")
        self.live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)

    def __enter__(self) -> "Board":
        if self.drawn:
            self.live.start()  # from here on, what is printed to standard error goes above the board
            self.live.console.show_cursor()  # or a sweep that is killed would leave it hidden
        return self

    def __exit__(self, *_: object) -> None:
        for job in list(self.running):
            self.end(job, None)
        self.live.stop()

    def environment(self) -> dict[str, str]:
        """What makes a job report its progress to this board."""
        return {RELAYED: "1", "UNCONFOUND_PROGRESS": self.mode or ("" if self.drawn else "log")}

    def begin(self, job: int) -> None:
        self.running[job] = _Line(time.monotonic())

    def hear(self, job: int, written: str) -> None:
        """Text that ends in a carriage return is the job's progress. A whole line is a message, and is passed on."""
        line = self.running[job]
        *pieces, line.unended = re.split(r"(\r?\n|\r)", line.unended + written)
        for text, ending in zip(pieces[::2], pieces[1::2], strict=True):
            if ending != "\r":
                print(text, file=sys.stderr)
            elif text:
                line.stage = text.strip()

    def end(self, job: int, seconds: float | None) -> None:
        """``seconds`` is None for a job that failed, which says nothing about how long the others take."""
        if last := self.running.pop(job).unended.strip():
            print(last, file=sys.stderr)
        if seconds is None:
            del self.expected[job]
        else:
            self.finished[job] = seconds

    def _overall(self, now: float) -> str:
        spent = {job: now - line.started for job, line in self.running.items()}
        left = seconds_left(self.expected, self.finished, spent, self.workers)
        to_go = "time left not known yet" if math.isnan(left) else f"about {duration(np.full(2, math.ceil(left)))} left"
        ended = len(self.names) - len(self.expected) + len(self.finished)
        return f"{ended} of {len(self.names)} jobs ended after {tqdm.format_interval(now - self.started)}, {to_go}"

    def _job(self, job: int, now: float) -> str:
        line, width = self.running[job], max(len(self.names[each]) for each in self.running)
        return f"{self.names[job]:{width}}  {tqdm.format_interval(now - line.started)}  {line.stage}".rstrip()

    def show(self) -> None:
        now = time.monotonic()
        if self.drawn:
            lines = [Text(self._job(job, now)) for job in self.running] + [Text(self._overall(now), "bold")]
            for text in lines:
                text.truncate(self.live.console.width, overflow="ellipsis")
            self.live.update(Group(*lines), refresh=True)
        elif self.mode != "off" and now - self.logged_at >= LOG_SECONDS:
            self._log(now)

    def _log(self, now: float) -> None:
        moved = {job: line for job, line in self.running.items() if line.stage not in ("", line.logged)}
        for job, line in moved.items():
            print(self._job(job, now), file=sys.stderr)
            line.logged = line.stage
        if moved:
            print(self._overall(now), file=sys.stderr)
            self.logged_at = now
