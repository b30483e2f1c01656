"""``make test-slurm``: sweeps on a real one-node Slurm, whose daemons run from a temporary folder on loopback.

It needs Debian's slurmctld, slurmd, slurm-client and munge, and root. There is no accounting, so sacct does not work.
"""

import ipaddress
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest

CONFIG = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
KillWait=5
NodeName={host} NodeAddr={address} CPUs=2 RealMemory=2000
PartitionName=small Nodes=ALL Default=YES State=UP
"""
ON_SLURM = ["--executor=slurm", "--cpus=1", "--partition=small", "--memory=500M"]


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def free_ports(address):
    with socket.create_server((address, 0)) as first, socket.create_server((address, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def wait_for(condition, what):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, what
        time.sleep(1)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    if os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.exit("Run as root, after: apt-get install slurmctld slurmd slurm-client munge", 1)
    host = socket.gethostname().partition(".")[0]
    if not ipaddress.ip_address(address := socket.gethostbyname(host)).is_loopback:  # the daemons bind to it
        pytest.exit(f"The name {host} must stand for a loopback address in /etc/hosts, as it does on Debian.", 1)
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        folder, daemons = Path(name), []
        folder.chmod(0o755)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(64))
        (folder / "slurm.conf").write_text(
            CONFIG.format(host=host, address=address, ports=free_ports(address), folder=name)
        )
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "log", "pid", "seed")]
        try:
            for command in (
                ["munged", "--foreground", f"--socket={folder}/munge.socket", *files],
                ["slurmctld", "-D"],
                ["slurmd", "-D"],
            ):
                with open(folder / f"{command[0]}.out", "w") as log:
                    daemons.append(subprocess.Popen(command, stdout=log, stderr=log, cwd=folder))
                wait_for((folder / "munge.socket").exists, "munged did not start")
            wait_for(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle", "the node did not come up")
            sockets = [each for daemon in daemons for each in psutil.Process(daemon.pid).net_connections()]
            assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {address}
            yield
            ask("scancel", "--partition=small")
            wait_for(lambda: not ask("squeue", "--noheader"), "jobs are still running")
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
            for log in sorted(folder.glob("*.out")):
                print(log.name, log.read_text()[-2000:], sep="\n")  # shown if a test fails


def reaches_its_fourth_stage(sweep, *seeds):
    sweep.until(lambda: {(seed, 3) for seed in seeds} <= {each[:2] for each in sweep.computed()})


def running(index):
    return next(
        job for job in ask("squeue", "--noheader", "--array", "--format=%i").split() if job.endswith(f"_{index}")
    )


def test_an_array_gives_the_right_numbers_and_a_failure_stops_no_other(sweep):
    (sweep.folder / "raise-1").touch()
    status, _, said = sweep.run([0, 1, 2], *ON_SLURM)
    assert (status, sweep.is_right(0), sweep.is_right(2)) == (1, True, True), said
    assert [sweep.found(seed)["SLURM_ARRAY_TASK_ID"] for seed in (0, 2)] == ["0", "2"]
    assert f"error: ValueError: as asked\n  in {sweep.jobs / 'chain-seed=1' / 'chain.ipynb'}" in said


def test_a_job_that_is_killed_or_cancelled_is_noticed_and_a_rerun_resumes(sweep):
    for seed in (0, 1):
        (sweep.folder / f"wait-{seed}").touch()
    process = sweep.start([0, 1], *ON_SLURM)
    reaches_its_fourth_stage(sweep, 0, 1)
    worker = next(worker for seed, _, _, worker in sweep.computed() if seed == 0)
    psutil.Process(worker).parent().kill()  # the task itself, which so reports nothing
    ask("scancel", running(1))
    said = process.communicate(timeout=300)[1]
    assert (process.returncode, said.count(": FAILED"), "state CANCELLED" in said) == (1, 2, True)
    for seed in (0, 1):
        (sweep.folder / f"wait-{seed}").unlink()
    assert (sweep.run([0, 1], *ON_SLURM)[0], sweep.is_right(0), sweep.is_right(1)) == (0, True, True)
    assert len(sweep.computed()) == 2 * sweep.steps + 2


def test_a_job_that_runs_out_of_time_is_requeued_and_resumes(sweep):
    (sweep.folder / "wait-0").touch()
    process = sweep.start([0], *ON_SLURM, "--time=2")
    reaches_its_fourth_stage(sweep, 0)
    wait_for(lambda: ask("squeue", "--noheader", "--format=%T") == "PENDING", "it was not requeued")
    (sweep.folder / "wait-0").unlink()
    time.sleep(3)  # Slurm fails a job that restarts within the second in which its credential was revoked
    ask(
        "scontrol", "update", f"JobId={ask('squeue', '--noheader', '--format=%i')}", "StartTime=now"
    )  # not in 2 minutes
    assert (process.wait(300), sweep.is_right(0), sweep.found(0)["SLURM_RESTART_COUNT"]) == (0, True, "1")
    assert len(sweep.computed()) == sweep.steps + 1


def test_ctrl_c_cancels_running_and_waiting_jobs(sweep):
    (sweep.folder / "wait-0").touch()
    process = sweep.start([0, 1, 2], *ON_SLURM, "--jobs=1")
    reaches_its_fourth_stage(sweep, 0)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(300) == 130
    wait_for(lambda: not ask("squeue", "--noheader"), "jobs are still queued")
    assert {seed for seed, *_ in sweep.computed()} == {0}


@pytest.mark.parametrize(("option", "cause"), [("--partition=huge", "partition"), ("--gpus=1", "gres")])
def test_what_the_cluster_refuses_is_one_line(sweep, option, cause):
    status, _, said = sweep.run([0, 1], *ON_SLURM, option)
    assert (status, len(said.splitlines()), "Slurm refused the jobs" in said) == (1, 2, True)
    assert cause in said.partition("Check")[0]
