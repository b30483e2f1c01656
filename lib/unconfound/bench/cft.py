"""CFT's rows of the benchmark: the cost of a step, and the time to an equal validation loss."""

import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from statistics import fmean

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unconfound.backend.runtime import seeded
from unconfound.baselines.sft import SftModel
from unconfound.bench.timing import Bench, row_of
from unconfound.bench.workloads import full_tokens
from unconfound.cft.encoder import sentence_vectors, wrap_encoder
from unconfound.cft.model import CftModel
from unconfound.cft.reference import FourPassStep
from unconfound.cft.tuning import same_label_rows
from unconfound.errors import InputError
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.run import schedule_of
from unconfound.training import Rows, Schedule, fit, logistic_loss, make_optimiser, take_step

BATCH = 32
EPOCHS = 10  # the paper's: r0 is computed once for them all


def _gradient(model: CftModel, loss: Tensor) -> Tensor:
    found = torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)
    return torch.cat([gradient.flatten() for gradient in found])


def run(bench: Bench) -> None:
    put, schedule = bench.runtime.put, Schedule(EPOCHS, BATCH, 5e-5, weight_decay=0.01)
    ours = CftModel(wrap_encoder(bench.model(causal=False), bench.runtime))
    usual, sft = FourPassStep(deepcopy(ours)), SftModel(deepcopy(ours.encoder))
    tokens = full_tokens(3 * BATCH, ours.encoder.model.config.vocab_size)
    x, x_tilde, x_bar = (tokens[rows] for rows in np.split(np.arange(3 * BATCH), 3))
    y, order = put(np.arange(BATCH, dtype=np.float32) % 2), put(np.roll(np.arange(BATCH), 1))
    r0 = put(sentence_vectors(ours.encoder, x))

    few, turned = x[np.arange(4)], put([3, 0, 1, 2])  # with x̃ = x̄ = x and dropout off, the two steps are one
    one, four = ours.losses(few, y[:4], r0[:4], turned).total, usual.loss(few, few, few, y[:4], turned)
    bench.require_agreement("cft_step loss", one, four)
    bench.require_agreement("cft_step gradient", _gradient(ours, one), _gradient(usual.model, four))

    def stepper(model: torch.nn.Module, loss: Callable[[], Tensor]) -> Callable[[int], Tensor]:
        optimiser = make_optimiser(list(model.parameters()), schedule)
        for parameter in model.parameters():
            parameter.grad = torch.zeros_like(parameter)
        optimiser.step()  # allocates its moments, which a long run does only once
        optimiser.zero_grad()
        model.train()
        return lambda _: take_step(optimiser, loss())

    frozen = wrap_encoder(usual.frozen.model, bench.runtime)
    rivals = {
        "usual": stepper(usual.model, lambda: usual.loss(x, x_tilde, x_bar, y, order)),
        "ours": stepper(ours, lambda: ours.losses(x, y, r0, order).total),
        "r0": lambda _: sentence_vectors(frozen, x),
        "sft": stepper(sft, lambda: F.binary_cross_entropy_with_logits(sft(x), y)),
    }
    seconds = bench.in_turn("cft_step", rivals)
    seconds["ours"] = [step + once / EPOCHS for step, once in zip(seconds["ours"], seconds["r0"], strict=True)]
    bench.report.rows["cft_step"] = row_of("CFT step, BERT-base, batch 32", seconds)
    bench.report.figures["cft_step_over_sft_step"] = fmean(seconds["ours"]) / fmean(seconds["sft"])


class _Reached(Exception):
    """Ends a training run that has got to its target."""


def _loss_over_time(run: CftRun, literal: bool, target: float = 0.0) -> list[tuple[float, float]]:
    """(seconds of training, validation loss) after each quarter epoch, down to ``target``. Validating is free."""
    model, put = CftModel(run.pretrained(), seed=run.seed), run.runtime.put
    tokens, y, rng = run.tokens["train"], run.labels("train").astype(np.float32), np.random.default_rng(run.seed)
    schedule = schedule_of(run.settings.tuning)
    schedule = Schedule(**{**vars(schedule), "evaluate_every": max(1, round(len(y) / schedule.batch_size / 4))})
    curve: list[tuple[float, float]] = []
    started = time.perf_counter()
    four_pass, r0 = (FourPassStep(model), None) if literal else (None, put(sentence_vectors(model.encoder, tokens)))

    def batch_loss(batch: Rows) -> Tensor:
        model.train()
        order = put(rng.permutation(len(batch)))
        if four_pass:
            tilde, bar = (tokens[same_label_rows(y, batch, rng)] for _ in range(2))
            return four_pass.loss(tokens[batch], tilde, bar, put(y[batch]), order)
        assert r0 is not None
        return model.losses(tokens[batch], put(y[batch]), r0[put(batch)], order).total

    def validation_loss() -> float:
        nonlocal started
        paused = time.perf_counter()
        model.fill_bank(tokens[np.arange(model.design.samples)])
        curve.append((paused - started, logistic_loss(model.score(run.tokens["validation"]), run.labels("validation"))))
        started += time.perf_counter() - paused
        if curve[-1][1] <= target:
            raise _Reached
        return curve[-1][1]

    with seeded(run.seed), suppress(_Reached):
        fit(model.parameters(), batch_loss, len(y), validation_loss, schedule, run.seed, "training CFT")
    return curve


def run_convergence(bench: Bench) -> None:
    """Both steps on the quick profile's real text and encoder, until each reaches the worse of their best losses."""
    if bench.random_weights:
        raise InputError("The convergence part needs a pretrained encoder. Leave out --random-weights.")
    overrides = {"test_rows": "development", "precision": str(bench.runtime).partition("/")[2]}
    seconds: dict[str, list[float]] = {"usual": [], "ours": []}
    for seed in range(bench.repeats):
        run = CftRun("smoke" if bench.tiny else "quick", seed, str(bench.runtime.device), overrides)
        curves = {"ours": _loss_over_time(run, literal=False)}
        curves["usual"] = _loss_over_time(run, literal=True, target=min(loss for _, loss in curves["ours"]))
        best = {rival: min(loss for _, loss in curve) for rival, curve in curves.items()}
        for rival, curve in curves.items():
            seconds[rival].append(next(spent for spent, loss in curve if loss <= max(best.values())))
        bench.report.figures[f"cft_equal_loss_seed{seed}"] = max(best.values())
    row = row_of("CFT to an equal validation loss, the quick profile's encoder", seconds)
    bench.report.rows["cft_equal_loss"] = row
