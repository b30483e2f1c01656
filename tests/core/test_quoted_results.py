"""The numbers in the README and the docs, in tables and in sentences, are those of ``results/``."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from unconfound.bench.report import ratio_table
from unconfound.bench.timing import Report, Row
from unconfound.evaluation.statistics import student_interval
from unconfound.findings.claims.engine import VERDICTS
from unconfound.findings.study_tables.aims import ORACLE_GAP, aims_table
from unconfound.findings.study_tables.layout import by_metric, labelled, markdown
from unconfound.findings.study_tables.leaderboard import overview
from unconfound.findings.tables import results_tables
from unconfound.sweeps.results import read_results, study_of

ROOT = Path(__file__).parents[2]
GPT2, MINILM = "openai-community/gpt2", "sentence-transformers/all-MiniLM-L6-v2"
NO_RESULTS = r"[αλ] = -?\d\.\d+|Python 3\.11|2\.0 GHz|4\.5 GB"  # settings, and the machine's own figures


def text(path):
    return (ROOT / path).read_text(encoding="utf-8")


def table_lines(markdown):
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in markdown.splitlines() if line[:1] == "|"]


def study(name, profile="laptop"):
    rows = read_results(ROOT / f"results/{profile}/results.csv")
    return rows[study_of(rows) == name]


def test_the_documents_show_the_recorded_results():
    rows = read_results(ROOT / "results/quick/results.csv")
    assert results_tables(rows) in text("docs/results.md")
    assert results_tables(rows) in text("figures/quick/tables.md")
    ausc = by_method(study("hypa", "quick"), "ausc")
    for control in ("zero-shot", "task-only", "shrunk-task"):
        leads = (ausc["HyPA"] - ausc[control]).map("{:+.3f}".format).groupby("setting").agg(", ".join)
        assert [control, *leads] in table_lines(text("docs/results.md"))


def test_the_results_page_shows_the_leaderboard():
    assert overview(read_results(ROOT / "results/leaderboard/results.csv")).markdown() in text("docs/results.md")


def table_1():
    """A line for each method, and a column for each recorded cell."""
    rows = study("hypa").query("metric == 'ausc' and selection != 'oracle'")
    rows = rows[(rows["method"] != "LinPA") | (rows["selection"] != "none")]
    mean = rows.groupby(["method", "benchmark", "setting", "selection"])["value"].mean().sort_index(ascending=False)
    cells = mean.map("{:.3f}".format).groupby(["method", "benchmark", "setting"]).agg(" / ".join)
    methods = ("zero-shot", "task-only", "shrunk-task", "PA", "LinPA", "HyPA")
    return [[method, *cells[method]] for method in methods]


def cft_table():
    mean = study("cft").groupby(["method", "benchmark", "metric"])["value"].mean().unstack()
    cells = mean.apply(lambda own: "{f1_90:.1f} → {f1_10:.1f} ({auroc_10:.2f})".format(**own), axis=1)
    return [[method, *cells[method]] for method in ("SFT", "SWA", "CFT", "CFT-adjusted")]


def contest_table():
    ausc = study("contest").query("metric == 'ausc'").groupby(["benchmark", "backbone", "method"])["value"].mean()
    sides = {GPT2: ("GPT-2", "task-only", "HyPA"), MINILM: ("MiniLM", "SFT", "CFT")}
    cures = ("JTT", "DFR", "back-door", "LEACE", "balanced")
    return [
        [shown, name, *(f"{ausc[benchmark, backbone, method]:.3f}" for method in (*own, *cures))]
        for benchmark, shown in (("movie_reviews", "natural"), ("amazon_polarity_sample", "injected"))
        for backbone, (name, *own) in sides.items()
    ]


@pytest.mark.parametrize("table", [table_1, cft_table, contest_table])
def test_the_readme_shows_the_recorded_tables(table):
    assert [line for line in table() if line not in table_lines(text("README.md"))] == []


def trial_tables():
    rows = read_results(ROOT / "results/trials.csv")
    rules, cft = rows["recipe"] == "rules", study_of(rows).isin(["cft", "contest"])
    shift = labelled(rows[~rules & ~cft & ~rows["recipe"].isin(["wording", "coding"])])
    metrics = ["in_distribution", "ood", "ausc", "auroc_z0", "auroc_z1"]
    tables = {name: by_metric("", own, ["recipe", "method"], metrics) for name, own in shift.groupby("benchmark")}
    tables["rules"] = by_metric("", rows[rules], ["selection"], ["held_out_ausc"])
    for recipe, own in rows[cft].groupby("recipe"):
        tables[recipe] = by_metric("", own, ["setting", "method"], ["f1_90", "f1_50", "f1_10"])
    tables["aims"] = aims_table(read_results(ROOT / "results/laptop/results.csv"))
    return {name: markdown(table.header, table.lines) for name, table in tables.items()}


def test_the_aims_page_shows_every_trial_and_outcome():
    page, rows = text("docs/aims.md"), read_results(ROOT / "results/trials.csv")
    assert [name for name, table in trial_tables().items() if table not in page] == []
    assert [recipe for recipe in rows["recipe"].unique() if f"`{recipe}`" not in page] == []


def coding_table():
    """Each cell holds the seeds in order."""
    rows = read_results(ROOT / "results/trials.csv").query("recipe == 'coding'").sort_values("seed", kind="stable")
    shown = {"label_gap": "{:.2f}", "source_gap": "{:+.2f}", "validation_ausc": "{:.3f}"}
    return [
        [step, *(", ".join(own.loc[own["metric"] == name, "value"].map(form.format)) for name, form in shown.items())]
        for step, own in rows.groupby("selection", sort=False)
    ]


def test_the_results_page_shows_the_coding_trial():
    assert len(coding_table()) == 4
    assert [line for line in coding_table() if line not in table_lines(text("docs/results.md"))] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("results/bench/*.json")), ids=lambda path: path.name)
def test_the_performance_page_shows_the_recorded_benchmark(path):
    report = Report(rows={name: Row(**row) for name, row in json.loads(text(path))["rows"].items()})
    shown = table_lines(text("docs/performance.md"))
    assert all(line in shown for line in table_lines(ratio_table(report))[2:])


def test_the_performance_page_quotes_the_benchmarks_other_figures():
    reports = [json.loads(text(f"results/bench/{name}.json")) for name in ("default", "convergence", "scaling")]
    found = {name: value for report in reports for name, value in (report["figures"] | report["ratios"]).items()}
    phrases = [
        f"disagreement was {max(reports[0]['disagreement'].values()):.0e}",
        "({phase2_gradients_seconds:.1f} s a batch)",
        "takes {phase2_step_ms:.1f} ms",
        "is {cft_step_over_sft_step:.2f} times",
        "({cft_equal_loss_seed0:.3f}) {cft_equal_loss:.2f} times as soon",
        "at {phase1_short_flop_share:.0%} of a large",
        "({phase1_short_product_gflops:.0f} GFLOP/s), and at {phase1_long_flop_share:.0%}",
        "step's time | {tenfold_batch_time:.1f}",
        "backward pass | {tenfold_batch_memory:.1f}",
        "32) | the time | {tenfold_scored_rows_time:.1f}",
        "8) | the time | {tenfold_gradient_rows_time:.1f}",
        "at {phase2_10000_rows_peak_gb:.1f} GB and takes {phase2_10000_rows_epoch_seconds:.1f} s",
        "{phase2_1000_rows_peak_gb:.1f} GB and {phase2_1000_rows_epoch_seconds:.1f} s",
    ]
    page = " ".join(text("docs/performance.md").split())
    assert [phrase for phrase in phrases if phrase.format(**found) not in page] == []


def by_method(rows, metric, selections=("none", "reweighted")):
    """A column for each method, and a line for each run."""
    rows = rows[(rows["metric"] == metric) & rows["selection"].isin(selections)]
    return rows.pivot(index=["benchmark", "setting", "backbone", "seed"], columns="method", values="value")


def readme_phrases():
    verdicts = pd.read_csv(ROOT / "results/claims.csv")["verdict"].tolist()
    yield f"[{len(verdicts)} claims]"
    yield ", ".join(f"{verdicts.count(name)} {name}" for name in VERDICTS)
    rows = study("hypa").query("method != 'LinPA' or selection != 'none'")
    best = by_method(rows, "ausc").groupby(["benchmark", "setting"]).mean().idxmax(axis=1)
    yield f"LinPA is highest in {(best == 'LinPA').sum()} of the {len(best)} columns"
    ratios = json.loads(text("results/bench/default.json"))["ratios"]
    yield f"{ratios['phase1_short']:.1f} times as fast as PEFT's"
    yield f"100 epochs, {ratios['protocol']:.0f} times"
    yield f"A CFT step is {ratios['cft_step']:.1f} times"


def laptop_phrases():
    claims = pd.read_csv(ROOT / "results/claims.csv").set_index("id")
    yield f"SFT loses {claims.loc['cft-shortcut', 'effect']:.1f} points"
    span = "{interval_low:+.1f} to {interval_high:+.1f}"
    yield ("by {effect:+.1f} points (95% interval " + span + ") with the suffix").format(**claims.loc["cft-beats-sft"])
    yield ("by {effect:+.1f} (" + span + ") with the source tag").format(**claims.loc["cft-beats-all"])
    tuned = by_method(study("hypa"), "in_distribution", ["none"]).loc["hatexplain"].mean()
    yield f"on HateXplain**, by {tuned['task-only'] - tuned['LinPA']:.3f}"
    inside = by_method(study("hypa"), "auroc_z0").loc["hate_speech", "task-only"].groupby("setting").mean()
    yield "an AUROC of {:.2f} at α = 0.2 and {:.2f} at α = 5".format(*inside)
    assert (by_method(study("cft"), "f1_10").idxmax(axis=1) == "CFT-adjusted").all()
    yield "CFT-adjusted is the best method at 10% in every run"


def test_the_advice_follows_from_the_head_to_head():
    ausc = by_method(study("contest"), "ausc")
    plain, paper = ausc["task-only"].fillna(ausc["SFT"]), ausc["HyPA"].fillna(ausc["CFT"])
    gains = ausc.sub(plain, axis=0).groupby(["benchmark", "backbone"])  # injected first; then GPT-2 first
    mean, clear = gains.mean(), gains.agg(lambda own: own.notna().all() and student_interval(own).low > 0)
    assert (
        ausc[["back-door", "LEACE", "balanced"]].sub(paper, axis=0).groupby(["benchmark", "backbone"]).mean() > 0
    ).all(axis=None)
    assert mean.idxmax(axis=1).tolist() == ["back-door", "balanced", "LEACE", "balanced"]
    assert clear["DFR"].tolist() == clear["LEACE"].tolist() == clear["back-door"].tolist() == [False, True, True, False]
    assert clear["balanced"].tolist() == [True, True, False, False]
    assert not clear[["HyPA", "CFT", "balanced-tangent"]].any(axis=None)
    assert (mean["JTT"] < 0).sum() == 3
    assert student_interval(gains.get_group(("movie_reviews", MINILM))["CFT"]).high < 0


def quick_phrases():
    inside = study("hypa", "quick").query("metric in ['auroc_z0', 'auroc_z1']")["value"]
    yield f"never below {inside.min():.2f}"
    f1 = by_method(study("cft", "quick").query("setting == 'suffix=0.9'"), "f1_10")
    yield "CFT's F1 at 10% is {:.1f}, {:.1f} and {:.1f} over".format(*f1["CFT"])
    yield "SFT's {:.1f}, {:.1f} and {:.1f}.".format(*f1["SFT"])


def aims_phrases():
    rules = read_results(ROOT / "results/trials.csv").query("recipe == 'rules'").groupby("selection")["value"].mean()
    honest = rules.drop("best_held_out")
    assert rules["best_held_out"] - honest.max() > ORACLE_GAP
    yield f"No rule comes within {ORACLE_GAP} of that bound"
    yield f"lead `reweighted` by {honest.max() - honest['reweighted']:.3f} at most"
    f1 = by_method(study("contest"), "f1_10").loc["amazon_polarity_sample", "suffix=0.9", MINILM]
    yield "its seeds score {:.1f}, {:.1f} and {:.1f},".format(*f1["balanced"])
    yield f"DFR on the same encoder averages {f1['DFR'].mean():.1f}"


@pytest.mark.parametrize(
    ("page", "sources"),
    [
        ("README.md", [readme_phrases]),
        ("docs/results.md", [laptop_phrases, quick_phrases]),
        ("docs/aims.md", [aims_phrases]),
    ],
)
def test_every_decimal_in_a_pages_sentences_is_computed_from_the_results(page, sources):
    prose = " ".join(re.sub(r"(?s:```.*?```)|(?m:^(\|.*|\*\*[\w: ]+, \w+=.*)$)|(?<=\])\(.*?\)", "", text(page)).split())
    phrases = [phrase for source in sources for phrase in source()]
    assert [phrase for phrase in phrases if phrase not in prose] == []
    rest = re.sub("|".join([*map(re.escape, phrases), NO_RESULTS]), "", prose)
    assert re.findall(r".{,30}\d*\.\d+", rest) == []
