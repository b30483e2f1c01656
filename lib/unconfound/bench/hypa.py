"""HyPA's rows of the benchmark: Phase 1, scoring, Phase 2, and whole runs worked out from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from unconfound.backend.products import suits_onednn
from unconfound.bench.timing import Bench, Row, row_of
from unconfound.bench.workloads import (
    BATCH,
    EPOCHS,
    LARGE_BATCH,
    PROMPT_LENGTH,
    SCORING_BATCH,
    in_batches,
    random_rows,
    review_lengths,
    short_lengths,
)
from unconfound.hypa.dense import Dense
from unconfound.hypa.packed import PackedBackbone
from unconfound.hypa.reference import PeftPromptTuning, jvp_margins, two_row_margins
from unconfound.hypa.replay import training_margins
from unconfound.hypa.tangent import linearise
from unconfound.hypa.tokens import TokenRows
from unconfound.sweeps.profiles import load_profile
from unconfound.training import Schedule, make_optimiser, take_step

SCHEDULE = Schedule(EPOCHS, BATCH, 1e-3)
RIVALS = ("usual", "careful", "ours")
Seconds = dict[str, list[float]]


def load_backbone(bench: Bench) -> tuple[PackedBackbone, Tensor]:
    backbone = PackedBackbone(bench.model(causal=True), (10, 11), bench.runtime)
    if bench.compiled:
        backbone.compile()
    return backbone, backbone.token_prompt(range(200, 200 + PROMPT_LENGTH))


def label_loss(margins: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(margins, (torch.arange(len(margins), device=margins.device) % 2).float())


def useful_flops(backbone: PackedBackbone, rows: TokenRows) -> float:
    """Matrix products that one Phase 1 step cannot do without: none on padding, masked pairs or unread outputs."""
    width, layers = backbone.width, len(backbone.stack.blocks)
    tokens = PROMPT_LENGTH + sum(map(len, rows))
    linear = (layers - 1) * 12 * tokens + 2 * tokens + 10 * len(rows)  # in width² multiply-adds, going forwards
    backwards = linear - 3 * (tokens - PROMPT_LENGTH)  # nothing needs the gradient of a text's embeddings
    pairs = PROMPT_LENGTH**2 / 2 + sum(len(row) * (PROMPT_LENGTH + len(row) / 2) for row in rows)
    return 2 * (linear + backwards) * width**2 + 12 * (layers - 1) * pairs * width


@dataclass(frozen=True)
class Costs:
    """Seconds per row, for each rival."""

    step: dict[str, float]
    score: dict[str, float]
    tangent_step: dict[str, float]
    gradients: float  # ours alone, paid once


class Rivals:
    """The usual, the careful and our way, on one model and one starting prompt."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.backbone, self.start = load_backbone(bench)
        self.peft = PeftPromptTuning(self.backbone, self.start)
        careful, ours = (self.start.clone().requires_grad_() for _ in range(2))
        self.prompts = {"usual": self.peft.prompt, "careful": careful, "ours": ours}
        self.margins: dict[str, Callable[[TokenRows], Tensor]] = {
            "usual": self.peft.margins,
            "careful": lambda rows: two_row_margins(self.backbone, careful, rows),
            "ours": partial(training_margins(self.backbone), ours),
        }

    def _reset(self) -> None:
        with torch.no_grad():
            for prompt in self.prompts.values():
                prompt.copy_(self.start)

    def _batches(self, rows: list[list[int]], size: int) -> dict[str, list[list[list[int]]]]:
        batches = in_batches(rows, size)
        return {"usual": batches, "careful": in_batches(sorted(rows, key=len), size), "ours": batches}

    def phase1(self, name: str, rows: list[list[int]]) -> Seconds:
        """A round is one optimiser step. ``product`` is a large matrix product, timed in the same turns."""
        self._reset()
        batches, found = self._batches(rows, BATCH), {}
        for rival in RIVALS:
            margins = self.margins[rival](rows[:4])
            found[rival] = margins.detach(), torch.autograd.grad(label_loss(margins), self.prompts[rival])[0]
        for rival in RIVALS[1:]:
            self.bench.require_agreement(f"{name} margins ({rival})", found[rival][0], found["usual"][0])
            self.bench.require_agreement(f"{name} gradient ({rival})", found[rival][1], found["usual"][1])

        def stepper(rival: str) -> Callable[[int], Tensor]:
            optimiser = make_optimiser([self.prompts[rival]], SCHEDULE)
            return lambda turn: take_step(optimiser, label_loss(self.margins[rival](batches[rival][turn])))

        return self._beside_a_product(name, {rival: stepper(rival) for rival in RIVALS}, batches["ours"])

    def _beside_a_product(
        self, name: str, rivals: dict[str, Callable[[int], Any]], batches: list[list[list[int]]]
    ) -> Seconds:
        """Time steps on ``batches``, and record the share that ours reach of the fastest large product's rate."""
        size = 256 if self.bench.tiny else 3072 if self.start.device.type == "cpu" else 8192
        square = torch.ones(size, size, dtype=self.bench.runtime.dtype, device=self.start.device)
        result, layer = square @ square, Dense(square, None, square.dtype)
        layer(square)
        products = {"torch": lambda _: torch.mm(square, square, out=result), "dense": lambda _: layer(square)}
        seconds = self.bench.in_turn(name, rivals | products, len(batches))
        ours = sum(useful_flops(self.backbone, batch) for batch in batches) / sum(seconds["ours"])
        product = 2 * size**3 / min(fmean(seconds.pop(each)) for each in products)
        self.bench.report.figures |= {f"{name}_product_gflops": product / 1e9, f"{name}_flop_share": ours / product}
        return seconds

    def large_batches(self, name: str, rows: list[list[int]]) -> None:
        """Our Phase 1 step alone at a batch of 32, and again without oneDNN where that path is taken."""
        batches, optimiser = in_batches(rows, LARGE_BATCH), make_optimiser([self.prompts["ours"]], SCHEDULE)

        def step(turn: int) -> None:
            take_step(optimiser, label_loss(self.margins["ours"](batches[turn])))

        def step_without_onednn(turn: int) -> None:
            with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None):
                step(turn)

        step(0)  # takes the memory that a larger batch needs, as a long run does only once
        rivals: dict[str, Callable[[int], Any]] = {"ours": step}
        if self.bench.runtime.dtype == torch.float32 and suits_onednn(self.start):
            rivals["without"] = step_without_onednn
        seconds = self._beside_a_product(name, rivals, batches)
        self.bench.report.figures[f"{name}_seconds"] = fmean(seconds["ours"])
        if "without" in seconds:
            self.bench.report.figures[f"{name}_onednn_gain"] = sum(seconds["without"]) / sum(seconds["ours"])

    @torch.no_grad()
    def scoring(self, name: str, rows: list[list[int]]) -> Seconds:
        """A round scores an equal share of the rows, in the paper's batches of 16."""
        self._reset()
        size = len(rows) // self.bench.repeats
        shares, found = self._batches(rows, size), {rival: {} for rival in RIVALS}  # type: ignore[var-annotated]

        def scorer(rival: str) -> Callable[[int], None]:
            def score(turn: int) -> None:
                share = shares[rival][turn]
                if rival == "ours":
                    margins = self.backbone.score(self.start, share).tolist()
                else:
                    margins = torch.cat(
                        [self.margins[rival](part) for part in in_batches(share, SCORING_BATCH)]
                    ).tolist()
                found[rival].update(zip(map(tuple, share), margins, strict=True))

            return score

        seconds = self.bench.in_turn(name, {rival: scorer(rival) for rival in RIVALS})
        for rival in RIVALS[1:]:
            ordered = [found[rival][row] for row in found["usual"]]
            self.bench.require_agreement(f"{name} margins ({rival})", ordered, list(found["usual"].values()))
        return seconds

    def phase2(self, name: str, rows: list[list[int]]) -> Seconds:
        """A round is one step through the model for the baselines; for us, one batch's gradients and 100 steps."""
        backbone, anchor, batches = self.backbone, self.start, self._batches(rows, BATCH)
        probe = (0.01 * torch.randn(anchor.shape, generator=torch.Generator().manual_seed(0))).requires_grad_()
        cached = linearise(backbone, anchor, rows[:2]).margins(probe, np.arange(2))
        forward = jvp_margins(backbone, anchor, backbone.runtime.put(probe), rows[:2])
        self.bench.require_agreement(f"{name} margins", cached, forward)
        self.bench.require_agreement(
            f"{name} gradient", *(torch.autograd.grad(m.sum(), probe)[0] for m in (cached, forward))
        )

        def stepper(rival: str) -> Callable[[int], Tensor]:
            vector = torch.zeros_like(anchor, requires_grad=True)
            optimiser, full_head = make_optimiser([vector], SCHEDULE), rival == "usual"
            return lambda turn: take_step(
                optimiser, label_loss(jvp_margins(backbone, anchor, vector, batches[rival][turn], full_head))
            )

        vector, tangents = torch.zeros(anchor.shape, requires_grad=True), {}
        optimiser = make_optimiser([vector], SCHEDULE)

        def gradients(turn: int) -> None:
            tangents[turn] = linearise(backbone, anchor, batches["ours"][turn])

        def epochs(turn: int) -> None:
            for _ in range(EPOCHS):
                take_step(optimiser, label_loss(tangents[turn].margins(vector, np.arange(BATCH))))

        rivals = {"usual": stepper("usual"), "careful": stepper("careful"), "gradients": gradients, "epochs": epochs}
        return self.bench.in_turn(name, rivals)


def _costs(steps: Seconds, scores: Seconds, scored: int, tangent: Seconds) -> Costs:
    return Costs(
        step={rival: fmean(steps[rival]) / BATCH for rival in RIVALS},
        score={rival: fmean(scores[rival]) / scored for rival in RIVALS},
        tangent_step={rival: fmean(tangent[rival]) / BATCH for rival in RIVALS[:2]}
        | {"ours": fmean(tangent["epochs"]) / BATCH / EPOCHS},
        gradients=fmean(tangent["gradients"]) / BATCH,
    )


def _run_row(work: str, costs: Costs, task_rows: int, tangent_rows: int, gradient_rows: int, scored_rows: int) -> Row:
    """A run that passes so many rows through each kind of step."""
    total = {
        rival: task_rows * costs.step[rival]
        + tangent_rows * costs.tangent_step[rival]
        + scored_rows * costs.score[rival]
        for rival in RIVALS
    }
    return Row(
        work, total["usual"], total["ours"] + gradient_rows * costs.gradients, total["careful"], extrapolated=True
    )


def _quick_run(work: str, costs: Costs) -> Row:
    """Every pass of one HyPA run under the quick profile's row counts, epochs and grid.

    The baselines' Phase 2 validation is charged as plain scoring, which is less than it costs them.
    """
    plan = load_profile("quick").hypa
    validation = 4 * plan.validation_per_cell if plan.validation_per_cell else plan.rows.validation
    confounder, task_rows = plan.confounder_rows or plan.rows.train, plan.task.epochs * plan.rows.train
    checks = (
        task_rows // (plan.task.batch_size * plan.task.evaluate_every) if plan.task.evaluate_every else plan.task.epochs
    )
    scored = (checks + len(plan.lambdas)) * validation + plan.rows.test
    row = _run_row(work, costs, task_rows, plan.confounder.epochs * confounder, confounder + validation, scored)
    usual, careful = (plan.confounder.epochs * validation * costs.score[rival] for rival in RIVALS[:2])
    return Row(work, row.usual + usual, row.ours, (row.careful or 0) + careful, extrapolated=True)


def run(bench: Bench) -> None:
    rivals, rows = Rivals(bench), bench.report.rows
    vocabulary, scored = rivals.backbone.embed.num_embeddings, 2 * SCORING_BATCH

    def draw(lengths: Callable[[int], list[int]], per_round: int) -> list[list[int]]:
        return random_rows(lengths(per_round * bench.repeats), vocabulary)

    steps = rivals.phase1("phase1_short", draw(short_lengths, 3 * BATCH))  # cheap, so it gets more rounds
    rivals.large_batches("phase1_batch32", draw(short_lengths, 2 * LARGE_BATCH))
    scores = rivals.scoring("scoring", draw(short_lengths, scored))
    short = _costs(steps, scores, scored, rivals.phase2("phase2", draw(short_lengths, BATCH)))
    rows["phase1_short"] = row_of("Phase 1 step, texts of mean 27 tokens", steps)
    rows["scoring"] = row_of(f"scoring {scored} such texts", scores)
    passes = EPOCHS * BATCH
    rows["phase2"] = _run_row("Phase 2, 100 epochs, per batch of 8", short, 0, passes, BATCH, 0)
    rows["protocol"] = _run_row("both phases, 100 epochs, per batch of 8", short, passes, passes, BATCH, 0)
    rows["quick_run"] = _quick_run("a whole run, stopped early, on those texts", short)
    bench.report.figures["phase2_step_ms"] = 1000 * BATCH * short.tangent_step["ours"]
    bench.report.figures["phase2_gradients_seconds"] = BATCH * short.gradients
    rows["phase1_long"] = row_of(
        "Phase 1 step, reviews of up to 256 tokens", rivals.phase1("phase1_long", draw(review_lengths, BATCH))
    )


def run_corpus(bench: Bench) -> None:
    """The whole run again, on the movie reviews' lengths. It is apart because the baselines take minutes."""
    rivals = Rivals(bench)
    rows = random_rows(review_lengths(BATCH * bench.repeats), rivals.backbone.embed.num_embeddings)
    steps, scores = rivals.phase1("corpus_phase1", rows), rivals.scoring("corpus_scoring", rows)
    costs = _costs(steps, scores, BATCH, rivals.phase2("corpus_phase2", rows))
    bench.report.rows["corpus_run"] = _quick_run("a whole run, stopped early, on reviews of up to 256 tokens", costs)
