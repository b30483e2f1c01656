"""The scripts behind the side studies in docs/aims.md."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from unconfound.experiments.hypa_run import HypaRun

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
