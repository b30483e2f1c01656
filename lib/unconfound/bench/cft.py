"""CFT's rows of the benchmark: the cost of a step, and the time to an equal validation loss."""

import time
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unconfound.baselines.sft import SftModel
from unconfound.bench.timing import Bench, Seconds, row_of, stepper
from unconfound.bench.workloads import random_rows
from unconfound.cft.encoder import sentence_vectors, wrap_encoder
from unconfound.cft.model import CftModel, Losses
from unconfound.cft.reference import FourPassStep
from unconfound.cft.tokens import Tokens
from unconfound.cft.tuning import tune_cft
from unconfound.errors import InputError
from unconfound.sweeps.cft_run import CftRun
from unconfound.training import Schedule, logistic_loss

BATCH, LENGTH = 32, 50  # 40 words with suffixes nearly always fill the 50 tokens, so there is no padding to save
EPOCHS = 10  # the paper's: r0 is computed once for them all
SCHEDULE = Schedule(EPOCHS, BATCH, 5e-5, weight_decay=0.01)


def _gradient(model: CftModel, loss: Tensor) -> Tensor:
    found = torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)
    return torch.cat([gradient.flatten() for gradient in found])


def run(bench: Bench) -> None:
    put = bench.runtime.put
    ours = CftModel(wrap_encoder(bench.model(causal=False), bench.runtime))
    usual, sft = FourPassStep(deepcopy(ours)), SftModel(deepcopy(ours.encoder))
    ids = np.array(random_rows([LENGTH] * 3 * BATCH, ours.encoder.model.config.vocab_size))
    x, x_tilde, x_bar = (Tokens(part, np.full(BATCH, LENGTH)) for part in np.split(ids, 3))
    y, order = put(np.arange(BATCH, dtype=np.float32) % 2), put(np.roll(np.arange(BATCH), 1))
    r0 = put(sentence_vectors(ours.encoder, x))

    few, turned = x[np.arange(4)], put([3, 0, 1, 2])  # with x̃ = x̄ = x and dropout off, the two steps are one
    one, four = ours.losses(few, y[:4], r0[:4], turned).total, usual.loss(few, few, few, y[:4], turned)
    bench.require_agreement("cft_step loss", one, four)
    bench.require_agreement("cft_step gradient", _gradient(ours, one), _gradient(usual.model, four))

    frozen = wrap_encoder(usual.frozen.model, bench.runtime)
    rivals = {
        "usual": stepper(usual.model.train().parameters(), SCHEDULE, lambda _: usual.loss(x, x_tilde, x_bar, y, order)),
        "ours": stepper(ours.train().parameters(), SCHEDULE, lambda _: ours.losses(x, y, r0, order).total),
        "r0": lambda _: sentence_vectors(frozen, x),
        "sft": stepper(sft.train().parameters(), SCHEDULE, lambda _: F.binary_cross_entropy_with_logits(sft(x), y)),
    }
    seconds = bench.in_turn("cft_step", rivals)
    seconds["ours"] = [step + once / EPOCHS for step, once in zip(seconds["ours"], seconds["r0"], strict=True)]
    bench.report.rows["cft_step"] = row_of("CFT step, BERT-base, batch 32", seconds)
    bench.report.figures["cft_step_over_sft_step"] = fmean(seconds["ours"]) / fmean(seconds["sft"])


class _Reached(Exception):
    """Ends a training run that has got to its target."""


class _Usual(CftModel):
    """Trains by the four-pass step, which works out r0 itself and gives its losses as one sum."""

    four_pass = cached_property(FourPassStep)

    def losses(self, x: Tokens, y: Tensor, r0: Tensor, order: Tensor, others: Any = None) -> Losses:
        x_tilde, x_bar = others
        return Losses(self.four_pass.loss(x, x_tilde, x_bar, y, order), *y.new_zeros(3))


def _loss_over_time(run: CftRun, literal: bool, target: float = 0.0) -> list[tuple[float, float]]:
    """(seconds of training, validation loss) after each quarter epoch, down to ``target``. Validating is free."""
    model = (_Usual if literal else CftModel)(run.learner.pretrained(), seed=run.seed)
    tokens, held_out = (run.learner.tokens(run.texts(split)) for split in ("train", "validation"))
    y = run.labels("train")
    usual: dict[str, Any] = {"step": "literal", "r0": torch.zeros(len(y))} if literal else {}
    schedule = run.settings.tuning
    schedule = replace(schedule, patience=None, evaluate_every=max(1, round(len(y) / schedule.batch_size / 4)))
    curve: list[tuple[float, float]] = []
    started = time.perf_counter()

    def validate() -> list[float]:
        nonlocal started
        paused = time.perf_counter()
        curve.append((paused - started, logistic_loss(model.score(held_out), run.labels("validation"))))
        started += time.perf_counter() - paused
        if curve[-1][1] <= target:
            raise _Reached
        return []

    with suppress(_Reached):  # tune_cft's own validation is on the clock, so it gets one row
        tune_cft(model, tokens, y, tokens[np.arange(1)], y[:1], schedule, run.seed, watch=validate, **usual)
    return curve


def run_convergence(bench: Bench) -> None:
    """Both steps on the quick profile's real text and encoder, until each reaches the worse of their best losses."""
    if bench.random_weights:
        raise InputError("The convergence part needs a pretrained encoder. Leave out --random-weights.")
    overrides = {"test_rows": "development", "precision": str(bench.runtime).partition("/")[2]}
    seconds: Seconds = {"usual": [], "ours": []}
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
