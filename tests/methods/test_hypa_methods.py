"""Each method against its definition, written out plainly. A wrong sign, anchor or target fails these."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from unconfound.backend.runtime import Runtime
from unconfound.baselines.full_model import FullModel, add
from unconfound.comparison.entrants import build_estimators
from unconfound.data.cells import cell_of
from unconfound.data.sampling import cap_cells
from unconfound.errors import InputError
from unconfound.estimators import RobustClassifier
from unconfound.evaluation.fairness import margin_gaps
from unconfound.hypa.loading import load_backbone
from unconfound.hypa.reference import jvp_margins
from unconfound.hypa.tangent import linearise, tune_vector
from unconfound.hypa.tuning import tune_prompt
from unconfound.learners.all_weights import WeightsModel, weight_vector
from unconfound.methods import linpa
from unconfound.methods.hypa import phase_2_rows
from unconfound.methods.registry import METHODS
from unconfound.sweeps import hypa_studies
from unconfound.sweeps.hypa_run import HypaRun
from unconfound.sweeps.hypa_tables import evaluate, other_coding_results
from unconfound.sweeps.profiles import load_profile
from unconfound.training import logistic_loss

pytestmark = pytest.mark.filterwarnings("ignore::unconfound.errors.UnconfoundWarning")
SPLITS = ("train", "validation")
SCHEDULE = {"epochs": 6, "batch_size": 16, "learning_rate": 3e-3, "evaluate_every": 999, "patience": None}


@pytest.fixture(scope="module")
def run():
    """One evaluation, at the last step, so that the training loss must fall."""
    schedules = {"task": SCHEDULE | {"learning_rate": 0.05}, "confounder": SCHEDULE, "full": SCHEDULE}
    made = HypaRun("smoke", 0.2, 0, "cpu", {"hypa": schedules})
    train = made.tables["train"]  # and Phase 2's two choices of rows:
    made.tables |= {"confounder": train[: made.settings.confounder_rows], "balanced": cap_cells(train, 8)}
    return made


def close(first, second, atol=2e-4):
    return np.allclose(first, second, atol=atol)


def loss(run, margins, target, split="train"):
    return logistic_loss(margins, run.column(split, target))


def jvp(run, anchor, vector, split):
    return jvp_margins(run.learner.backbone, anchor, vector, run.tokens[split]).detach().numpy()


def test_pa_tunes_the_confounder_from_the_start_and_adds_it_to_the_task(run):
    data = [part for split in SPLITS for part in (run.tokens[split], run.column(split, "confounder"))]
    schedule = run.settings.task
    vector = tune_prompt(run.learner.backbone, run.start, *data, schedule, 0, run.validation_weights).value - run.start
    expected = run.learner.backbone.score(run.task.value - 0.5 * vector, run.tokens["test"])
    assert close(run.margins(run.candidates("PA").model(-0.5)), expected)
    assert not close(run.margins(run.candidates("PA").model(0.5)), expected)


def test_linpa_is_trained_and_scored_in_the_model_linearised_at_the_start(run):
    def tuned(target):
        data = [
            (linearise(run.learner.backbone, run.start, run.tokens[split]), run.column(split, target))
            for split in SPLITS
        ]
        return tune_vector(*data[0], *data[1], run.settings.confounder, 0, run.validation_weights).value

    task, confounder = tuned("label"), tuned("confounder")
    found = run.margins(run.candidates("LinPA").model(2.0))
    assert close(found, jvp(run, run.start, task + 2 * confounder, "test"))
    assert not close(found, run.scores(run.start + task + 2 * confounder, "test"))
    assert run.candidates("LinPA").grid == pytest.approx(np.linspace(-2, 2, 81))


@pytest.mark.parametrize(
    ("change", "anchor", "split", "swapped"),
    [
        ({}, "task", "confounder", False),
        ({"anchor": "start"}, "start", "confounder", False),
        ({"coding": "swapped"}, "task", "confounder", True),
        ({"confounder_mix": "balanced"}, "task", "balanced", False),
    ],
)
def test_phase_2s_first_step_follows_the_gradient_at_its_anchor(run, change, anchor, split, swapped):
    """Adam's first step is minus the learning rate times the gradient's sign."""
    one_step = {"epochs": 1, "batch_size": 999, "learning_rate": 1.0, "warmup_steps": 0}
    varied = run.vary({**change, **{f"confounder.{name}": value for name, value in one_step.items()}})
    at = (run.task.value if anchor == "task" else run.start).clone().requires_grad_()
    z = torch.tensor(run.column(split, "confounder")).float()
    margins = run.learner.backbone.margins(at, run.tokens[split])
    torch.nn.functional.binary_cross_entropy_with_logits(margins, 1 - z if swapped else z).backward()
    assert (varied.confounder.value.sign() == -at.grad.sign()).float().mean() > 0.99
    assert torch.equal(varied.hypa_prompts()[1.0], run.task.value + varied.confounder.value)


def test_the_balanced_rows_have_equal_cells(run):
    rows = phase_2_rows(run.learner, run.problem, balanced=True).train
    assert np.bincount(cell_of(*rows.cells)).tolist() == [8] * 4


def plain_margins(run, weights, split):
    """A copy of the model with these weights, one row at a time through its own head."""
    model = deepcopy(run.learner.backbone.model)
    for name, parameter in model.named_parameters():
        parameter.copy_(weights[f"model.{name}"])
    logits = torch.stack([model(torch.tensor([row])).logits[0, -1] for row in run.tokens[split]])
    return (logits[:, run.learner.label_ids[1]] - logits[:, run.learner.label_ids[0]]).numpy()


def tuned_weights(run, task, anchor=None):
    return WeightsModel(run.learner, [(weight_vector(run.learner, task, anchor=anchor), 1.0)]).weights()


def test_ta_adds_two_vectors_tuned_from_the_pretrained_weights(run):
    before, start = deepcopy(run.learner.backbone.model.state_dict()), WeightsModel(run.learner, []).weights()
    task, confounder = (tuned_weights(run, each) for each in (run.problem, run.problem.about_source()))
    for weights, own, other in ((task, "label", "confounder"), (confounder, "confounder", "label")):
        margins = plain_margins(run, weights, "train")
        assert loss(run, margins, own) < min(np.log(2), loss(run, margins, other))
    expected = {name: task[name] - 0.5 * (confounder[name] - start[name]) for name in start}
    assert close(run.margins(run.candidates("TA").model(-0.5)), plain_margins(run, expected, "test"))
    assert run.candidates("TA").model(0).parameters == run.learner.backbone.model.num_parameters()
    assert all(torch.equal(value, before[name]) for name, value in run.learner.backbone.model.state_dict().items())


def test_hyta_tunes_its_vector_in_the_model_linearised_at_the_task_weights(run):
    full, rows = FullModel(run.learner.backbone), phase_2_rows(run.learner, run.problem).about_source()
    anchor, start = tuned_weights(run, run.problem), full.pretrained
    vector = add(tuned_weights(run, rows, weight_vector(run.learner, run.problem)), start, -1)
    up, here, down = (plain_margins(run, add(anchor, vector, step), "confounder") for step in (0.01, 0, -0.01))
    linear = full.linear_margins(anchor, vector, run.tokens["confounder"]).numpy()
    assert close(linear, here + (up - down) / 0.02, atol=0.05)
    elsewhere = full.linear_margins(start, vector, run.tokens["confounder"]).numpy()
    losses = [loss(run, margins, "confounder", "confounder") for margins in (linear, here, elsewhere)]
    assert losses[0] < 0.7 * min(losses[1:])
    assert close(run.margins(run.candidates("HyTA").model(0.5)), plain_margins(run, add(anchor, vector, 0.5), "test"))


@pytest.mark.parametrize(
    ("method", "setting"),
    [("IRM", "irm_penalty"), ("IRM-prompt", "irm_penalty"), ("GroupDRO", "dro_step"), ("GroupDRO-prompt", "dro_step")],
)
def test_a_penalty_reaches_its_method(run, method, setting):
    usual, strong = (each.candidates(method) for each in (run, run.vary({setting: 50.0})))
    assert not close(run.margins(usual.model(0.0), "test"), run.margins(strong.model(0.0), "test"))
    assert (usual.model(0).parameters == run.start.numel()) == method.endswith("-prompt")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_tuning_every_weight_in_bf16_follows_float32(run, device):
    found = []
    for dtype in (torch.float32, torch.bfloat16):
        full = FullModel(load_backbone(run.model_path, run.settings.label_words, Runtime(torch.device(device), dtype)))
        vector = {name: (0.05 * value).requires_grad_() for name, value in full.pretrained.items()}
        margins = full.linear_margins(full.pretrained, vector, run.tokens["test"])
        margins.sum().backward()
        assert margins.dtype == torch.float32
        found.append((margins.detach().cpu(), torch.cat([value.grad.flatten() for value in vector.values()])))
    assert close(found[0][0], found[1][0], atol=0.05)
    assert torch.cosine_similarity(found[0][1], found[1][1], dim=0) > 0.99


def test_only_the_oracle_is_moved_by_the_test_labels(run):
    flipped = run.vary({})
    flipped.tables["test"] = run.tables["test"].assign(label=1 - run.column("test", "label"))
    first, second = (evaluate(each, ["PA", "LinPA", "HyPA"]) for each in (run, flipped))
    moved = {key[1] for key in first if first[key].get("lambda") != second[key].get("lambda")}
    assert moved == {"oracle"}


def test_the_analysis_reads_the_states_that_make_the_margins(run):
    plain = run.learner.backbone.score(run.task.value, run.tokens["test"])
    assert close(run.learner.states(run.task.value, run.texts("test")) @ run.learner.direction(), plain)
    assert close(run.scores(run.task.value, "test"), plain)
    table = hypa_studies.departure(run)
    assert table.loc[0].max() < 1e-5 < table.loc[0.5, "departure"] < table.loc[2, "departure"]
    assert table.loc[2, "predicted"] == pytest.approx(4 * table.loc[0.5, "predicted"], rel=1e-3)


@pytest.mark.parametrize("shared", [True, False])
def test_one_pass_gives_the_test_rows_scores_and_states_if_the_head_is_linear(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("UNCONFOUND_CACHE", str(tmp_path))
    fresh, passes = HypaRun("smoke"), []
    prompt, map_rows = fresh.start, fresh.learner.backbone.map_rows
    monkeypatch.setattr(fresh.learner.backbone, "LINEAR_HEAD", shared)
    monkeypatch.setattr(fresh.learner.backbone, "map_rows", lambda *given: passes.append(given[-1]) or map_rows(*given))
    fresh.scores(prompt, "test"), fresh.learner.states(prompt, fresh.texts("test"))
    assert len(passes) == (1 if shared else 2)
    fresh.scores(prompt, "validation")
    assert sum(name.startswith("states") for name in fresh.learner.store.seconds) == 1


def test_an_ablation_names_what_it_varied_and_qwen3_runs(run):
    rows = hypa_studies.ablation_results(run, "prompt_length")
    assert set(rows["setting"]) == {"alpha=0.2,prompt_length=2"}
    assert set(rows.loc[rows["metric"] == "parameters", "value"]) == {2 * 32}
    rows = hypa_studies.ablation_results(run, "model")
    assert (set(rows["setting"]), set(rows["backbone"])) == ({"alpha=0.2"}, {"tiny-qwen3"})


def test_the_paper_profile_has_table_4s_settings_and_no_sample():
    for name in load_profile("paper").benchmarks:
        profile = load_profile("paper", benchmark=name)
        hypa, cft = profile.hypa, profile.cft
        assert (hypa.model, hypa.prompt_length, hypa.max_length) == ("openai-community/gpt2", 100, 256)
        for phase in (hypa.task, hypa.confounder):
            assert (phase.epochs, phase.batch_size, phase.learning_rate, phase.warmup_steps) == (100, 8, 1e-3, 10)
        assert (cft.model, cft.step) == ("google-bert/bert-base-uncased", "literal")
        assert "_sample" not in f"{hypa.corpus} {cft.corpus} {cft.second_corpus}"
    of_prompt = {name for name, method in METHODS.items() if method.learners == ("prompt",)} - {"balanced-tangent"}
    assert {*hypa.methods, *profile.ablations.baselines, "zero-shot", "task-only", "shrunk-task"} == of_prompt


def test_unknown_names_are_refused(run):
    with pytest.raises(InputError, match="Did you mean 'LinPA'"):
        run.candidates("LinPa")
    with pytest.raises(InputError, match="Did you mean 'hate_speech'"):
        load_profile("laptop", benchmark="hatespeech")
    with pytest.raises(InputError, match="Did you mean 'anchor'"):
        run.vary({"ankhor": "start"})


def test_the_other_coding_teaches_every_confounder_vector_the_other_source(run):
    swapped = run.vary({"coding": "swapped"})
    for method in ("PA", "LinPA", "HyPA"):
        own, other = (each.candidates(method) for each in (run, swapped))
        assert close(run.margins(own.model(0.0), "train"), run.margins(other.model(0.0), "train"))
        assert loss(run, run.margins(own.model(1.0), "train"), "confounder") < loss(
            run, run.margins(other.model(1.0), "train"), "confounder"
        )
    rows = other_coding_results(run)
    assert set(rows["setting"]) == {"alpha=0.2,coding=swapped"}
    assert set(rows["method"]) == {"task-only", "PA", "LinPA", "HyPA"}


def test_a_shared_grid_gives_linpa_no_more_tries_than_the_others(run):
    shared = run.vary({"linear_grid": "shared"})
    assert shared.candidates("LinPA").grid == shared.candidates("HyPA").grid == shared.candidates("PA").grid
    assert set(run.candidates("LinPA").grid) > set(run.candidates("HyPA").grid)


def test_plugged_linpa_gives_linpas_vectors_to_the_real_model(run):
    first, second = linpa.vectors(run.learner, run.problem)
    expected = run.scores(run.start + first - 0.5 * second, "test")
    assert close(run.margins(run.candidates("LinPA-plugged").model(-0.5)), expected)
    assert not close(run.margins(run.candidates("LinPA").model(-0.5)), expected)


@pytest.mark.parametrize("method", ["HyPA", "LinPA", "LinPA-plugged"])
def test_the_source_gap_rule_closes_the_gap_of_the_linearised_model(run, method):
    wide = run.vary({"lambdas": [-1000, 1000], "linear_grid": "shared"})
    at = wide.fit(method, "source_gap").details["lambda"]
    if method.startswith("LinPA"):
        first, second = linpa.vectors(run.learner, run.problem)
        split, anchor = "train", run.start
    else:
        second = run.confounder.value
        split, anchor, first = "confounder", run.task.value, torch.zeros_like(second)
    tangent, cells = run.tangent(anchor, split), cell_of(run.column(split, "label"), run.column(split, "confounder"))
    before, after = (margin_gaps(tangent.score(first + each * second), cells)["source_gap"] for each in (0, at))
    assert abs(after) < 0.01 * abs(before)


def test_the_source_gap_rule_stays_on_the_grid_and_is_refused_without_a_linearised_model(run):
    assert abs(run.vary({"lambdas": [-1e-3, 1e-3]}).fit("HyPA", "source_gap").details["lambda"]) == 1e-3
    for method in ("shrunk-task", "PA"):
        with pytest.raises(InputError, match="is for HyPA and LinPA"):
            run.fit(method, "source_gap")
    assert {method for method, rule in evaluate(run, ["PA", "HyPA"]) if rule == "source_gap"} == {"HyPA"}


def test_the_source_gap_rule_is_refused_before_training_and_a_shared_flag_skips_the_methods_that_lack_it():
    with pytest.raises(InputError, match="is for HyPA and LinPA"):
        RobustClassifier("PA", model="no/such-model", selection="source_gap").fit(["a", "b"], [0, 1], [0, 1])
    wanted, flags = [(METHODS[name], "prompt") for name in ("PA", "LinPA", "HyPA")], {"selection": "source_gap"}
    assert [each.selection for each in build_estimators(wanted, flags, {})] == ["reweighted", *["source_gap"] * 2]
    with pytest.raises(InputError, match="--selection does not apply to PA"):
        build_estimators(wanted[:1], flags, {})
