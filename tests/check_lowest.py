"""``make test-lowest``: the environment is at the lower bounds. A bound that cannot be installed is a false one."""

import tomllib
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
LISTED = map(Requirement, chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()))


@pytest.mark.parametrize("requirement", [each for each in LISTED if each.name != PROJECT["name"]], ids=str)
def test_the_lower_bound_is_what_was_installed(requirement):
    bounds = [each.version for each in requirement.specifier if each.operator in (">=", "==")]
    assert bounds, f"Give {requirement.name} a lower bound."
    series = ".".join([*bounds[0].split("."), "0"][:2])
    installed = version(requirement.name)
    assert installed in SpecifierSet(f"=={series}.*"), f"Other packages need {requirement.name}>={installed}. Raise it."
