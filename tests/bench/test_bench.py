import json

import pytest

from unconfound.backend.runtime import choose_runtime
from unconfound.bench import hypa, tables
from unconfound.bench.report import run_parts
from unconfound.bench.timing import Bench
from unconfound.cli import main
from unconfound.errors import UnconfoundError
from unconfound.hypa.packed import PackedBackbone


def test_json_holds_the_ratios_and_nothing_else_is_printed(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["bench", "--tiny", "--json", "--repeats", "1", "--device", "cpu"])
    report = json.loads(capsys.readouterr().out)
    assert stop.value.code == 0
    assert {"phase1_short", "scoring", "phase1_long", "phase2", "protocol", "cft_step"} <= report["ratios"].keys()
    assert report["ratios"] == {key: row["usual"] / row["ours"] for key, row in report["rows"].items()}
    assert report["rows"]["protocol"]["extrapolated"]
    assert 0 < max(report["disagreement"].values()) < 1e-4


def test_the_optional_parts_run():
    report = run_parts(Bench(choose_runtime("cpu"), repeats=1, tiny=True), ["corpus", "convergence", "scaling"])
    assert report.ratios.keys() == {"corpus_run", "cft_equal_loss"}
    assert 1 < report.figures["tenfold_batch_memory"] <= 10  # bytes kept for the backward pass, so not a timing


def test_the_parts_for_a_users_table_run_and_agree_with_their_peers(monkeypatch):
    monkeypatch.setattr(tables, "in_new_process", lambda work, *given: (work(*given), 1.0))
    report = run_parts(Bench(choose_runtime("cpu"), repeats=1, tiny=True), ["embedding", "words", "sources"])
    assert report.ratios.keys() == report.disagreement.keys() == {"embedding", "words"}
    assert report.figures["words_ours_accuracy"] > 0.7
    assert "sources_200_rows_seconds" in report.figures


def test_no_ratio_is_given_for_a_wrong_answer(monkeypatch):
    right = PackedBackbone.margins
    monkeypatch.setattr(PackedBackbone, "margins", lambda *arguments: 1.001 * right(*arguments))
    bench = Bench(choose_runtime("cpu"), repeats=1, tiny=True)
    with pytest.raises(UnconfoundError, match=r"disagree on phase1_short margins \(ours\)"):
        hypa.run(bench)
    assert not bench.report.rows


def test_the_tables_texts_have_a_hundred_words_and_a_shortcut():
    table = tables.table_of(500)
    assert set(table["text"].str.split().str.len()) == {100}
    assert 0.72 < (table["label"] == table["source"]).mean() < 0.88


def test_a_whole_run_is_the_sum_of_its_passes():
    steps = {"usual": [16, 48], "careful": [16, 16], "ours": [8, 8]}  # seconds for 8 rows, in each round
    scores = {"usual": [6], "careful": [4], "ours": [2]}
    costs = hypa._costs(steps, scores, 2, {"usual": [40], "careful": [24], "gradients": [56], "epochs": [400]})
    row = hypa._run_row("work", costs, task=1, tangent=10, gradients=100, score=1000, tangent_score=10_000)
    assert (row.usual, row.careful, row.ours) == (4 + 50 + 3000 + 30_000, 2 + 30 + 2000 + 20_000, 1 + 5 + 700 + 1000)
