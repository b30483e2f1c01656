"""``make test-slurm``: sweeps on real one-node Slurm clusters, whose daemons run from a temporary folder on loopback.

It needs root and the Debian packages in ``PACKAGES``. Most tests get one cluster without accounting, where sacct does
not work. The others get two, which know of each other through a database.
"""

import ipaddress
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from unconfound.sweeps import slurm

PACKAGES = "slurmctld slurmd slurm-client munge slurmdbd mariadb-server"
CONFIG = """
ClusterName={name}
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={munge}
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
ACCOUNTING = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost={address}
AccountingStoragePort={port}
AccountingStoragePass={munge}
"""
DATABASE = """
AuthType=auth/munge
AuthInfo=socket={munge}
DbdHost={host}
DbdPort={port}
CommunicationParameters=NoInAddrAny
SlurmUser=root
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
"""
ON_SLURM = ["--executor=slurm", "--cpus=1", "--partition=small", "--memory=500M"]


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def free_ports(address, count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((address, 0))).getsockname()[1] for _ in range(count)]


def wait_for(condition, what):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, what
        time.sleep(1)


def listening(process):
    return {
        each.laddr.ip for each in psutil.Process(process.pid).net_connections() if each.status == psutil.CONN_LISTEN
    }


@contextmanager
def clusters(*names):
    """The first is the one that commands reach unless they name another."""
    if os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch", "slurmdbd", "mariadbd"))):
        pytest.exit(f"Run as root, after: apt-get install {PACKAGES}", 1)
    host = socket.gethostname().partition(".")[0]
    if not ipaddress.ip_address(address := socket.gethostbyname(host)).is_loopback:  # the daemons bind to it
        pytest.exit(f"The name {host} must stand for a loopback address in /etc/hosts, as it does on Debian.", 1)
    with tempfile.TemporaryDirectory() as top, pytest.MonkeyPatch.context() as patch:
        folder, daemons = Path(top), []
        port, *ports = free_ports(address, 1 + 2 * len(names))
        site = {"host": host, "address": address, "munge": folder / "munge.socket", "port": port}

        def start(*command):
            with open(folder / f"{len(daemons)}-{command[0]}.out", "w") as log:
                daemons.append(subprocess.Popen(command, stdout=log, stderr=log, cwd=folder))
            return daemons[-1]

        def private(name, content):
            (folder / name).touch(0o600)
            (folder / name).write_bytes(content)

        try:
            folder.chmod(0o755)
            private("munge.key", os.urandom(64))
            files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "log", "pid", "seed")]
            start("munged", "--foreground", f"--socket={site['munge']}", *files)
            wait_for(site["munge"].exists, "munged did not start")
            if several := len(names) > 1:
                patch.setenv("MYSQL_UNIX_PORT", str(folder / "mariadb.socket"))
                patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))  # slurmdbd.conf is looked for beside it
                data = ["--no-defaults", f"--datadir={folder}/mariadb"]
                ask("mariadb-install-db", *data)
                start("mariadbd", *data, "--user=root", "--skip-networking")
                wait_for((folder / "mariadb.socket").exists, "mariadbd did not start")
                private("slurmdbd.conf", DATABASE.format(folder=folder, **site).encode())
                database = start("slurmdbd", "-D")
                wait_for(lambda: listening(database), "slurmdbd did not start")
            for name in reversed(names):
                (own := folder / name).mkdir()
                settings = {"name": name, "folder": own, "ports": [ports.pop(), ports.pop()], **site}
                (own / "slurm.conf").write_text((CONFIG + ACCOUNTING * several).format(**settings))
                patch.setenv("SLURM_CONF", str(own / "slurm.conf"))
                start("slurmctld", "-D")
                start("slurmd", "-D")
                wait_for(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle", "the node did not come up")
            assert set().union(*map(listening, daemons)) == {address}
            yield
            for name in names:
                patch.setenv("SLURM_CONF", str(folder / name / "slurm.conf"))
                ask("scancel", "--partition=small")
                wait_for(lambda: not ask("squeue", "--noheader"), "jobs are still running")
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
            for log in sorted(folder.glob("*.out")):
                print(log.name, log.read_text()[-2000:], sep="\n")  # shown if a test fails


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with clusters("test"):
        yield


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
    assert (
        f"error: ValueError: as asked\n  in {sweep.jobs.with_name('unfinished') / 'chain-seed=1' / 'chain.ipynb'}"
        in said
    )


def test_a_job_that_is_killed_or_cancelled_is_noticed_and_a_rerun_resumes(sweep):
    for seed in (0, 1):
        (sweep.folder / f"wait-{seed}").touch()
    process = sweep.start([0, 1], *ON_SLURM)
    reaches_its_fourth_stage(sweep, 0, 1)
    worker = next(worker for seed, _, _, worker in sweep.computed() if seed == 0)
    psutil.Process(worker).kill()  # the task itself, which so reports nothing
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
    others = [each for each in ON_SLURM if each.partition("=")[0] != option.partition("=")[0]]
    status, _, said = sweep.run([0, 1], *others, option)
    assert (status, len(said.splitlines()), "Slurm refused the jobs" in said) == (1, 2, True)
    assert cause in said.partition("Check")[0]


class TestOnAnotherCluster:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def pair():
        with clusters("near", "far"):
            yield

    @staticmethod
    def queued(cluster):
        return ask("squeue", f"--clusters={cluster}", "--noheader", "--array", "--format=%T").split()

    def test_jobs_are_followed_to_their_end(self, sweep, monkeypatch):
        monkeypatch.setenv("SBATCH_JOB_NAME", "a default that would hide them")
        monkeypatch.setattr(slurm, "GRACE", 0.0)  # a job that squeue does not show has ended at once
        status, _, said = sweep.run([0, 1], *ON_SLURM, "--sbatch=clusters=far", "--jobs=1")
        assert (status, sweep.is_right(0), sweep.is_right(1)) == (0, True, True), said
        assert not ask("squeue", "--noheader", "--states=all")

    @pytest.mark.parametrize("chosen", ["far", "near,far", "all"])
    def test_ctrl_c_cancels_them(self, sweep, monkeypatch, chosen):
        monkeypatch.setenv("SBATCH_CLUSTERS", chosen)
        monkeypatch.setenv("SCANCEL_STATE", "RUNNING")
        ask("sbatch", "--clusters=near", "--exclusive", "--output=/dev/null", "--wrap=sleep 600")  # so far is sooner
        wait_for(lambda: "RUNNING" in self.queued("near"), "near is not busy")
        (sweep.folder / "wait-0").touch()
        process = sweep.start([0, 1], *ON_SLURM, "--jobs=1")
        reaches_its_fourth_stage(sweep, 0)
        assert sorted(self.queued("far")) == ["PENDING", "RUNNING"]
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(300) == 130
        wait_for(lambda: not self.queued("far"), "jobs are still queued")
        assert "RUNNING" in self.queued("near")  # another's job is left alone
