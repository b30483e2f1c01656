"""What ``fit``, ``predict`` and ``compare`` share with the other commands: how a table is read, and its labels."""

import json
from dataclasses import fields
from importlib import import_module
from inspect import signature

import pytest

from unconfound import read_table
from unconfound.cli import COMMANDS, main
from unconfound.data.tables import Layout

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")

READING = ["--header-row", 0, "--quote", "'"]
COLUMNS = ["--text", 1, "--label", 2]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [f"'-film {i};\"so\" {['good', 'bad'][i % 2]}';{'+-'[i % 2]};{'ab'[i // 2 % 2]}\n" for i in range(80)]
    (tmp_path / "t.csv").write_text("".join(rows))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert stop.value.code == 0, err
        return out

    return run


def test_every_way_to_read_a_table_takes_the_whole_layout():
    readers = [read_table, *(import_module(f"unconfound.cli.{name}").command for name in COMMANDS)]
    taken = [set(signature(each).parameters) for each in readers if "delimiter" in signature(each).parameters]
    assert len(taken) >= 6
    assert [{field.name for field in fields(Layout)} - names for names in taken] == [set()] * len(taken)


def test_signs_as_labels_pass_from_fit_through_predict_to_audit(run, tiny_bert):
    training = ["--method", "cft", "--model", tiny_bert, "--epochs", 1, "--max-length", 12, "--device", "cpu"]
    assert "The positive label is '+', against '-'." in run("fit", "t.csv", *READING, *COLUMNS, *training, "--out", "m")
    assert "the positive label '+'" in run("predict", "m", "t.csv", *READING, "--text", 1, "--out", "p.csv")
    audit = ["audit", "p.csv", "--score", "score", "--label", 2, "--confounder", 3, "--positive-label", "+", "--json"]
    assert json.loads(run(*audit))["label_values"] == ["-", "+"]
    assert read_table("p.csv")[["1", "2", "3"]].equals(read_table("t.csv", header_row=0, quote="'"))


def test_compare_names_the_positive_label_before_it_trains(run, tiny_bert):
    plan = ["--methods", "cft", "--cft-model", tiny_bert, "--device", "cpu", "--out", "c", "--dry-run"]
    out = run("compare", "t.csv", *READING, *COLUMNS, "--confounder", 3, *plan)
    assert "The positive label is '+', against '-'." in out


def test_estimators_choose_the_same_label_and_keep_their_classes_sorted():
    from unconfound.estimators.tasks import code_classes

    codes, classes, place = code_classes(["unhappy", "happy"], None)
    assert (codes.tolist(), classes.tolist(), place) == ([0, 1], ["happy", "unhappy"], 0)
    assert code_classes(["unhappy", "happy"], "unhappy")[2] == 1
