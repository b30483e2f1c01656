"""The committed notebooks, records and links are what they claim to be."""

import ast
import json
import re
from functools import cache
from importlib import import_module
from inspect import ismodule
from pathlib import Path

import jupytext
import papermill
import pytest

from unconfound.sweeps.profiles import load_profile
from unconfound.sweeps.results import is_current, read_record, read_results

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted({path.with_suffix("") for path in ROOT.glob("notebooks/*.*") if path.suffix in (".py", ".ipynb")})
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]

TITLED = {"cft.corpus": "amazon_polarity_sample"}  # which `gpu` read before its profile moved to the bodies


@cache
def profile(name, overrides, benchmark):
    return load_profile(name, json.loads(overrides), benchmark)


def text(path):
    return (ROOT / path).read_text(encoding="utf-8")


def is_folded(cell):
    return cell.metadata.get("jupyter", {}).get("source_hidden", False)


def imported_by(chapter):
    """Our names, each with its module. None is itself a module, behind which more could hide."""
    nodes = list(ast.walk(ast.parse(text(chapter.with_suffix(".py")))))
    assert not any("unconfound" in name.name for node in nodes if isinstance(node, ast.Import) for name in node.names)
    ours = (node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("unconfound"))
    names = {(node.module, name.name) for node in ours for name in node.names}
    assert not any(ismodule(getattr(import_module(module), name)) for module, name in names)
    return names


def test_the_chapters_import_under_100_of_our_names_and_the_last_only_public_ones():
    objects = {(name, id(getattr(import_module(at), name))) for each in CHAPTERS for at, name in imported_by(each)}
    assert len(objects) < 100
    assert {module for module, _ in imported_by(CHAPTERS[-1])} == {"unconfound"}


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
    assert "profile =" not in code[0].source or re.search(r"\b(quick|laptop)\b", outputs)
    assert list(map(is_folded, notebook.cells)) == list(map(is_folded, source.cells))
    assert "tiny-" not in outputs
    assert code[1].source == jupytext.read(CHAPTERS[0].with_suffix(".py")).cells[2].source  # the one set-up cell
    assert not re.search(r"site-packages|lib/unconfound|ipykernel_\d", outputs)
    assert path.stat().st_size < 1_000_000


@pytest.mark.parametrize("name", sorted(path.parent.name for path in ROOT.glob("results/*/results.csv")))
def test_the_recorded_results_were_made_with_todays_profile(name):
    benchmarks, attempts = [None, *load_profile(name).benchmarks], [{}, TITLED] if name == "gpu" else [{}]
    for run in read_results(ROOT / f"results/{name}/results.csv")["run"].unique():
        record = read_record(ROOT / f"results/{name}/records/{run}.json")
        assert (record["profile"], record["settings"]["test_rows"]) == (name, "final")
        changes = (attempt | record.get("overrides", {}) for attempt in attempts)
        assert any(is_current(record, profile(name, json.dumps(each), on)) for each in changes for on in benchmarks), (
            run
        )


def test_the_results_page_says_so_while_the_gpu_profile_has_the_sample_with_titles():
    remains = read_results(ROOT / "results/gpu/results.csv")["benchmark"].str.contains(TITLED["cft.corpus"]).any()
    assert ("`gpu` has not been rerun" in " ".join(text("docs/results.md").split())) == remains


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
