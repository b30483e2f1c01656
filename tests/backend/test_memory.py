"""oneDNN obeys the limit on its kernels. It reads that once, so each case has a process of its own."""

import os
import subprocess
import sys

import pytest
import torch

from unconfound import cli, memory, notebook

PRODUCTS = """
import sys, torch
from unconfound import memory
from unconfound.backend import products

if sys.argv[1] == "limited":
    memory.keep_few_kernels()
for rows in [7, 7, *range(100, 100 + 2 * memory.KERNELS_KEPT), 7]:
    products.multiply(torch.ones(rows, 16), torch.ones(24, 16))
"""


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if k not in memory.KERNEL_CACHES})
    return os.environ


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize(("case", "builds"), [("limited", 2), ("default", 1)])
def test_a_kernel_is_reused_at_once_but_dropped_after_many_others(environment, case, builds):
    verbose = environment | {"ONEDNN_VERBOSE": "profile_create"}
    done = subprocess.run(
        [sys.executable, "-c", PRODUCTS, case], env=verbose, capture_output=True, text=True, check=True
    )
    built = [line for line in done.stdout.splitlines() if "cache_miss" in line]
    assert sum("mb7ic16oc24" in line or ",7x16:" in line for line in built) == builds


def test_a_command_sets_the_limit_but_keeps_the_users_own(environment):
    own, other = memory.KERNEL_CACHES
    environment[own] = "500"
    with pytest.raises(SystemExit):
        cli.main(["--help"])
    assert (environment[own], environment[other]) == ("500", str(memory.KERNELS_KEPT))


def test_a_chapter_sets_the_limit(environment, monkeypatch):
    monkeypatch.setattr(notebook, "keep_freed_memory", lambda: None)
    monkeypatch.setattr(notebook, "use_theme", lambda: None)
    monkeypatch.setattr(notebook.warnings, "formatwarning", notebook.warnings.formatwarning)
    notebook.begin()
    assert {environment[name] for name in memory.KERNEL_CACHES} == {str(memory.KERNELS_KEPT)}
