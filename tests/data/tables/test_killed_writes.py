"""A write that is killed leaves no lasting copy of the user's texts."""

import signal
import subprocess
import sys

import pytest

from unconfound.backend.storage import atomic, write_text

WRITER = """
import sys, time
import pandas as pd
from unconfound.cli.predict import unwinding_when_stopped
from unconfound.data.tables import write_table

def chunks():
    yield pd.DataFrame({"text": ["private"] * 5000})
    print("written", flush=True)
    time.sleep(120)

with unwinding_when_stopped():
    write_table(chunks(), sys.argv[1])
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def start():
    started = []

    def start(path):
        started.append(subprocess.Popen([sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE))
        assert started[-1].stdout.readline().strip() == b"written"
        return started[-1]

    yield start
    for writer in started:
        writer.kill()
        writer.communicate()


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_the_next_write_spares_a_living_writer_and_clears_up_after_a_killed_one(name, start, tmp_path):
    writer = start(tmp_path / name)
    partial = names(tmp_path)
    assert any(each.endswith(name) for each in partial)
    write_text(tmp_path / name, "a rival")
    assert names(tmp_path) == [*partial, name]
    writer.kill()
    writer.wait()
    write_text(tmp_path / "other.txt", "later")
    assert names(tmp_path) == ["other.txt", name]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_a_terminated_write_clears_up_at_once(start, tmp_path):
    writer = start(tmp_path / "out.xlsx")
    writer.terminate()
    assert (writer.wait(), names(tmp_path)) == (128 + signal.SIGTERM, [])


def test_a_scratch_without_a_lock_goes_only_when_its_own_file_is_written(tmp_path):
    others = [".partial-0123abcd-other.csv", ".partial-notes"]
    for name in [*others, ".partial-89abcdef-out[1].csv"]:
        (tmp_path / name).write_text("private")
    write_text(tmp_path / "out[1].csv", "new")
    assert names(tmp_path) == [*others, "out[1].csv"]


def test_a_write_inside_another_leaves_it_alone(tmp_path):
    with atomic(tmp_path / "a") as scratch:
        scratch.write_text("outer")
        write_text(tmp_path / "a", "inner")
    assert (names(tmp_path), (tmp_path / "a").read_text()) == (["a"], "outer")
