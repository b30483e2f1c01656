"""Whole sweeps, with real processes and signals."""

import os
import random
import signal
from collections import Counter

import psutil
import pytest
import torch
from jupyter_client.kernelspec import KernelSpecManager

from unconfound.backend.storage import write_json
from unconfound.sweeps import executor
from unconfound.sweeps.jobs import Job, make_plan


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_for_no_orphan(sweep):
    sweep.until(lambda: all(has_ended(pid) for _, _, *pids in sweep.computed() for pid in pids))


def test_a_sweep_that_is_killed_or_interrupted_leaves_no_process_and_goes_on_to_the_same_numbers(sweep):
    (sweep.folder / "wait-1").touch()
    killed, moment = sweep.start([0, 1]), random.Random(0).randrange(1, sweep.steps)
    sweep.until(lambda: len(sweep.computed()) >= moment)
    killed.kill()  # the command alone: its kernel must notice
    wait_for_no_orphan(sweep)

    interrupted = sweep.start([0, 1, 2])
    sweep.until(lambda: (1, 3) in [each[:2] for each in sweep.computed()] and sweep.is_right(0))
    os.killpg(interrupted.pid, signal.SIGINT)  # as a terminal does
    said = interrupted.communicate(timeout=300)[1]
    wait_for_no_orphan(sweep)
    assert (interrupted.returncode, "Interrupted" in said, "Traceback" in said) == (130, True, False)
    assert {seed for seed, *_ in sweep.computed()} == {0, 1}
    listed = [line[:8].strip() for line in sweep.run([0, 1, 2], "--dry-run")[2].splitlines()[:3]]
    assert listed == ["finished", "begun", "to run"]

    (sweep.folder / "wait-1").unlink()
    status, _, said = sweep.run([0, 1], "--skip-finished")
    assert (status, "Running 1 notebooks" in said, sweep.is_right(0), sweep.is_right(1)) == (0, True, True, True)
    assert len(sweep.computed()) <= 2 * sweep.steps + 2  # each stop cost at most the stage in progress
    assert not list(sweep.folder.glob("cache/stages/.partial-*"))


def test_two_sweeps_on_one_cache_compute_each_stage_once(sweep, monkeypatch):
    (sweep.folder / "wait-0").touch()
    first = sweep.start([0])
    monkeypatch.setenv("UNCONFOUND_RUNS", str(sweep.folder / "other"))
    second = sweep.start([0])
    leases = sweep.folder / "cache" / "stages" / "locks"
    sweep.until(lambda: sum(len(lease.read_text().split()) >= 3 for lease in leases.glob("*.lease")) == 2)
    (sweep.folder / "wait-0").unlink()  # both are now at the same stage
    assert [process.wait(300) for process in (first, second)] == [0, 0]
    assert sweep.is_right(0)
    sweep.jobs = sweep.folder / "other" / "mine" / "jobs"
    assert sweep.is_right(0)
    assert Counter(step for _, step, *_ in sweep.computed()) == dict.fromkeys(range(sweep.steps), 1)


def test_a_killed_job_or_a_full_disk_stops_no_other_and_a_failed_rerun_keeps_the_result(sweep, full_disk):
    (sweep.folder / "kill-1").touch()
    status, _, said = sweep.run([1, 2])
    assert (status, said.count("was killed"), said.count("chain.ipynb"), sweep.is_right(2)) == (1, 1, 1, True)
    assert "Traceback" not in said

    (sweep.folder / "flood-2").touch()
    with full_disk(1_000_000):
        status, _, said = sweep.run([2])
    assert (status, "Free some space" in said, "Traceback" in said, sweep.is_right(2)) == (1, True, False, True)
    assert f"unfinished{os.sep}chain-seed=2" in said

    (sweep.jobs / "chain-seed=2" / "finished.json").write_text('{"settings_hash": "of settings since changed"}')
    (sweep.folder / "raise-2").touch()
    assert (sweep.run([2])[0], sweep.is_right(2)) == (1, True)


@pytest.mark.parametrize(
    ("count", "listed", "device", "workers", "expected"),
    [
        (4, None, "auto", 3, ["0", "1", "2"]),
        (2, "5, GPU-7f", "cuda", 3, ["5", "GPU-7f", "5"]),
        (1, "5,-1,6", "auto", 2, ["5", "5"]),
        (4, None, "cuda:2", 2, [None, None]),
        (4, None, "cpu", 2, [None, None]),
        (0, "", "auto", 2, [None, None]),
        (4, None, "auto", 1, [None]),
    ],
)
def test_workers_take_the_visible_gpus_in_turn(tmp_path, monkeypatch, count, listed, device, workers, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if listed is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
    shares = executor.worker_environments([Job(tmp_path, {"device": device}, tmp_path, "")], workers)
    assert [share.get("CUDA_VISIBLE_DEVICES") for share in shares] == expected


def test_a_job_takes_the_gpu_that_is_free(sweep, monkeypatch):
    monkeypatch.setattr(executor, "visible_gpus", lambda: ["4", "6"])
    (sweep.folder / "wait-0").touch()
    plan = make_plan(str(sweep.folder / "mine.yaml"), seeds=[0, 1, 2])
    for ended, outcome in enumerate(executor.run_jobs(plan.jobs, 2), 1):
        assert outcome.error is None
        if ended == 2:
            (sweep.folder / "wait-0").unlink()
    first, second, third = (sweep.found(seed)["CUDA_VISIBLE_DEVICES"] for seed in range(3))
    assert ({first, second}, third) == ({"4", "6"}, second)


def test_a_job_runs_in_this_python_and_in_any_folder(sweep, monkeypatch):
    other = {"argv": ["false"], "display_name": "Another Python", "language": "python"}
    write_json(sweep.folder / "jupyter" / "kernels" / "python3" / "kernel.json", other)
    monkeypatch.setenv("JUPYTER_PATH", str(sweep.folder / "jupyter"))
    assert KernelSpecManager().get_kernel_spec("python3").argv == ["false"]
    (braces := sweep.folder / "{seed} {x").mkdir()
    monkeypatch.setenv("UNCONFOUND_RUNS", str(braces))
    sweep.notebook, sweep.jobs = sweep.notebook.rename(braces / "chain.ipynb"), braces / "mine" / "jobs"
    status, _, said = sweep.run([0])
    assert (status, sweep.is_right(0), (sweep.jobs / "chain-seed=0" / "chain.ipynb").exists()) == (0, True, True), said
