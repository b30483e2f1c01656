"""What a sweep shows while it runs, on a terminal and in a log."""

import math
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import nbformat
import pytest

from unconfound.sweeps import board
from unconfound.sweeps.board import Board
from unconfound.sweeps.remaining import seconds_left

# Each job stays at its own count until the test has seen it there.
COUNTING = """
import os, pathlib, sys, time
from unconfound.backend import progress as bars

bars.DELAY_SECONDS = 0
os.write(2, b"\\rcompiled code's own bar\\r")
with bars.progress(None, f"counting for {seed}", 10) as bar:
    bar.update(3 + seed)
    bar.refresh()
    print(f"a remark of [bold]{seed}", file=sys.stderr, flush=True)
    while not pathlib.Path(os.environ["SWEEP_TEST"], "seen").exists():
        time.sleep(0.05)
"""
JOB = r"chain-seed={0}  \d\d:\d\d  counting for {0} {1}/10, \S+ left"
OVERALL = r"0 of 2 jobs ended after \d\d:\d\d, about .* left"
NAN = math.nan


@pytest.fixture
def counting(sweep, monkeypatch):
    notebook = nbformat.read(sweep.notebook, 4)
    notebook.cells[1].source = COUNTING
    nbformat.write(notebook, sweep.notebook)
    for name in ("UNCONFOUND_PROGRESS", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    return sweep


def watched(sweep, reader, writer, *patterns):
    """All that a sweep of two jobs writes. They end once it matches every pattern."""
    driver = (
        "import pathlib, sys; from unconfound.cli import main; from unconfound.sweeps import board, jobs; "
        "board.LOG_SECONDS = 0; jobs.notebooks = lambda: {'chain': pathlib.Path(sys.argv[1])}; main(sys.argv[2:])"
    )
    command = [sys.executable, "-c", driver, sweep.notebook, *sweep.arguments([0, 1], ["--jobs=2"])]
    said = bytearray()

    def read():
        with suppress(OSError):  # nothing yet, or a terminal that has been closed
            while chunk := os.read(reader, 2**16):
                said.extend(chunk)
        return said.decode(errors="replace")

    os.set_blocking(reader, False)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=writer) as process:
        try:
            sweep.until(lambda: all(re.search(pattern, read()) for pattern in patterns), patience=120)
        finally:
            (sweep.folder / "seen").touch()
            sweep.until(lambda: read() is not None and process.poll() is not None)
        assert (process.returncode, process.stdout.read()) == (0, b"")
    text = read()
    os.close(reader)
    os.close(writer)
    return text


def test_a_terminal_has_a_line_for_each_job_and_one_for_the_time_left(counting):
    frame = rf"{JOB.format(0, 3)}\r\n{JOB.format(1, 4)}\r\n\S*{OVERALL}"
    said = watched(counting, *pty.openpty(), frame)
    assert [said.count(f"a remark of [bold]{seed}\r\n") for seed in (0, 1)] == [1, 1]
    assert "\rcompiled" not in said
    assert len(re.findall(r"\[\d/2\] chain-seed=\d: done in \d+ s\r\n", said)) == 2


def test_a_pipe_gets_whole_plain_lines(counting):
    said = watched(counting, *os.pipe(), JOB.format(0, 3), JOB.format(1, 4), OVERALL)
    assert not re.search(r"[\r\x1b]", said)
    assert {"a remark of [bold]0", "a remark of [bold]1"} <= set(said.splitlines())


@pytest.mark.parametrize(("mode", "reports"), [("log", 1), ("off", 0)])
def test_messages_stay_whole_and_progress_is_logged_once(monkeypatch, capsys, mode, reports):
    monkeypatch.setenv("UNCONFOUND_PROGRESS", mode)
    monkeypatch.setattr(board, "LOG_SECONDS", 0)
    with Board(["a", "b"], [30, 30], 2) as shown:
        shown.begin(0)
        shown.begin(1)
        for job, written in [(0, "half of "), (1, "\rtuning 1/2\r"), (1, "b's own\r\n"), (0, "a line\nlast words")]:
            shown.hear(job, written)
            shown.show()
    lines = capsys.readouterr().err.splitlines()
    assert (lines[-3:], len(lines)) == (["b's own", "half of a line", "last words"], 3 + 2 * reports)
    assert sum(line.endswith("tuning 1/2") for line in lines) == reports


@pytest.mark.parametrize(
    ("expected", "finished", "running", "workers", "left"),
    [
        ([600, 400, 300], {}, {0: 100, 1: 100}, 2, 600),  # the third follows the second
        ([600, 400, 300], {}, {0: 100}, 1, 1200),
        ([600, 400, 300], {0: 1200}, {1: 100}, 1, 1300),  # this machine is half as fast
        ([30, 600, 30], {0: 3}, {1: 0}, 1, 603),  # quick imports do not make training quick
        ([600], {}, {0: 1000}, 1, 100),  # overdue, but not over
        ([NAN, NAN, 30], {}, {0: 5}, 1, NAN),
        ([NAN, NAN, 30], {0: 500}, {1: 100}, 1, 430),
    ],
)
def test_the_time_left(expected, finished, running, workers, left):
    assert seconds_left(dict(enumerate(expected)), finished, running, workers) == pytest.approx(left, nan_ok=True)
