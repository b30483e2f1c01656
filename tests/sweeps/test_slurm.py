"""The Slurm executor against stand-ins for Slurm's commands. ``make test-slurm`` uses the real ones."""

import shlex
from unittest.mock import Mock

import pytest

from unconfound.backend.storage import write_json
from unconfound.errors import UnconfoundWarning
from unconfound.sweeps import slurm
from unconfound.sweeps.jobs import Job


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """Gives each of Slurm's commands a shell script."""

    def write(**scripts):
        for name in ("sbatch", "srun", "squeue", "scancel"):
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{scripts.get(name, 'exit 1')}\n")
            (tmp_path / "bin" / name).chmod(0o755)

    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(slurm, "FIRST_PAUSE", 0.0)
    return write


def test_options_reach_one_array_and_jobs_that_slurm_ended_are_named(sweep, tools, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", "mine")
    monkeypatch.setenv("SLURM_NTASKS", "8")  # of an allocation that the command runs in
    submit = '[ "$SLURM_CONF$SLURM_NTASKS" = mine ] && echo Submitted batch job 7'
    tools(sbatch=submit, squeue="echo '7_0|TIMEOUT|TimeLimit'; echo '7_1|OUT_OF_MEMORY|None'")
    options = "--partition=big --time=90 --memory=32G --cpus=2 --jobs=1 --device=auto --sbatch=exclusive"
    status, _, said = sweep.run([0, 1], "--executor=slurm", *options.split(), "--sbatch=comment=a $(b)")
    (script,) = sweep.folder.glob("runs/mine/slurm/*/*_submission.sh")
    flags = {shlex.split(line[1:])[1] for line in script.read_text().splitlines() if line.startswith("#SBATCH")}
    asked = "--array=0-1%1 --partition=big --time=90 --mem=32G --cpus-per-task=2 --gpus-per-node=1 --exclusive"
    assert {*asked.split(), "--comment=a $(b)"} <= flags
    assert (status, "Raise --time" in said, "Raise --memory" in said, said.count("FAILED")) == (1, True, True, 2)


@pytest.mark.parametrize(
    ("options", "variables", "cluster"),
    [
        ([], {}, None),
        (["--sbatch=clusters=far"], {}, "far"),
        (["--sbatch=cluster=far"], {}, "far"),
        (["--sbatch=clusters=far,near"], {}, "far,near"),
        ([], {"SBATCH_CLUSTERS": "far"}, "far"),
        ([], {"SBATCH_CLUSTERS": "near", "SLURM_CLUSTERS": "far"}, "far"),
        (["--sbatch=clusters=far"], {"SBATCH_CLUSTERS": "near", "SLURM_CLUSTERS": "near"}, "far"),
    ],
)
def test_the_jobs_are_followed_and_cancelled_on_the_cluster_that_got_them(
    sweep, tools, monkeypatch, options, variables, cluster
):
    for name, value in {**variables, "SQUEUE_USERS": "another", "SCANCEL_STATE": "RUNNING"}.items():
        monkeypatch.setenv(name, value)
    note = 'echo "$@" $SQUEUE_USERS $SCANCEL_STATE >> "$SWEEP_TEST/asked"'
    submit = '[ -z "$SBATCH_CLUSTERS$SLURM_CLUSTERS" ] && echo Submitted batch job 7 on cluster far'
    tools(sbatch=submit, squeue=f"{note}; echo '7_0|FAILED|None'; echo '7_1|PENDING|Priority'", scancel=note)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(slurm._Task, "outcome", interrupt)
    assert sweep.run([0, 1], "--executor=slurm", *options)[0] == 130
    (script,) = sweep.folder.glob("runs/mine/slurm/*/*_submission.sh")
    named = [f"--clusters={cluster}"] if cluster else []
    assert [word for word in script.read_text().split() if word.startswith("--cluster")] == named
    followed, cancelled = (line.split() for line in (sweep.folder / "asked").read_text().splitlines())
    assert followed[4:-1] == cancelled == [f"--name={script.parent.name}", *named]


def test_a_cancellation_that_fails_gives_the_command_to_repeat(sweep, tools, monkeypatch):
    tools(sbatch="echo Submitted batch job 7")
    monkeypatch.setattr(slurm, "_queue", Mock(side_effect=KeyboardInterrupt))
    running = slurm.run_on_slurm(
        [Job(sweep.notebook, {}, sweep.jobs / "a")], slurm.Resources(sbatch={"cluster": "far"}), 1
    )
    advice = r"may go on. Run: scancel --name=unconfound-\w+ --clusters=far$"
    with pytest.warns(UnconfoundWarning, match=advice), pytest.raises(KeyboardInterrupt):
        next(running)


def test_a_default_in_the_environment_never_overrules_a_choice(monkeypatch):
    defaults = {"PARTITION", "TIMELIMIT", "MEM_PER_NODE", "ACCOUNT", "QOS"}
    for name in (*defaults, "JOB_NAME", "ARRAY_INX", "OUTPUT", "ERROR", "SIGNAL"):
        monkeypatch.setenv(f"SBATCH_{name}", "the site's")

    def passed(**chosen):
        variables = slurm.Resources(**chosen).site_variables()
        return {name.removeprefix("SBATCH_") for name, value in variables.items() if value == "the site's"}

    assert passed() == defaults
    assert passed(partition="big", minutes=5, memory="1G", sbatch={"account": "lab"}) == {"QOS"}


def test_a_refusal_is_said_once(sweep, tools):
    tools(sbatch="echo 'sbatch: error: invalid partition specified: big' >&2; exit 1")
    status, _, said = sweep.run([0], "--executor=slurm")
    assert (status, said.count("invalid partition"), "Slurm refused the jobs" in said) == (1, 1, True)


def test_a_task_is_over_only_when_it_has_left_the_queue(tmp_path, monkeypatch):
    tasks = {name: slurm._Task(Job(tmp_path, {}, tmp_path / name, ""), {}, tmp_path / name) for name in "abc"}
    write_json(tasks["a"].report, [1.0, "killed as it was preempted", False])

    def answers():
        yield None
        yield {name: ["PENDING", "PartitionTimeLimit"] for name in tasks}
        write_json(tasks["a"].report, [2.0, None, False])
        yield {"a": ["COMPLETED", ""]}  # b and c have been forgotten
        write_json(tasks["b"].report, [3.0, None, False])  # late, as on a network disk
        monkeypatch.setattr(slurm, "GRACE", 0.0)
        yield {}

    queue = answers()
    monkeypatch.setattr(slurm, "FIRST_PAUSE", 0.0)
    monkeypatch.setattr(slurm, "_queue", lambda _: next(queue))
    with pytest.warns(UnconfoundWarning) as warned:
        a, b, c = slurm.watch(dict(tasks), [], tmp_path)
    assert (a.error, b.error, "state unknown" in c.error, len(warned)) == (None, None, True, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--executor=slrum"], "Did you mean 'slurm'?"),
        (["--partition=big"], "need --executor slurm"),
        (["--executor=slurm", "--memory=32"], "as in 32G"),
        (["--executor=slurm", "--partition=a\nb"], "is no option of sbatch"),
        (["--executor=slurm", "--sbatch=array=1"], "is set for you"),
        (["--executor=slurm", "--sbatch=parsable"], "could not be followed"),
        (["--executor=slurm", "--sbatch=clusters"], "Write clusters=NAME"),
        (["--executor=slurm"], "There is no sbatch here"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(sweep, tools, options, message):
    status, _, said = sweep.run([0], *options)
    assert (status, said.count("\n"), message in said, (sweep.folder / "runs").exists()) == (1, 1, True, False)
