"""The citation file describes this version, and credits the papers that the README names."""

from pathlib import Path

import yaml

import unconfound

ROOT = Path(__file__).parents[2]


def test_the_citation_is_current():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    assert citation["version"] == unconfound.__version__
    assert [paper["title"] in readme for paper in citation["references"]] == [True, True]
