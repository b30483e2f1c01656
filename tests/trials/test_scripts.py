"""The scripts behind the side studies in docs/aims.md."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from unconfound.data.cells import cell_of
from unconfound.evaluation.fairness import margin_gaps
from unconfound.evaluation.selection import auroc_within_groups
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.hypa_run import HypaRun

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")


def script(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "trials" / f"{name}.py"))


def test_the_normal_fit_agrees_with_the_counted_ausc_on_normal_margins():
    rules = script("lambda_rules")["RULES"]
    margins = np.random.default_rng(0).normal([[0], [-1], [2], [1]], [[1], [2], [1], [2]], (4, 5000))
    counted = rules["reweighted"](margins, 0.2)
    assert [rules[name](margins, 0.2) for name in ("normal", "normal_by_group")] == pytest.approx(
        [counted] * 2, abs=0.01
    )


def test_a_rule_is_judged_on_rows_that_it_did_not_see():
    compare, rng = script("lambda_rules")["compare"], np.random.default_rng(0)
    cells = np.tile(np.arange(4), 40)
    luck = compare({at: rng.normal(size=160) for at in range(7)}, cells, 0.2, cuts=3)
    assert luck["best_held_out"] > luck.drop("best_held_out").max() + 0.02
    content = cells // 2 + rng.normal(0, 0.5, 160)
    offsets = compare({at: content + at * (cells % 2) for at in (-9, 0, 9)}, cells, 0.2, cuts=1)
    assert offsets["worst_group"] < offsets["reweighted"] == offsets["no_gap"] == offsets["best_held_out"]


def test_equal_cells_flatten_the_curve_of_a_bag_of_words():
    run = HypaRun("smoke", overrides={"hypa.rows.train": 600, "hypa.rows.test": 400})
    slope = script("bag_of_words")["trial"](run).query("metric == 'slope'").set_index("method")["value"]
    assert slope["bag-of-words-balanced"] < slope["bag-of-words"] - 0.02


def test_label_words_read_from_shared_states_agree_with_scoring_each_pair():
    run = HypaRun("smoke")
    pair, y, z = run.settings.label_words, run.column("test", "label"), run.column("test", "confounder")
    scored = auroc_within_groups(y, run.scores(run.start, "test"), z)
    found = script("wording")["trial"](run, "its own", [pair, pair[::-1]])["value"].tolist()
    assert found == pytest.approx([*scored, *(1 - auroc for auroc in scored)], abs=0.01)
    assert found[:2] != pytest.approx(found[2:], abs=0.02)


def test_gaps_separate_the_label_from_the_source_however_the_cells_are_mixed():
    cells = np.repeat(np.arange(4), [9, 1, 2, 7])
    margins = 3.0 * (cells // 2) - 0.5 * (cells % 2) + 1
    assert margin_gaps(margins, cells) == pytest.approx({"label_gap": 3, "source_gap": -0.5})


def test_the_coding_trial_starts_from_the_task_prompt_and_steps_both_ways():
    run = HypaRun("smoke")
    found = script("coding")["trial"](run).pivot(index="selection", columns="metric", values="value")
    assert found.loc["λ = 0", "validation_ausc"] == run.report(run.task.value, "validation").ausc
    gap = found["source_gap"]
    cells = cell_of(run.column("validation", "label"), run.column("validation", "confounder"))
    for name, varied, at in (("λ = 1", run, 1), ("Z swapped, λ = -1", run.vary({"coding": "swapped"}), -1)):
        real = margin_gaps(run.scores(run.task.value + at * varied.confounder.value, "validation"), cells)
        assert gap[name] - gap["λ = 0"] == pytest.approx(real["source_gap"] - gap["λ = 0"], rel=0.5)
    assert gap["λ = 1"] + gap["λ = -1"] == pytest.approx(2 * gap["λ = 0"], abs=1e-5)


def test_margins_can_answer_by_the_source_alone_and_still_rank_the_labels():
    y, z = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])
    found = script("wise")["describe"](y, 6.0 * z + y - 3.5, z)
    assert found == pytest.approx({"answers_by_source": 1, "auroc_inside": 1, "source_gap": 6, "spread": 0.5})


def test_the_first_epoch_trial_repeats_the_start_of_the_whole_run():
    run = CftRun("smoke", overrides={"cft.follow_fit": True, "cft.tuning.epochs": 3, "cft.tuning.linear_decay": True})
    first = script("first_epoch")["trial"](run).set_index("metric")["value"]
    curve = run.fit_curve("CFT")["f1_train"]
    assert first["f1_train"] == pytest.approx(curve.iloc[0])
    assert curve.iloc[0] != curve.iloc[-1]


def test_one_answer_for_every_text_hides_a_gap_that_centring_shows():
    y, z = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])
    found = script("one_answer")["describe"](y, 6.0 * z + y + 1, z)
    assert found == {
        "called_positive": 1,
        "delta_fpr": 0,
        "delta_tpr": 0,
        "delta_fpr_centred": 1,
        "delta_tpr_centred": 1,
    }


def test_the_one_answer_trial_reads_the_untuned_prompt_on_validation_rows():
    run = HypaRun("smoke")
    found = script("one_answer")["trial"](run).set_index(["method", "metric"])["value"]
    assert found["zero-shot", "called_positive"] == np.mean(run.scores(run.start, "validation") > 0)
    assert set(found.index.get_level_values("method")) == {"zero-shot", "LinPA"}


def test_the_pa_trial_adds_the_prompt_for_z_to_the_task_prompt():
    run = HypaRun("smoke")
    found = script("pa")["trial"](run).set_index(["method", "selection", "metric"])["value"]
    cells = cell_of(run.column("validation", "label"), run.column("validation", "confounder"))
    both = run.task.value + run.tuned_prompt("confounder").value - run.start
    by_hand = margin_gaps(run.scores(both, "validation"), cells)
    assert {name: found["PA", "λ = 1", name] for name in by_hand} == pytest.approx(by_hand, abs=1e-4)
    assert found["PA", "λ = 0", "source_gap"] == found["HyPA", "λ = 0", "source_gap"]


def test_the_few_rows_trial_counts_the_steps_of_the_prompt_that_it_scores():
    run = HypaRun("smoke", overrides={"hypa.task.epochs": 3, "hypa.task.batch_size": 16})
    found = script("few_rows")["trial"](run, "longer").set_index("metric")["value"]
    y, z = run.column("test", "label"), run.column("test", "confounder")
    assert found["steps"] == 3 * np.ceil(len(run.tables["train"]) / 16)
    assert tuple(found[["auroc_z0", "auroc_z1"]]) == auroc_within_groups(y, run.scores(run.task.value, "test"), z)
