import json
import os
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest

from unconfound import shift_report
from unconfound.cli import main

COLUMNS = ["--label", "outcome", "--confounder", "site"]
INSPECT, AUDIT = ["inspect", "--text", "note", *COLUMNS], ["audit", "--score", "p", *COLUMNS]


@pytest.fixture
def frame():
    y, z = np.divmod(np.repeat(range(4), [50, 250, 250, 50]), 2)
    margins = 2 * y - 2 * z + np.random.default_rng(0).normal(size=600)
    return pd.DataFrame(
        {
            "note": [f"café note {i % 590}" for i in range(600)],
            "outcome": np.array(["no", "yes"])[y],
            "site": np.array(["North", "Süd"])[z],
            "p": np.round(1 / (1 + np.exp(-margins)), 4),
        }
    )


@pytest.fixture
def run(tmp_path, capsys):
    def run(table, *arguments):
        path = tmp_path / "notes.csv"
        path.write_bytes(table if isinstance(table, bytes) else table.to_csv(index=False).encode())
        with pytest.raises(SystemExit) as stop:
            main([*arguments, str(path)])
        return (stop.value.code, *capsys.readouterr())

    return run


def test_inspect_counts_cells_alpha_and_duplicates(frame, run):
    status, out, err = run(frame, *INSPECT, "--json")
    found = json.loads(out)
    assert (status, err, found["rows"], found["alpha"]) == (0, "", 600, pytest.approx(0.2))
    assert found["cells"][1] == {"label": "no", "confounder": "Süd", "rows": 250, "distinct": 250}
    assert (found["duplicates"], found["conflicting_texts"], found["enough_rows"]) == (10, 10, False)
    assert "alpha = 0.2 (95% interval 0.155 to 0.259)" in run(frame, *INSPECT)[1]
    assert json.loads(run(frame, *INSPECT, "--json", "--positive-confounder", "north")[1])["alpha"] == pytest.approx(5)


def test_audit_reports_the_library_s_numbers(frame, run):
    status, out, err = run(frame, *AUDIT, "--alpha-train", "0.5", "--json")
    found, report = json.loads(out), shift_report(frame["outcome"], frame["p"], frame["site"], 0.5)
    assert (status, err) == (0, "")
    assert {name: found[name] for name in report.metrics()} == pytest.approx(report.metrics())
    rates = (frame["p"] > 0.5).groupby([frame["outcome"], frame["site"]]).mean()
    assert [*found["fpr"], *found["tpr"]] == pytest.approx(rates.tolist())
    assert f"{report.ood:.3f}" in run(frame, *AUDIT, "--alpha-train", "0.5")[1]


def test_margins_are_cut_at_zero_and_give_the_gaps_of_their_probabilities(frame, run):
    probabilities = json.loads(run(frame, *AUDIT, "--json")[1])
    margins = json.loads(run(frame.assign(p=frame["p"] - 0.5), *AUDIT, "--json")[1])
    assert margins == probabilities | {"threshold": 0}


def test_audit_doubts_scores_that_run_backwards_or_miss_the_threshold(frame, run):
    err = run(frame.assign(p=100 - frame["p"]), *AUDIT)[2]
    assert "give --positive-label" in err
    assert "Give --threshold" in err


@pytest.mark.parametrize("command", [INSPECT, AUDIT])
def test_a_spreadsheet_s_export_gives_the_clean_file_s_result(command, frame, run):
    messy = frame.rename(columns={"outcome": " Outcome", "site": "SITE "})
    messy.loc[599, " Outcome"] = "YES "
    content = "Ward notes\r\n\r\n" + messy.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n") + ";;;\r\n"
    status, out, err = run(content.encode("cp1252"), *command, "--json")
    assert (status, out) == run(frame, *command, "--json")[:2]
    assert [line.split(":")[0] for line in err.splitlines()] == ["warning"] * 4


@pytest.mark.parametrize(
    ("changes", "arguments", "cause"),
    [
        ({}, [*INSPECT, "--text", "notes"], "Did you mean 'note'?"),
        ({"outcome": "yes"}, INSPECT, "only one value"),
        ({"site": [*"ABC"] * 200}, INSPECT, "--positive-confounder"),
        ({"p": [np.inf] + [0.5] * 599}, AUDIT, "no finite number in 1 row, first at row 2"),
        ({}, [*AUDIT, "--alpha-train", "0"], "is impossible"),
        ({}, [*AUDIT, "--plot", "figure.doc"], "End the name in"),
    ],
)
def test_bad_input_is_one_line_and_status_one(changes, arguments, cause, frame, run):
    status, out, err = run(frame.assign(**changes), *arguments, "--json")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("command", "numbered"), [(INSPECT, ["inspect", "--text", "1"]), (AUDIT, ["audit", "--score", "4"])]
)
def test_a_file_with_apostrophes_and_no_header_gives_the_clean_file_s_result(command, numbered, frame, run):
    frame["note"] += ';"so" quiet'
    content = frame.to_csv(index=False, header=False, sep=";", quotechar="'").encode()
    numbered = [*numbered, "--label", "2", "--confounder", "3", "--json", "--quote", "'"]
    assert run(content, *numbered, "--header-row", "0") == run(frame, *command, "--json")
    status, _, err = run(content, *numbered)
    assert status == 1
    assert "give --header-row 0" in err.splitlines()[-1]


@pytest.mark.parametrize("command", [INSPECT, AUDIT])
def test_the_positive_label_is_printed(command, frame, run):
    signs = frame.replace({"no": "-", "yes": "+"})
    assert "The positive label is 'yes', against 'no'." in run(frame, *command)[1]
    assert "The positive label is '+', against '-'." in run(signs, *command)[1]
    assert json.loads(run(signs, *command, "--json", "--positive-label", "-")[1])["positive_label"] == "-"


def test_audit_draws_a_figure(frame, run, tmp_path):
    with matplotlib.rc_context():
        assert run(frame, *AUDIT, "--plot", str(tmp_path / "audit.svg"))[0] == 0
    drawn = (tmp_path / "audit.svg").read_text(encoding="utf-8")
    assert "training α = 0.2" in drawn
    assert "site = 'Süd'" in drawn


def test_neither_command_imports_torch_or_needs_a_unicode_terminal(frame, tmp_path):
    frame.to_csv(tmp_path / "notes.csv", index=False)
    script = f"""
import sys
from unconfound.cli import main
for command in {[INSPECT, [*AUDIT, "--plot", "audit.png"]]}:
    try:
        main([*command, "notes.csv"])
    except SystemExit as stop:
        assert stop.code == 0
print([name for name in ("pandas", "torch", "transformers") if name in sys.modules])
"""
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.endswith("['pandas']\n"), done.stderr
