"""The tables show what was recorded, say what was not, and keep names as text."""

import re
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from unconfound.findings import published
from unconfound.findings.published import comparison_tables, published_means, read_published
from unconfound.findings.study_tables.layout import Table
from unconfound.findings.tables import results_tables, write_tables
from unconfound.sweeps.results import COLUMNS

ROOT = Path(__file__).parents[2]


def written(rows, folder, profile="mine"):
    return [path.read_text(encoding="utf-8") for path in write_tables(rows, folder, profile)]


def table(page, title):
    """The lines of the first table whose title has this text, and all that it says."""
    text = next(each for each in re.split(r"\n(?=\*\*)", f"\n{page}") if title in each.partition("\n")[0])
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in text.splitlines() if line[:1] == "|"], text


@pytest.fixture(scope="module")
def pages(invent, tmp_path_factory):
    return written(invent(hypa=["shac"]), tmp_path_factory.mktemp("tables"))


def test_hypas_tables(pages):
    lines, text = table(pages[0], "Table 1: AUSC")
    assert lines[0] == ["training α", "method", "shac"]
    assert ["0.2", "HyPA (worst_group)", "0.780 ± 0.011"] in lines
    assert ["5", "HyPA (reweighted)", "0.813 ± 0.014"] in lines
    assert ["5", "LinPA (λ = 0)", "0.637 ± 0.003"] in lines
    assert "oracle" not in text
    assert ["alpha=5", "HyPA", "oracle", "0.117 ± 0.015"] in [
        line[:4] for line in table(pages[0], "Table 2: the or")[0]
    ]
    assert ["5", "PA (worst_group)", "0.282 ± 0.003"] in table(pages[0], "ΔFPR")[0]
    assert [line[0] for line in table(pages[0], "Figure 3")[0][2:]] == ["-1", "0", "the oracle's"]
    assert table(pages[0], "Appendix E")[0][-1][-1] == "76,800"
    changes = dict.fromkeys(line[1] for line in table(pages[0], "Figures 4, 5")[0][2:] if "gpt2" in line[0])
    assert list(changes) == ["none", "anchor=start", "prompt_length=50", "prompt_length=75", "prompt_length=150"]


def test_both_readings_of_linpa_and_every_rule_are_tabled(invent, extend, tmp_path):
    page, _ = written(extend(invent((1,), ["hate_speech"])).query("run.str.startswith('hypa-')"), tmp_path)
    lines, text = table(page, "Table 1: AUSC")
    found = {method: ausc for at, method, ausc in lines if at == "5"}
    assert (found["LinPA (λ = 0)"], found["LinPA-plugged (λ = 0)"]) == ("0.637", "0.737")
    assert list(found.items())[-2:] == [("HyPA (source_gap)", "0.790"), ("LinPA-plugged (source_gap)", "0.791")]
    assert "added after seeing that it fits the paper's table" in text
    assert ["alpha=5", "LinPA-plugged", "source_gap"] in [line[:3] for line in table(page, "Table 2: the or")[0]]
    beside = table(page.partition("## Beside")[2], "hate_speech, alpha=0.2")[0]
    assert [line[5][:5] for line in beside if line[1] == "published" and "LinPA" in line[0] and "worst" in line[0]] == [
        "0.595"
    ] * 2


@pytest.mark.parametrize(("corpus", "easier"), [("amazon_polarity_sample", True), ("amazon_content_sample", False)])
def test_either_amazon_sample_stands_beside_the_papers_and_only_one_is_called_easier(invent, corpus, easier):
    text = comparison_tables(invent((1,), []).replace("amazon_polarity_sample", corpus, regex=True), None)
    for title, f1 in [(f"{corpus}, suffix", "49.33"), (f"{corpus}+yelp", "37.78")]:
        lines, about = table(text, title)
        assert [line[-1] for line in lines if line[:2] == ["SFT", "published"]] == [f1]
        assert ("easier benchmark" in about) == easier


def test_cfts_tables_have_real_p_values(pages):
    lines, _ = table(pages[0], "Table 2: the source")
    assert lines[0][:3] == ["method", "F1, train", "F1 at 90%"]
    assert ["CFT", "95.0 ± 0.0", "92.0 ± 0.2"] in [line[:3] for line in lines]
    lines, text = table(pages[0], "Table 4")
    sft, wise = ([90 + strength * effect for strength in (0.9, 1, 1.1)] for effect in (-10, -12))  # at 70%
    welch, paired = stats.ttest_ind(sft, wise, equal_var=False).pvalue, stats.ttest_rel(sft, wise).pvalue
    assert (lines[0][3], lines[4][0]) == ("WISE", "WISE")
    assert lines[2][3].startswith(f"{welch:.3f} (")
    assert lines[4][1] == f"{paired:.3f} ({15 * paired:.3f})"  # every unequal pair has this paired p
    assert "the 15 of each kind" in text


def test_every_table_states_its_seeds_and_its_latex_is_whole(pages):
    tables = re.split(r"\n(?=\*\*)", pages[0])[1:]
    assert all("eeds 0, 1, 2" in each for each in tables)
    assert pages[1].isascii()
    assert pages[1].count(r"\bottomrule") == pages[1].count("Seeds 0, 1, 2") == pages[1].count(r"\end{table}") > 20
    for columns, body in re.findall(r"\\begin\{tabular\}\{(\w+)\}(.*?)\\end", pages[1], re.S):
        assert {line.count(" & ") + 1 for line in body.splitlines() if line.endswith(r"\\")} == {len(columns)}


def test_a_partial_sweep_says_what_it_lacks(invent, tmp_path):
    rows = invent((1, 2), ["shac", "mimic"], cft="")
    rows = rows[(rows["seed"] == 0) | ((rows["benchmark"] == "shac") & (rows["method"] != "PA"))]
    page, _ = written(rows, tmp_path, "paper")
    lines, text = table(page, "Table 1: AUSC")
    assert lines[0][2:] == ["mimic", "shac"]
    assert ["5", "PA (worst_group)", "0.714", "0.714 (1 seed)"] in lines
    page, _ = written(rows.query("benchmark != 'mimic' or setting != 'alpha=5'"), tmp_path)
    assert ["5", "PA (worst_group)", "not run", "0.714 (1 seed)"] in table(page, "Table 1: AUSC")[0]
    assert "Seed 0: mimic alpha=0.2; mimic alpha=5. Seeds 0, 1: shac alpha=0.2; shac alpha=5." in text
    assert "No test is possible" in table(page, "Tables 3 to 5")[1]
    assert "Results of" in written(rows.iloc[:0], tmp_path, "paper")[0]


def test_studies_of_one_experiment_are_never_averaged_together(invent):
    text = results_tables(invent((1,), ["shac"]))
    assert "±" not in text
    assert text.count("shac, alpha=5, openai-community/gpt2; seed 0") == 4


def test_the_head_to_head(tmp_path):
    values = {"ausc": 0.75, "f1_10": 61.25, "parameters": 15360, "seconds": 12.34, "needs_z": 1}
    rows = [["b", "alpha=0.2", "m", "DFR", "none", 3, *each, "contest-b-0"] for each in values.items()]
    lines, text = table(written(pd.DataFrame(rows, columns=COLUMNS), tmp_path)[0], "Head to head")
    assert lines[0] == ["backbone", "method", "AUSC", "F1 at 10%", "needs Z", "parameters", "seconds"]
    assert lines[2] == ["m", "DFR", "0.750", "61.2", "yes", "15,360", "12.3"]
    assert "Seed 3." in text


def test_a_cures_gain_is_paired_by_seed_with_its_own_backbones_plain_model(tmp_path):
    values = {("bert", "SFT"): [0.5, 0.7], ("bert", "DFR"): [0.6, 0.8], ("gpt2", "task-only"): [0.1, 0.1]}
    rows = [
        ["amazon", "suffix=0.9", *key, "none", seed, "ausc", value, "contest-x"]
        for key, seeds in values.items()
        for seed, value in enumerate(seeds)
    ]
    _, shown = table(written(pd.DataFrame(rows, columns=COLUMNS), tmp_path)[0], "Gains over")
    assert [line for line in shown.splitlines() if "DFR" in line and line.count("+0.100") == 3]


def test_names_stay_text():
    name = r"[a](b) *c* _d_ `e` f|g 5% $h$ {i} #j &amp; <k> ~l^ \m"
    shown = Table(name, ["name", "x"], [[name, "1 ± 2"]])
    html = MarkdownIt().enable("table").render(shown.markdown())
    assert html.count(name.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")) == 2
    assert (
        r"{[}a{]}(b) {*}c{*} \_d\_ `e` f$|$g 5\% \$h\$ \{i\} \#j \&amp; $<$k$>$ "
        r"\textasciitilde{}l\textasciicircum{} \textbackslash{}m & 1 $\pm$ 2 \\"
    ) in shown.latex()


def test_the_published_tables_are_complete_and_agree_with_each_other():
    rows = read_published()
    sizes = {("HyPA", 1): 120, ("HyPA", 2): 24, ("HyPA", 3): 15, ("CFT", 1): 72, ("CFT", 2): 48}
    assert rows.groupby(["paper", "table"]).size().to_dict() == sizes | {("CFT", table): 15 for table in (3, 4, 5)}
    means = rows.query("statistic == 'mean'")
    twice = means.pivot(
        index=["benchmark", "setting", "method", "selection", "metric"], columns="table", values="value"
    )
    assert len(twice.dropna()) == 9
    assert (twice[1] - twice[2]).abs().max() < 0.0051
    value = published_means().set_index(["method", "benchmark", "metric"])["value"].sort_index()
    gains = value["CFT"] - value["SFT"]  # which the paper prints too, with arrows
    printed = {
        "yelp_polarity": [2.73, 0.14, 2.27, 4.63, 6.83, 9.16],
        "amazon_polarity": [2.02, -0.02, 1.55, 3.48, 5.27, 7.07],
        "amazon_polarity+yelp_polarity": [3.45, -0.80, 2.27, 5.33, 8.32, 11.44],
    }
    for benchmark, arrows in printed.items():
        assert [gains[benchmark, f"f1_{at}"] for at in ("train", 90, 70, 50, 30, 10)] == pytest.approx(arrows)


def test_a_rerun_beside_the_recorded_and_the_published(invent, save, tmp_path, monkeypatch):
    save(invent((1, 2, 3), ["hate_speech"]), tmp_path / "laptop")
    (tmp_path / "published.csv").write_bytes((ROOT / "results/published.csv").read_bytes())
    monkeypatch.setattr(published, "recorded_folder", lambda: tmp_path)
    rerun = invent((2,), ["hate_speech", "movie_reviews"])
    text = comparison_tables(rerun, "laptop")
    lines, about = table(text, "hate_speech, alpha=0.2")
    assert {line[1]: line[5] for line in lines if line[0] == "HyPA (worst_group)"} == {
        "this run": "0.890",
        "recorded": "0.780",
        "published": "0.746 ± 0.036",
    }
    assert "Recorded: seed 0 of the laptop profile." in about
    assert "no recorded result for it. Neither paper ran this benchmark" in table(text, "movie_reviews")[1]
    lines, about = table(text, "**yelp_polarity_sample")
    assert ["CFT", "published", "98.69", "93.03", "84.16", "75.83", "67.06", "58.40"] in lines
    assert "on the whole corpus, not a sample" in about
    assert "with other settings" in comparison_tables(rerun.assign(run=rerun["run"] + "x"), "laptop")
    assert comparison_tables(rerun[rerun["run"].str.startswith("analysis")], "laptop") == ""


@pytest.mark.parametrize("path", sorted(ROOT.glob("results/*/results.csv")), ids=lambda path: path.parent.name)
def test_the_committed_tables_follow_from_the_committed_results(path, tmp_path):
    for made in write_tables(published.flagged_rows(path.parent.name, ROOT / "results"), tmp_path, path.parent.name):
        assert made.read_bytes() == (ROOT / "figures" / path.parent.name / made.name).read_bytes(), (
            "Run 'make figures'."
        )
