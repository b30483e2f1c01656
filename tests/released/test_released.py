"""What version 0.1 offered still works. Its saved models are tested in ``tests/estimators/test_saving.py``."""

import json
import runpy
from pathlib import Path
from pkgutil import resolve_name

import matplotlib.pyplot as plt
import pytest

from unconfound.experiments.results import read_results, record
from unconfound.experiments.tables import results_tables
from unconfound.sweeps.cft_run import CftRun

HERE = Path(__file__).parent
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_every_name_that_it_exported_or_its_pages_imported_is_there():
    names = (HERE / "names.txt").read_text().split()
    assert len([resolve_name(name) for name in names]) > 150


@pytest.mark.parametrize(
    ("chapter", "table", "method"),
    [
        ("06_prompt_arithmetic", "results", "LinPA"),
        ("13_head_to_head", "recorded", "LEACE"),
        ("extending", "rows", "balanced-prompt"),
    ],
)
def test_its_chapters_run_unchanged(chapter, table, method, monkeypatch):
    monkeypatch.setenv("UNCONFOUND_PROFILE", "smoke")
    with plt.rc_context():
        found = runpy.run_path(str(HERE / "chapters" / f"{chapter}.py"))[table]
    plt.close("all")
    assert 0.3 < found.query("method == @method and metric == 'ausc'")["value"].iloc[0] < 1


def test_its_run_records_open_and_take_further_seeds(tmp_path, tiny_bert, monkeypatch):
    rows = record(HERE / "run", tmp_path)
    assert rows.equals(read_results(HERE / "run" / "results.csv"))
    assert "| SFT0 " in results_tables(read_results(tmp_path / "results.csv"))
    (path,) = (tmp_path / "records").glob("*.json")
    assert json.loads(path.read_text())["format_version"] == 1
    monkeypatch.setattr("unconfound.sweeps.run.model_source", lambda *_: tiny_bert)
    later = CftRun("quick", seed=7, device="cpu").tidy("cft", {("SFT", "none"): {"f1_10": 1}})
    assert later["run"][0] == path.stem.replace("seed0", "seed7")
