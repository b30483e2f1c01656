"""The numbers in the README and the docs are those of ``results/``, and how they get there."""

import re
from pathlib import Path

import pytest

from unconfound.cli.figures import quoted
from unconfound.errors import InputError
from unconfound.findings.gains import paired_gains, recorded_study
from unconfound.findings.marks import PLACE, fill_pages, filled, marked_pages
from unconfound.sweeps.results import read_results

ROOT = Path(__file__).parents[2]
NO_RESULTS = r"[αλ] = -?\d\.\d+|Python 3\.11"  # settings


def text(path):
    return (ROOT / path).read_text(encoding="utf-8")


def test_every_marked_place_is_current():
    values, pages = quoted(ROOT), marked_pages(ROOT)
    assert {"README.md", "results.md", "performance.md"} <= {page.name for page in pages}
    assert [page.name for page in pages if filled(text(page), values) != text(page)] == [], "Run 'make figures'."


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_no_result_is_typed_outside_a_marked_place(page):
    rest = re.sub(rf"(?s:```.*?```)|(?<=\])\(.*?\)|{NO_RESULTS}", "", PLACE.sub("", text(page)))
    assert re.findall(r".{,30}\d*\.\d+", rest) == []


def test_every_recorded_recipe_is_disclosed():
    recipes = read_results(ROOT / "results/trials.csv")["recipe"].unique()
    assert [recipe for recipe in recipes if f"`{recipe}`" not in text("docs/deviations.md")] == []


@pytest.mark.parametrize(
    ("known", "lacking"),
    [
        ("all rows", []),
        ("the validation rows", ["needs_z_in_training"]),
        ("no row", ["needs_z_in_training", "needs_z"]),
    ],
)
def test_the_guide_to_cures_follows_from_the_head_to_head(known, lacking):
    rows = recorded_study("laptop", "contest", ROOT / "results").query("selection in ['none', 'reweighted']")
    barred = rows.loc[rows["metric"].isin(lacking) & (rows["value"] > 0), "method"]
    gains, best = paired_gains(rows[(rows["metric"] == "ausc") & ~rows["method"].isin(barred)]), []
    for model in ("gpt2", "MiniLM"):
        own = gains[gains["backbone"].str.contains(model)]
        clear = own[own["method"].isin(own.loc[own["outcome"] == "ahead", "method"])]
        best.append(clear.groupby("method")["gain"].mean().idxmax() if len(clear) else "the plain model")
    assert f"| {known} | {best[0]} | {best[1]}" in text("docs/results.md")


def test_places_are_filled_and_the_rest_is_kept(tmp_path):
    (page := tmp_path / "README.md").write_text(
        "λ is <!--=a-->old<!--/-->. <!-- a note -->\n\n<!--=b--><!--/-->\n", "utf-8"
    )
    values = {"a": r"\1", "b": "| x |\n|---|"}
    assert fill_pages(marked_pages(tmp_path), values) == [page]
    assert text(page) == "λ is <!--=a-->\\1<!--/-->. <!-- a note -->\n\n<!--=b-->\n\n| x |\n|---|\n\n<!--/-->\n"
    assert fill_pages([page], values) == []


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("x <!--=c--><!--/-->", "'c'"),
        ("x <!--=a--> prose that must survive <!--=a--><!--/-->", "no end"),
        ("x\n- <!--=a--><!--/--> y", "starts a line"),
    ],
)
def test_a_bad_place_is_refused_and_no_page_changes(tmp_path, bad, message):
    pages = {tmp_path / "good.md": "x <!--=a--><!--/-->", tmp_path / "bad.md": bad}
    for page, content in pages.items():
        page.write_text(content)
    with pytest.raises(InputError, match=message):
        fill_pages(list(pages), {"a": "1"})
    assert {page: page.read_text() for page in pages} == pages
