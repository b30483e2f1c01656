"""The workstation profile is the experiment that docs/deviations.md fixes."""

import numpy as np
import pandas as pd
import pytest

from unconfound.data.sampling import draw_splits
from unconfound.findings.claims.evidence import PROFILES
from unconfound.sweeps.jobs import make_plan
from unconfound.sweeps.profiles import load_profile

HATE_SPEECH_CELLS = (18_958, 9_342, 22_155, 1_192)


@pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")
@pytest.mark.parametrize("profile", ["workstation", "paper"])
@pytest.mark.parametrize(("alpha", "authors"), [(0.2, (5311, 758)), (5.0, (1973, 281))])
def test_a_corpus_with_hate_speechs_cells_gives_the_authors_sizes(profile, alpha, authors):
    label, confounder = np.divmod(np.repeat(np.arange(4), HATE_SPEECH_CELLS), 2)
    table = pd.DataFrame({"text": np.arange(len(label)).astype(str), "label": label, "confounder": confounder})
    settings = load_profile(profile, benchmark="hate_speech").hypa
    splits = draw_splits(table, alpha, settings.rows.sizes(), 0, "final", settings.sizing)
    assert len(splits.train) == pytest.approx(authors[0], rel=0.05)
    assert len(splits.validation) == pytest.approx(authors[1], rel=0.2)


def test_cft_trains_as_in_the_paper_profile_and_as_its_authors_did():
    ours, paper = (load_profile(name).cft for name in ("workstation", "paper"))
    differing = {name for name, value in ours if value != getattr(paper, name)}
    assert differing == {"corpus", "model", "sentence", "step", "precision", "methods"}
    assert set(paper.methods) - set(ours.methods) == {"SFT-3x", "CFT-C", "CFT-Phi"}
    tuning = paper.tuning
    assert (tuning.linear_decay, tuning.warmup_steps, tuning.clip_norm, tuning.weight_decay) == (True, 0, 1, 0)
    assert (paper.checkpoint, paper.boundaries, paper.precision) == ("authors", "words", "float32")


def test_every_method_gets_one_grid_that_is_the_same_for_either_sign():
    hypa = load_profile("workstation").hypa
    assert (hypa.linear_grid, hypa.both_codings, hypa.coding) == ("shared", False, "corpus")
    assert sorted(hypa.lambdas) == sorted(-value for value in hypa.lambdas)


def test_the_jobs_cover_both_headlines_on_five_seeds_and_outrank_the_small_runs():
    cells = {}
    for job in make_plan("workstation").jobs:
        point = job.notebook.name[:2], job.parameters["benchmark"], job.parameters.get("alpha")
        cells.setdefault(point, []).append(job.parameters["seed"])
    hypa = [(chapter, "hate_speech", alpha) for chapter in ("06", "07") for alpha in (0.2, 5.0)]
    cft = [("11", name, None) for name in ("amazon_suffix", "source", "yelp_suffix")]
    assert cells == {point: [0, 1, 2, 3, 4] for point in (*hypa, *cft)}
    assert PROFILES.index("workstation") < PROFILES.index("laptop")


@pytest.mark.parametrize("benchmark", ["amazon_suffix", "source", "yelp_suffix"])
def test_the_gpu_profile_trains_the_papers_model_on_the_workstations_rows(benchmark):
    ours, small, paper = (load_profile(name, benchmark=benchmark) for name in ("gpu", "workstation", "paper"))
    training = {"model", "sentence", "step", "tuning", "frozen", "checkpoint", "max_length"}
    assert ours.cft.model_dump(include=training) == paper.cft.model_dump(include=training)
    rest = {"exclude": training | {"methods"}}
    assert ours.cft.model_dump(**rest) == small.cft.model_dump(**rest)
    planned = [job.parameters["seed"] for job in make_plan("gpu", benchmarks=[benchmark]).jobs]
    assert (planned, ours.test_rows) == (list(small.seeds), "final")
    assert PROFILES.index("paper") < PROFILES.index("gpu") < PROFILES.index("workstation")
