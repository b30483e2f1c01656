"""Run records of format 1 still open. The folder was written once, and never changes."""

import json
import shutil
from pathlib import Path

import pytest

from unconfound.findings.tables import results_tables
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.jobs import Job, working_on
from unconfound.sweeps.results import collect, read_results, record

FORMAT_1 = Path(__file__).parent / "format_1"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_they_open_and_take_further_seeds(tmp_path, tiny_bert, monkeypatch):
    rows = record(FORMAT_1, tmp_path)
    assert rows.equals(read_results(FORMAT_1 / "results.csv"))
    assert "| SFT0 " in results_tables(read_results(tmp_path / "results.csv"))
    (path,) = (tmp_path / "records").glob("*.json")
    assert json.loads(path.read_text())["format_version"] == 1
    monkeypatch.setattr("unconfound.sweeps.run.with_commit", lambda _: tiny_bert)
    with working_on(Job(path, {}, tmp_path / "runs" / "jobs" / "later")) as work:
        CftRun("quick", seed=7, device="cpu").tidy("cft", {("SFT", "none"): {"f1_10": 1}}, folder=work)
    with working_on(Job(path, {}, tmp_path / "runs" / "jobs" / "stored")) as work:
        shutil.copy(path, work)
        shutil.copy(FORMAT_1 / "results.csv", work / f"{path.stem}.csv")
    assert set(collect(tmp_path / "runs", "quick")["seed"]) == {0, 7}
    shutil.rmtree(tmp_path / "runs" / "jobs" / "stored")
    collect(tmp_path / "runs", "quick")
    assert set(record(tmp_path / "runs", tmp_path)["seed"]) == {0, 7}
