from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from unconfound import UnconfoundWarning, shift_report
from unconfound.comparison import Plan, fit_on, judge, method_scores, render_report, split_examples
from unconfound.data.tables import Examples, load_examples
from unconfound.errors import InputError
from unconfound.evaluation.bootstrap import metrics_of, redrawn_auprc, resample

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.UnconfoundWarning")


def examples_of(counts):
    y, z = np.divmod(np.repeat(range(4), counts), 2)
    return Examples([f"private {i}" for i in range(len(y))], y, z, np.empty(0), ("no", "yes"), ("a", "b"), 0)


@pytest.fixture(scope="module")
def split():
    return split_examples(examples_of([200, 800, 800, 200]))


@pytest.fixture(scope="module")
def margins(split):
    """Scores that lean on the confounder, and the same scores without the lean."""
    rows = pd.concat([split.choice, split.test])
    clean = (2 * rows["label"] - 1 + np.random.default_rng(0).normal(size=len(rows))).to_numpy()
    return clean - 3 * rows["confounder"].to_numpy(), clean


def test_the_parts_share_no_text_and_keep_alpha():
    examples = examples_of([201, 800, 800, 200])
    examples.texts[0] = " PRIVATE 1"
    with pytest.warns(UnconfoundWarning, match="Left out 1 row whose text repeats"):
        split = split_examples(examples)
    assert split.cells().to_numpy().tolist() == [[120, 40, 40], [480, 160, 160], [480, 160, 160], [120, 40, 40]]
    assert len({text.split()[1] for text in [*split.fit["text"], *split.held_out_texts]}) == 2000
    with pytest.warns(UnconfoundWarning, match="a random 500 of the 2,000"):
        thinned = split_examples(examples, max_rows=500)
    assert (thinned.cells().to_numpy().sum(), thinned.alpha, split.alpha) == (500, 0.25, 0.25)
    with pytest.raises(InputError, match=r"Label 'no' with confounder 'a' has 5 distinct texts.*Raise --max-rows"):
        split_examples(examples, max_rows=50)


@pytest.mark.parametrize("decimals", [0, 9])
def test_a_fast_draw_equals_the_report_on_the_drawn_rows(decimals):
    rng = np.random.default_rng(0)
    cells, rows = np.arange(80) % 4, rng.integers(80, size=80)
    scores = (cells + 2 * rng.normal(size=80)).round(decimals)  # with and without ties
    fast = redrawn_auprc(cells, scores, 0.3)(np.bincount(rows, minlength=80))
    report = shift_report(cells[rows] // 2, scores[rows], cells[rows] % 2, 0.3)
    np.testing.assert_allclose(fast[:-2], report.curve["auprc"])
    for name, value in metrics_of(fast).items():
        assert value == pytest.approx(getattr(report, name))


def test_resamples_are_paired_and_as_wide_as_fresh_samples_vary(split):
    rng, rows = np.random.default_rng(1), split.test
    fresh = {str(i): rows["label"].to_numpy() + rng.normal(size=len(rows)) for i in range(100)}
    spread = np.std([report.ausc for report in resample(rows, fresh, 0.25, 0, 0).reports.values()])
    found = resample(rows, {"one": fresh["0"], "same ranking": 2 * fresh["0"]}, 0.25, 200, 0)
    interval = found.interval("one")
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * spread, rel=0.3)
    assert vars(found.interval("one", minus="same ranking")) == {"value": 0, "low": 0, "high": 0}


def test_a_method_must_beat_the_best_control(split, margins):
    leaning, clean = margins
    helped = judge(split, {"task-only": leaning, "HyPA": clean, "CFT": (leaning + clean) / 2}, 40)
    assert helped.recommendation.headline == "Use HyPA."
    assert "confirm the gain:" in helped.check
    matched = judge(split, {"task-only": leaning, "shrunk-task": clean, "HyPA": clean}, 40).recommendation
    assert (matched.headline, matched.control) == ("No method helped.", "shrunk-task")


@pytest.mark.parametrize(("rare", "expected"), [(20, None), (25, "CFT")])
def test_a_handful_of_rows_recommends_nothing(rare, expected):
    split = split_examples(examples_of([rare, 100, 100, rare]))
    rows = pd.concat([split.choice, split.test])
    advice = judge(split, {"SFT": -rows["confounder"], "CFT": rows["label"]}, 40).recommendation
    assert (advice.method, "too few" in advice.reason) == (expected, expected is None)


def test_the_test_rows_have_no_say(split, margins):
    (leaning, clean), chosen_on = margins, np.arange(len(margins[0])) < len(split.choice)
    honest = judge(split, {"SFT": leaning, "CFT": clean}, 40)
    fades = judge(split, {"SFT": leaning, "CFT": np.where(chosen_on, clean, -clean)}, 40)
    assert fades.recommendation == honest.recommendation
    assert "do not confirm" in fades.check
    late = judge(split, {"SFT": leaning, "CFT": np.where(chosen_on, leaning, clean)}, 40)
    assert late.recommendation.method is None
    assert "favour CFT" in late.check


def test_scores_are_for_the_positive_label_when_it_sorts_first(make, notes):
    split = split_examples(load_examples(notes, text="note", label="outcome", confounder="site", positive_label="ill"))
    scores = method_scores(split, fit_on(split, make("cft", epochs=8)))
    assert (judge(split, scores, 40).table().loc[["SFT", "CFT"], "in_distribution"] > 0.8).all()


def test_the_budget_covers_all_methods_together():
    seconds = {"CFT": 600.0, "HyPA": 1500.0}
    assert [Plan(seconds, minutes).affordable for minutes in (5, 30, 35)] == [[], ["CFT"], ["CFT", "HyPA"]]
    assert Plan(seconds, 30).lines()[1].startswith("HyPA and its controls: about 25 minutes, skipped")


def test_the_report_stands_alone_and_users_text_stays_text(split, margins):
    markup = "<mark>a & b</mark> {{ 7 * 7 }} $\\frac$"
    named = replace(split, label_values=(markup, "yes"), confounder_values=("a", markup))
    comparison = judge(named, {markup: margins[0], "HyPA": margins[1]}, 40)
    tags, links, words, parser = set(), [], [], HTMLParser()
    parser.handle_starttag = lambda tag, found: (
        tags.add(tag),
        links.extend(v for k, v in found if k in ("src", "href")),
    )
    parser.handle_data = words.append
    parser.feed(render_report(comparison, about={"table": markup}, notes=[markup]))
    assert not tags & {"mark", "script", "link"}
    assert words.count(markup) >= 6
    assert [link.split(";")[0] for link in links] == ["data:image/svg+xml"] * 4
    assert f"{comparison.table().loc['HyPA', 'ausc']:.3f}" in words
    assert "private" not in "".join(words)
