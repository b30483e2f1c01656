import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat
import numpy as np
import pandas as pd
import pytest

from unconfound.backend.storage import write_json, write_text
from unconfound.cli import main
from unconfound.learners.store import fingerprint
from unconfound.sweeps import jobs
from unconfound.sweeps.results import COLUMNS

STEPS = 6
# Each stage needs the one before. A file in the test's folder makes a seed misbehave, at its fourth stage.
CHAIN = f"""
import json, os, pathlib, signal, time
import numpy as np
from unconfound.sweeps.cache import cached

here = pathlib.Path(os.environ["SWEEP_TEST"])
value, worker = np.array([seed]), os.getppid()
for step in range({STEPS}):
    def compute(folder):
        (folder / "half").write_text("written first")
        with open(here / "computed", "a") as log:
            print(seed, step, os.getpid(), worker, file=log)
        while step == 3 and (here / f"wait-{{seed}}").exists():
            time.sleep(0.05)
        if step == 3 and (here / f"kill-{{seed}}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.1)
        return {{"value": np.random.default_rng([step, *value]).integers(1000, size=3)}}
    value = cached("step", 1, {{"step": step, "from": value}}, compute).arrays()["value"]
if (here / f"raise-{{seed}}").exists():
    raise ValueError("as asked")
if (here / f"flood-{{seed}}").exists():
    print("x" * 3_000_000)
seen = {{name: os.environ.get(name) for name in ("CUDA_VISIBLE_DEVICES", "SLURM_ARRAY_TASK_ID", "SLURM_RESTART_COUNT")}}
pathlib.Path("found.json").write_text(json.dumps({{"numbers": value.tolist(), **seen}}))
"""
DRIVER = """
import pathlib, signal, sys
from unconfound.cli import main
from unconfound.sweeps import jobs
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
jobs.notebooks = lambda: {"chain": pathlib.Path(sys.argv[1])}
main(sys.argv[2:])
"""


class Sweep:
    """``unconfound reproduce`` on a light notebook, in this process or in one of its own."""

    steps = STEPS

    def __init__(self, folder, capfd):
        self.folder, self.capfd, self.started = folder, capfd, []
        self.notebook, self.jobs = folder / "chain.ipynb", folder / "runs" / "mine" / "jobs"
        cells = [
            nbformat.v4.new_code_cell("seed = 0\ndevice = 'auto'", metadata={"tags": ["parameters"]}),
            nbformat.v4.new_code_cell(CHAIN),
        ]
        kernel = {"name": "python3", "language": "python", "display_name": "Python"}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), self.notebook)
        (folder / "mine.yaml").write_text("extends: smoke\njobs: 1\nchapters: [{notebook: chain, every_seed: true}]")

    def arguments(self, seeds, options):
        chosen = [f"--seed={seed}" for seed in seeds]
        device = [] if any(option.startswith("--device") for option in options) else ["--device=cpu"]
        return ["reproduce", f"--profile={self.folder / 'mine.yaml'}", *device, *chosen, *options]

    def run(self, seeds, *options):
        with pytest.raises(SystemExit) as stop:
            main(self.arguments(seeds, options))
        return stop.value.code, *self.capfd.readouterr()

    def start(self, seeds, *options):
        command = [sys.executable, "-c", DRIVER, self.notebook, *self.arguments(seeds, options)]
        self.started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True))
        return self.started[-1]

    def computed(self):
        """(seed, step, kernel, its parent) for every stage that was begun."""
        log = self.folder / "computed"
        return [tuple(map(int, line.split())) for line in log.read_text().splitlines()] if log.exists() else []

    def found(self, seed):
        return json.loads((self.jobs / f"chain-seed={seed}" / "found.json").read_text())

    def is_right(self, seed):
        value = [seed]
        for step in range(STEPS):
            value = np.random.default_rng([step, *value]).integers(1000, size=3).tolist()
        return (self.jobs / f"chain-seed={seed}" / "finished.json").exists() and self.found(seed)["numbers"] == value

    @staticmethod
    def until(condition, patience=300):
        deadline = time.monotonic() + patience
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)


@pytest.fixture
def sweep(tmp_path, monkeypatch, capfd):
    # jsonschema spends seconds importing this optional package, in every process that imports papermill.
    (tmp_path / "shadow").mkdir()
    (tmp_path / "shadow" / "rfc3987_syntax.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "shadow"), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path / "shadow")
    monkeypatch.setenv("SWEEP_TEST", str(tmp_path))
    monkeypatch.setenv("UNCONFOUND_RUNS", str(tmp_path / "runs"))
    monkeypatch.setenv("UNCONFOUND_CACHE", str(tmp_path / "cache"))
    made = Sweep(tmp_path, capfd)
    monkeypatch.setattr(jobs, "notebooks", lambda: {"chain": made.notebook})
    yield made
    for process in made.started:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stderr.close()


@pytest.fixture
def results_folder():
    """Writes a folder of results. A row is a study, a seed and a value; ``changes`` are to each one's record."""

    def write(folder, *rows, settings=None, **changes):
        record = {"settings": {"test_rows": "final", **(settings or {})}, "overrides": {}, **changes}
        lines = [
            ["b", "alpha=5", "m", "HyPA", "oracle", seed, "ausc", value, f"{study}-b-seed{seed}-{fingerprint(record)}"]
            for study, seed, value in rows
        ]
        write_text(folder / "results.csv", pd.DataFrame(lines, columns=COLUMNS).to_csv(index=False))
        for *_, run in lines:
            write_json(folder / "records" / f"{run}.json", record)
        return folder

    return write


@pytest.fixture
def full_disk():
    """Inside the block, the system cuts off any write that takes a file past ``size`` bytes."""

    @contextmanager
    def limited(size):
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    return limited


@pytest.fixture
def stages(tmp_path, monkeypatch):
    monkeypatch.setenv("UNCONFOUND_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "stages"


@pytest.fixture
def command(capfd):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        return stop.value.code, *capfd.readouterr()

    return run
