"""What a sweep shows while it runs, on a terminal and in a log."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import nbformat
import pytest

# Each job stays at its own count until the test has seen it there.
COUNTING = """
import os, pathlib, sys, time
from unconfound.backend import progress as bars

bars.DELAY_SECONDS = 0
with bars.progress(None, f"counting for {seed}", 10) as bar:
    bar.update(3 + seed)
    bar.refresh()
    print(f"a remark of [bold]{seed}", file=sys.stderr, flush=True)
    while not pathlib.Path(os.environ["SWEEP_TEST"], "seen").exists():
        time.sleep(0.05)
"""
JOB = r"chain-seed={0} .*counting for {0} {1}/10, \S+ left"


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
        "import pathlib, sys; from unconfound.cli import main; from unconfound.sweeps import jobs; "
        "jobs.notebooks = lambda: {'chain': pathlib.Path(sys.argv[1])}; main(sys.argv[2:])"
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


def test_a_terminal_has_a_line_for_each_job(counting):
    frame = rf"{JOB.format(0, 3)} *\r\n{JOB.format(1, 4)}|{JOB.format(1, 4)} *\r\n{JOB.format(0, 3)}"
    said = watched(counting, *pty.openpty(), frame)
    assert [said.count(f"a remark of [bold]{seed}\r\n") for seed in (0, 1)] == [1, 1]
    assert len(re.findall(r"\[\d/2\] chain-seed=\d: done in \d+ s\r\n", said)) == 2


def test_a_pipe_gets_whole_plain_lines(counting):
    said = watched(counting, *os.pipe(), JOB.format(0, 3), JOB.format(1, 4))
    assert not re.search(r"[\r\x1b]", said)
    assert {"a remark of [bold]0", "a remark of [bold]1"} <= set(said.splitlines())
