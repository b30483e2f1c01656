from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from unconfound import UnconfoundWarning, compare, shift_report
from unconfound.comparison.cost import Plan
from unconfound.comparison.split import TEST, split_table
from unconfound.comparison.verdict import judge
from unconfound.data.cells import cell_shares
from unconfound.errors import InputError, TrainingError
from unconfound.estimators.tasks import Coded
from unconfound.evaluation.bootstrap import resample
from unconfound.evaluation.shift import ALPHA_GRID, curve_metrics, weighted_auprc
from unconfound.methods.registry import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.UnconfoundWarning")
PAIR = {"HyPA": ["task-only"]}


def table_of(counts, groups=None):
    y, z = np.divmod(np.repeat(range(4), counts), 2)
    texts = [f"private {i}" for i in range(len(y))]
    return Coded.of(texts, np.array(["no", "yes"])[y], np.array(["a", "b"])[z], groups, None)


def verdict(split, scores, rivals, shortcut=False, resamples=40):
    return judge(split, scores, rivals, {}, shortcut, 0, resamples, 0)


@pytest.fixture(scope="module")
def split():
    return split_table(table_of([200, 800, 800, 200]))


@pytest.fixture(scope="module")
def margins(split):
    """Scores that lean on the confounder, and the same scores without the lean."""
    y, z = split.coded.rows.cells
    clean = 2 * y - 1 + np.random.default_rng(0).normal(size=len(y))
    return clean - 3 * z, clean


def test_every_row_but_the_test_rows_is_chosen_on_once_and_thinning_keeps_alpha(split):
    assert split.cells().to_numpy().tolist() == [[200, 160, 40], [800, 640, 160], [800, 640, 160], [200, 160, 40]]
    for fold in range(1, 5):
        unseen = split.coded.rows[split.held(TEST, fold)].texts
        assert sorted([*split.fit(fold).rows.texts, *unseen]) == sorted(split.coded.rows.texts)
    with pytest.warns(UnconfoundWarning, match="a random 500 of the 2,000"):
        thinned = split_table(split.coded, max_rows=500)
    assert (len(thinned.parts), thinned.alpha, split.alpha) == (500, 0.25, 0.25)
    with pytest.raises(InputError, match=r"label 'no' with confounder 'a' has 5 distinct texts.*Raise --max-rows"):
        split_table(split.coded, max_rows=50)
    assert split_table(table_of([2000] * 4)).folds == 1


def test_a_group_is_in_one_part():
    patients = np.random.default_rng(0).integers(150, size=1000)
    parts = split_table(table_of([100, 400, 400, 100], patients)).parts
    assert len(set(zip(patients, parts, strict=True))) == len(set(patients))
    assert np.bincount(parts) == pytest.approx([200] * 5, abs=30)


@pytest.mark.parametrize("decimals", [0, 9])
def test_a_fast_draw_equals_the_report_on_the_drawn_rows(decimals):
    rng = np.random.default_rng(0)
    cells, rows = np.arange(80) % 4, rng.integers(80, size=80)
    scores = (cells + 2 * rng.normal(size=80)).round(decimals)  # with and without ties
    shares = np.transpose([cell_shares(alpha) for alpha in [*ALPHA_GRID, 0.3, 1 / 0.3]])
    fast = weighted_auprc(cells, scores)(np.bincount(rows, minlength=80))(shares)
    report = shift_report(cells[rows] // 2, scores[rows], cells[rows] % 2, 0.3)
    np.testing.assert_allclose(fast[:-2], report.curve["auprc"])
    for name, value in curve_metrics(fast).items():
        assert abs(value) == pytest.approx(getattr(report, name))


def test_resamples_are_paired_and_as_wide_as_fresh_samples_vary(split):
    rng, rows = np.random.default_rng(1), split.frame(split.held(TEST))
    fresh = {str(i): rows["label"].to_numpy() + rng.normal(size=len(rows)) for i in range(100)}
    spread = np.std([report.ausc for report in resample(rows, fresh, 0.25, 0, 0).reports.values()])
    found = resample(rows, {"one": fresh["0"], "same ranking": 2 * fresh["0"]}, 0.25, 200, 0)
    interval = found.interval("one")
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * spread, rel=0.3)
    assert vars(found.interval("one", minus="same ranking")) == {"value": 0, "low": 0, "high": 0}


def test_a_method_must_beat_the_best_control(split, margins):
    leaning, clean = margins
    scores = {"task-only": leaning, "HyPA": clean, "PA": (leaning + clean) / 2}
    helped = verdict(split, scores, {"HyPA": ["task-only"], "PA": ["task-only"]})
    assert helped.recommendation.headline == "Use HyPA."
    assert "confirm the gain:" in helped.check
    scores = {"task-only": leaning, "shrunk-task": clean, "HyPA": clean}
    matched = verdict(split, scores, {"HyPA": ["task-only", "shrunk-task"]}).recommendation
    assert (matched.headline, matched.control) == ("No method helped.", "shrunk-task")


@pytest.mark.parametrize(
    ("shortcut", "noise", "expected"),
    [
        (True, {}, "logit-adjusted on words"),
        (False, {}, "plain on words"),
        (True, {"logit-adjusted on words": 1.5, "DFR on words": 1.5}, "plain on words"),
        (True, {"logit-adjusted on words": 1.5, "plain on words": 1.5}, "DFR on words"),
    ],
)
def test_where_there_is_a_shortcut_the_proven_cure_is_used_unless_another_model_is_clearly_better(
    split, margins, shortcut, noise, expected
):
    rng, rivals = (
        np.random.default_rng(1),
        {f"{cure} on words": ["plain on words"] for cure in ("DFR", "logit-adjusted")},
    )
    scores = {name: margins[1] + noise.get(name, 0.1) * rng.normal(size=2000) for name in ["plain on words", *rivals]}
    assert verdict(split, scores, rivals, shortcut, 200).recommendation.best == expected


@pytest.mark.parametrize(("sharper", "expected"), [(0.02, "logit-adjusted on words"), (2, "HyPA")])
def test_a_slow_method_meets_the_cheap_winner_on_its_one_fold(split, margins, sharper, expected):
    (leaning, clean), scored = margins, np.where(split.parts <= 1, 0, np.nan)
    scores = {"plain on words": leaning, "logit-adjusted on words": clean, "task-only": leaning + scored}
    scores["HyPA"] = clean + sharper * split.coded.rows.labels + np.sin(np.arange(2000)) / 5 + scored
    advice = verdict(split, scores, {"logit-adjusted on words": ["plain on words"], **PAIR}, True).recommendation
    assert (advice.best, advice.helped) == (expected, ("logit-adjusted on words", "HyPA"))


@pytest.mark.parametrize(("rare", "expected"), [(20, None), (25, "HyPA")])
def test_a_handful_of_rows_recommends_nothing(rare, expected):
    split = split_table(table_of([rare, 100, 100, rare]))
    (y, z), scored = split.coded.rows.cells, np.where(split.parts <= 1, 0, np.nan)
    advice = verdict(split, {"task-only": scored - z, "HyPA": scored + y}, PAIR).recommendation
    assert (advice.method, "too few" in advice.reason) == (expected, expected is None)


def test_many_cures_that_do_nothing_seldom_produce_a_winner():
    split, winners, alone = split_table(table_of([100] * 4)), 0, 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        base = 2 * split.coded.rows.labels - 1 + rng.normal(size=400)
        scores = {str(i): base + 0.3 * rng.normal(size=400) for i in range(12)}
        advice = verdict(split, scores, {name: ["0"] for name in list(scores)[1:]}, resamples=100).recommendation
        single = verdict(split, {"0": scores["0"], "1": scores["1"]}, {"1": ["0"]}, resamples=100).recommendation
        widths = [each.gains["1"].high - each.gains["1"].low for each in (advice, single)]
        winners, alone = winners + (advice.method is not None), alone + (widths[0] > 1.15 * widths[1])
    assert (winners <= 1, alone) == (True, 6)


def test_the_test_rows_have_no_say(split, margins):
    (leaning, clean), chosen_on = margins, split.parts != TEST
    honest = verdict(split, {"task-only": leaning, "HyPA": clean}, PAIR)
    fades = verdict(split, {"task-only": leaning, "HyPA": np.where(chosen_on, clean, -clean)}, PAIR)
    assert (fades.recommendation, fades.calibrations) == (honest.recommendation, honest.calibrations)
    assert "do not confirm" in fades.check
    late = verdict(split, {"task-only": leaning, "HyPA": np.where(chosen_on, leaning, clean)}, PAIR)
    assert late.recommendation.method is None
    assert "favour HyPA" in late.check


def test_the_budget_covers_all_methods_together():
    seconds = {"CFT": 600.0, "HyPA": 1500.0}
    assert [Plan(seconds, minutes).affordable for minutes in (5, 30, 35)] == [[], ["CFT"], ["CFT", "HyPA"]]
    assert Plan(seconds, 30).lines()[1].startswith("HyPA and its controls: about 25 minutes, skipped")


def test_the_report_stands_alone_and_users_text_stays_text(shortcut_rows):
    markup = "<mark>a & b</mark> {{ 7 * 7 }} $\\frac$"
    rows = shortcut_rows(600, 0.8, 0).replace({"label": {"bad": markup}, "source": {"film": markup}})
    columns = {"text": "text", "label": "label", "confounder": "source"}
    result = compare(rows, **columns, methods="logit-adjusted", learners="words", resamples=40)
    tags, links, words, parser = set(), [], [], HTMLParser()
    parser.handle_starttag = lambda tag, found: (
        tags.add(tag),
        links.extend(v for k, v in found if k in ("src", "href")),
    )
    parser.handle_data = words.append
    parser.feed(replace(result, about={"table": markup}, notes=[markup]).html())
    assert not tags & {"mark", "script", "link"}
    assert words.count(markup) >= 6
    assert [link.split(";")[0] for link in links] == ["data:image/svg+xml"] * 4
    assert f"{result.comparison.table().loc['plain on words', 'ausc']:.3f}" in words
    assert "n0x" not in "".join(words)


def test_the_first_rows_of_a_given_split_stand_for_all_even_if_the_table_is_sorted():
    coded = table_of([400] * 4)
    task, held = coded.task(0.2, 0, (np.arange(0, 1600, 2), np.arange(1, 1600, 2)))
    assert held.tolist() == list(range(1, 1600, 2))
    assert sorted(task.train.texts) == sorted(coded.rows.texts[::2])
    for y, z in (task.train[:200].cells, task.validation[:200].cells):
        assert np.bincount(2 * y + z) == pytest.approx([50] * 4, abs=20)


def test_a_method_that_fails_loses_no_other_result(shortcut_rows, monkeypatch):
    def diverge(learner, task):
        raise TrainingError("It diverged.")

    monkeypatch.setitem(METHODS, "balanced", replace(METHODS["balanced"], recipe=diverge))
    rows, columns = shortcut_rows(600, 0.8, 0), {"text": "text", "label": "label", "confounder": "source"}
    rows["label"] = rows["label"] == "bad"
    with pytest.warns(UnconfoundWarning, match="balanced on words is left out. It diverged"):
        result = compare(rows, **columns, methods="balanced,logit-adjusted", learners="words", resamples=40)
    assert result.failures == ["balanced on words is left out. It diverged."]
    assert result.html().count("It diverged") == 1
    assert np.mean(result.best.predict(rows["text"]) == rows["label"]) > 0.7
