"""A machine whose cards torch can count, with a driver that may be too old or a build that has no kernels."""

import pytest
import torch

from unconfound.backend.runtime import choose_device, choose_runtime, seeded
from unconfound.errors import InputError, UnconfoundWarning

TOO_OLD = "The NVIDIA driver on your system is too old (found version 11040)"


@pytest.fixture
def two_cards(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", list)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.fixture(params=[RuntimeError, torch.cuda.DeferredCudaCallError])
def starts(request, two_cards, monkeypatch):
    """Every attempt to start CUDA, each of which fails."""
    attempts = []

    def fail(*arguments):
        attempts.append(arguments)
        raise request.param(f"{TOO_OLD}.\nA second line.")

    for name in ("init", "get_rng_state"):
        monkeypatch.setattr(torch.cuda, name, fail)
    return attempts


@pytest.mark.filterwarnings("error")
def test_choosing_the_cpu_leaves_cuda_alone(starts):
    assert (str(choose_runtime("cpu")), starts) == ("cpu/float32", [])


@pytest.mark.filterwarnings("error")
def test_seeding_works_without_cuda_and_gives_the_state_back(starts):
    before = torch.get_rng_state()
    with seeded(3):
        drawn = torch.rand(4)
    assert drawn.equal(torch.rand(4, generator=torch.Generator().manual_seed(3)))
    assert torch.get_rng_state().equal(before)


def test_auto_takes_the_cpu_and_says_why(starts):
    with pytest.warns(UnconfoundWarning, match="GPU is not used.*too old.*Update the driver"):
        assert str(choose_runtime()) == "cpu/float32"


@pytest.mark.parametrize("name", ["cuda", "cuda:1"])
def test_asking_for_cuda_gives_the_cause_and_the_cure_in_one_line(starts, name):
    with pytest.raises(InputError, match=r"^Device .* not available.*too old.*Update the driver.*'cpu'\.$"):
        choose_device(name)


@pytest.mark.filterwarnings("error")
def test_cards_that_start_are_used_and_get_their_random_state_back(two_cards, monkeypatch):
    restored = {}
    monkeypatch.setattr(torch.cuda, "init", lambda: None)
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda card: f"state {card}")
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, card: restored.update({card: state}))
    with seeded(0):
        assert [str(choose_device(name)) for name in ("auto", "cuda:1")] == ["cuda", "cuda:1"]
    assert restored == {0: "state 0", 1: "state 1"}


CUDA_13 = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120"


@pytest.fixture
def install(two_cards, monkeypatch):
    def install(build, *capabilities):
        monkeypatch.setattr(torch.cuda, "init", lambda: None)
        monkeypatch.setattr(torch.cuda, "get_arch_list", build.split)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: divmod(capabilities[card], 10))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda card: f"card {card}")

    return install


@pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")
@pytest.mark.parametrize(
    ("build", "used", "passed_over"),
    [
        (CUDA_13, [75, 89, 90, 103, 121, 130], [61, 70, 87, 110]),
        ("sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90", [52, 61, 70], [37, 100, 120]),
        ("sm_86", [86, 89], [80, 90]),
        ("compute_80", [80, 87, 120], [75]),
        ("sm_90a compute_90a compute_100f", [90, 100, 103], [91, 120]),
        ("gfx90a gfx942", [90, 94], []),
    ],
)
def test_auto_takes_a_card_only_if_torch_has_code_that_runs_on_it(install, build, used, passed_over):
    for capability in [*used, *passed_over]:
        install(build, capability, capability)
        assert str(choose_device()) == ("cuda" if capability in used else "cpu"), capability


def test_a_card_without_kernels_is_named_and_another_is_preferred(install):
    install(CUDA_13, 70, 70)
    with pytest.warns(UnconfoundWarning, match=r"GPU is not used.*no kernels .* capability 7\.0.*Install"):
        choose_device()
    with pytest.raises(InputError, match="no kernels"):
        choose_device("cuda")
    install(CUDA_13, 70, 80)
    assert [str(choose_device(name)) for name in ("auto", "cuda", "cuda:1")] == ["cuda:1"] * 3
    with pytest.raises(InputError, match="no kernels for the card 0"):
        choose_device("cuda:0")
