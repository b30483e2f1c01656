"""How long each method will take here, from a few timed steps, and which of them fit a budget."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch

from unconfound.cft.encoder import sentence_vectors
from unconfound.cft.model import CftModel
from unconfound.cft.tokens import encode
from unconfound.comparison.methods import Estimator
from unconfound.comparison.split import Split
from unconfound.errors import InputError
from unconfound.estimators.base import Settings
from unconfound.estimators.cft import encoder_to_train, schedule_of
from unconfound.estimators.hypa import KAPPAS, backbone_to_train, tokenise
from unconfound.hypa.tuning import start_prompt
from unconfound.runtime import Runtime, choose_runtime
from unconfound.training import make_optimiser, take_step


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(2, round(seconds))} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def _seconds_per_row(work: Callable[[int], object], rows: int) -> float:
    work(min(2, rows))  # a first call pays for setting up
    start = time.perf_counter()
    work(rows)
    return (time.perf_counter() - start) / rows


def _hypa_seconds(settings: Settings, runtime: Runtime, texts: list[str], train: int, held: int, scored: int) -> float:
    backbone = backbone_to_train(settings, runtime)
    rows = tokenise(backbone, texts, settings).rows
    prompt = start_prompt(backbone, settings["prompt_length"], settings["instruction"]).requires_grad_()
    step = _seconds_per_row(lambda n: backbone.margins(prompt, rows[:n]).sum().backward(), len(rows))
    score = _seconds_per_row(lambda n: backbone.score(prompt, rows[:n]), len(rows))
    gradient = _seconds_per_row(lambda n: backbone.margins_and_gradients(prompt, rows[:n])[1].cpu(), min(8, len(rows)))
    passes, cap = settings["epochs"] + len({0, *settings["lambdas"]}) + len(KAPPAS) - 1, settings["confounder_rows"]
    fitting = step * train * settings["epochs"] + gradient * (min(train, cap) + min(held, cap)) + score * held * passes
    return fitting + score * scored * 4  # HyPA and three controls


def _cft_seconds(settings: Settings, runtime: Runtime, texts: list[str], train: int, held: int, scored: int) -> float:
    saveable, encoder = encoder_to_train(settings, runtime, texts)
    tokens, model = encode(saveable.tokenizer, texts, settings["max_length"]), CftModel(encoder)
    optimiser = make_optimiser(list(model.parameters()), schedule_of(settings))

    def train_on(n: int) -> float:
        rows = torch.arange(n)
        r0, y = runtime.put(torch.zeros(n, model.encoder.width)), runtime.put(torch.zeros(n))
        return take_step(optimiser, model.losses(tokens[rows.numpy()], y, r0, runtime.put(rows)).total).item()

    step = _seconds_per_row(train_on, len(texts))
    score = _seconds_per_row(lambda n: sentence_vectors(model.encoder, tokens[torch.arange(n).numpy()]), len(texts))
    one_model = settings["epochs"] * (step * train + score * held) + score * scored
    return 2 * one_model + score * train  # CFT and SFT, and the frozen vectors


def estimate_seconds(split: Split, estimator: Estimator) -> float:
    """The time to fit and score a method with its controls. A model or setting that cannot work fails here."""
    settings = estimator._checked_settings()
    runtime, held = choose_runtime(settings["device"], settings["precision"]), settings["validation_fraction"]
    sizes = round((1 - held) * len(split.fit)), round(held * len(split.fit)), len(split.choice) + len(split.test)
    texts = split.fit["text"].iloc[: settings["batch_size"]].tolist()
    with torch.enable_grad():
        return (_hypa_seconds if estimator.METHOD == "HyPA" else _cft_seconds)(settings, runtime, texts, *sizes)


@dataclass(frozen=True)
class Plan:
    """``seconds`` is each method's estimated time, cheapest first."""

    seconds: dict[str, float]
    minutes: float

    @property
    def affordable(self) -> list[str]:
        totals = zip(self.seconds, accumulate(self.seconds.values()), strict=True)
        return [name for name, total in totals if total <= 60 * self.minutes]

    def cure(self) -> str:
        return f"Give --minutes {math.ceil(1.25 * sum(self.seconds.values()) / 60)}, or fewer rows with --max-rows."

    def lines(self) -> list[str]:
        skipped = f", skipped: it would pass the budget of {self.minutes:g} minutes. {self.cure()}"
        return [
            f"{name} and its controls: about {duration(seconds)}{'.' if name in self.affordable else skipped}"
            for name, seconds in self.seconds.items()
        ]


def plan_methods(split: Split, estimators: Sequence[Estimator], minutes: float = 60) -> Plan:
    if not minutes > 0:
        raise InputError(f"A budget of {minutes} minutes allows nothing. Give a number above 0.")
    seconds = {estimator.METHOD: estimate_seconds(split, estimator) for estimator in estimators}
    return Plan(dict(sorted(seconds.items(), key=lambda item: item[1])), minutes)
