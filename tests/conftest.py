import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test reads or writes the user's cache, runs or corpora, or downloads a corpus."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("UNCONFOUND_")]:
            patch.delenv(name)
        patch.setenv("UNCONFOUND_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("UNCONFOUND_RUNS", str(tmp_path_factory.mktemp("runs")))
        patch.setenv("UNCONFOUND_OFFLINE", "1")
        patch.setenv("UNCONFOUND_PROGRESS", "off")
        patch.setenv("MPLBACKEND", "agg")
        yield


@pytest.fixture(scope="session")
def tiny_gpt2(_isolated):
    from unconfound.sweeps.tiny import locate_model

    return locate_model("tiny-gpt2")


@pytest.fixture(scope="session")
def tiny_bert(_isolated):
    from unconfound.sweeps.tiny import locate_model

    return locate_model("tiny-bert")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")
