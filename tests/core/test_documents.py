"""The committed notebooks, tables and links are what they claim to be."""

import json
import re
from pathlib import Path

import jupytext
import pandas as pd
import papermill
import pytest

from unconfound.bench.report import ratio_table
from unconfound.bench.timing import Report, Row
from unconfound.experiments.profiles import load_profile
from unconfound.experiments.results import read_results, study_of
from unconfound.experiments.study_tables.aims import aims_table
from unconfound.experiments.study_tables.layout import by_metric, labelled, markdown
from unconfound.experiments.tables import results_tables

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted({path.with_suffix("") for path in ROOT.glob("notebooks/*.*") if path.suffix in (".py", ".ipynb")})
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text(path):
    return (ROOT / path).read_text(encoding="utf-8")


def table_lines(markdown):
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in markdown.splitlines() if line[:1] == "|"]


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.name)
def test_a_chapter_is_in_step_with_its_source_and_was_executed(chapter):
    path = chapter.with_suffix(".ipynb")
    notebook, source = jupytext.read(path), jupytext.read(chapter.with_suffix(".py"))
    assert [cell.source for cell in notebook.cells] == [cell.source for cell in source.cells]
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert code[0].metadata["tags"] == ["parameters"]
    assert len(papermill.inspect_notebook(str(path))) == len(code[0].source.splitlines())  # "=" in a comment hides one
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = json.dumps([cell.outputs for cell in code])
    assert re.search(r"\b(quick|laptop)\b", outputs)
    assert "tiny-" not in outputs
    assert code[1].source == jupytext.read(CHAPTERS[0].with_suffix(".py")).cells[2].source  # the one set-up cell
    assert not re.search(r"site-packages|lib/unconfound|ipykernel_\d", outputs)
    assert path.stat().st_size < 1_000_000


@pytest.mark.parametrize("name", sorted(path.parent.name for path in ROOT.glob("results/*/results.csv")))
def test_the_recorded_results_were_made_with_todays_profile(name):
    benchmarks = [None, *load_profile(name).benchmarks]
    for run in read_results(ROOT / f"results/{name}/results.csv")["run"].unique():
        record = json.loads(text(f"results/{name}/records/{run}.json"))
        section = "hypa" if "prompt_length" in record["settings"] else "cft"
        assert (record["profile"], record["settings"].pop("test_rows")) == (name, "final")
        # A contest's backbone borrows the other's rows. Which methods a run has is seen in its results.
        borrowed = {"corpus", "rows", "source"} if run.startswith("contest") else set()
        recorded = {key: value for key, value in record["settings"].items() if key not in {"methods", *borrowed}}
        current = (getattr(load_profile(name, record["overrides"], each), section) for each in benchmarks)
        assert any(recorded.items() <= settings.model_dump(mode="json").items() for settings in current), run


def test_the_documents_show_the_recorded_results():
    rows = read_results(ROOT / "results/quick/results.csv")
    assert results_tables(rows) in text("docs/results.md")
    assert results_tables(rows) in text("figures/quick/tables.md")
    ausc = rows.query("selection in ['none', 'reweighted'] and metric == 'ausc'")
    ausc = ausc.pivot(index=["setting", "seed"], columns="method", values="value")
    for control in ("zero-shot", "task-only", "shrunk-task"):
        leads = (ausc["HyPA"] - ausc[control]).map("{:+.3f}".format).groupby("setting").agg(", ".join)
        assert [control, *leads] in table_lines(text("docs/results.md"))


def table_1():
    """A line for each method, and a column for each recorded cell."""
    rows = read_results(ROOT / "results/laptop/results.csv").query("metric == 'ausc' and selection != 'oracle'")
    rows = rows[(study_of(rows) == "hypa") & ((rows["method"] != "LinPA") | (rows["selection"] != "none"))]
    mean = rows.groupby(["method", "benchmark", "setting", "selection"])["value"].mean().sort_index(ascending=False)
    cells = mean.map("{:.3f}".format).groupby(["method", "benchmark", "setting"]).agg(" / ".join)
    methods = ("zero-shot", "task-only", "shrunk-task", "PA", "LinPA", "HyPA")
    return [[method, *cells[method]] for method in methods]


def test_the_readme_shows_hypas_recorded_table():
    assert [line for line in table_1() if line not in table_lines(text("README.md"))] == []


def test_the_readme_shows_the_recorded_laptop_run_and_verdicts():
    rows, shown = read_results(ROOT / "results/laptop/results.csv"), table_lines(text("README.md"))
    mean = rows[study_of(rows) == "cft"].groupby(["benchmark", "method", "metric"])["value"].mean()
    for method in ("SFT", "SFT-last", "CFT", "CFT-adjusted"):
        own = mean["amazon_polarity_sample", method]
        assert [method, *(f"{own[f'f1_{ratio}']:.1f}" for ratio in (90, 50, 10)), f"{own['auroc_10']:.2f}"] in shown
    contest = rows[(study_of(rows) == "contest") & (rows["metric"] == "ausc") & (rows["benchmark"] == "movie_reviews")]
    for backbone, name, plain, paper in (("gpt2", "GPT-2", "task-only", "HyPA"), ("MiniLM", "MiniLM", "SFT", "CFT")):
        ausc = contest[contest["backbone"].str.contains(backbone)].groupby("method")["value"].mean()
        assert [name, *(f"{ausc[method]:.3f}" for method in (plain, paper, "DFR", "LEACE", "balanced"))] in shown
    verdicts = pd.read_csv(ROOT / "results/claims.csv")["verdict"].value_counts()
    counted = (f"{verdicts.get(name, 0)} {name}" for name in ("supported", "contradicted", "inconclusive", "not run"))
    assert ", ".join(counted) in " ".join(text("README.md").split())


def test_the_readme_shows_the_recorded_speed():
    ratios, readme = json.loads(text("results/bench/default.json"))["ratios"], " ".join(text("README.md").split())
    for name, digits in (("phase1_short", 1), ("protocol", 0), ("cft_step", 1)):
        assert f" {ratios[name]:.{digits}f} times" in readme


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


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
