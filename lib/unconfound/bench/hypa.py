"""HyPA's rows of the benchmark: Phase 1, scoring, Phase 2, and whole runs worked out from them."""

from collections.abc import Callable
from functools import partial
from statistics import fmean

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from unconfound.backend.products import suits_onednn
from unconfound.bench.timing import Bench, Rival, Row, Seconds, row_of, stepper
from unconfound.bench.workloads import BATCH, in_batches, random_rows, review_lengths, short_lengths
from unconfound.hypa.packed import PackedBackbone
from unconfound.hypa.reference import PeftPromptTuning, jvp_margins, two_row_margins
from unconfound.hypa.replay import training_margins
from unconfound.hypa.tangent import linearise
from unconfound.hypa.tokens import TokenRows
from unconfound.sweeps.profiles import load_profile
from unconfound.training import Schedule

PROMPT_LENGTH, SCORING_BATCH, EPOCHS, LARGE_BATCH = 100, 16, 100, 32  # the first three are HyPA's Table 4
SCHEDULE = Schedule(EPOCHS, BATCH, 1e-3)
RIVALS = ("usual", "careful", "ours")


def load_backbone(bench: Bench) -> tuple[PackedBackbone, Tensor]:
    backbone = PackedBackbone(bench.model(causal=True), (10, 11), bench.runtime)
    if bench.compiled:
        backbone.compile()
    return backbone, backbone.token_prompt(range(200, 200 + PROMPT_LENGTH))


def label_loss(margins: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(margins, (torch.arange(len(margins), device=margins.device) % 2).float())


def _steps(prompt: Tensor, margins: Callable[[TokenRows], Tensor], batches: list[TokenRows]) -> Rival:
    return stepper([prompt], SCHEDULE, lambda turn: label_loss(margins(batches[turn])))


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

    def _batches(self, rows: list[list[int]], size: int) -> dict[str, list[TokenRows]]:
        batches = in_batches(rows, size)
        return {"usual": batches, "careful": in_batches(sorted(rows, key=len), size), "ours": batches}

    def phase1(self, name: str, rows: list[list[int]]) -> Seconds:
        """A round is one optimiser step."""
        self._reset()
        batches, found = self._batches(rows, BATCH), {}
        for rival in RIVALS:
            margins = self.margins[rival](rows[:4])
            found[rival] = margins.detach(), torch.autograd.grad(label_loss(margins), self.prompts[rival])[0]
        for rival in RIVALS[1:]:
            self.bench.require_agreement(f"{name} margins ({rival})", found[rival][0], found["usual"][0])
            self.bench.require_agreement(f"{name} gradient ({rival})", found[rival][1], found["usual"][1])
        steps = {rival: _steps(self.prompts[rival], self.margins[rival], batches[rival]) for rival in RIVALS}
        return self.bench.in_turn(name, steps, len(batches["ours"]))

    def large_batches(self, name: str, rows: list[list[int]]) -> None:
        """Our Phase 1 step alone at a batch of 32, and again without oneDNN where that path is taken."""
        batches = in_batches(rows, LARGE_BATCH)
        step = _steps(self.prompts["ours"], self.margins["ours"], batches)

        def step_without_onednn(turn: int) -> None:
            with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None):
                step(turn)

        step(0)  # takes the memory that a larger batch needs, as a long run does only once
        rivals = {"ours": step}
        if self.bench.runtime.dtype == torch.float32 and suits_onednn(self.start):
            rivals["without"] = step_without_onednn
        seconds = self.bench.in_turn(name, rivals, len(batches))
        self.bench.report.figures[f"{name}_seconds"] = fmean(seconds["ours"])
        if "without" in seconds:
            self.bench.report.figures[f"{name}_onednn_gain"] = sum(seconds["without"]) / sum(seconds["ours"])

    @torch.no_grad()
    def scoring(self, name: str, rows: list[list[int]]) -> Seconds:
        """A round scores an equal share of the rows, in the paper's batches of 16."""
        self._reset()
        size = len(rows) // self.bench.repeats
        shares, found = self._batches(rows, size), {rival: dict[tuple[int, ...], float]() for rival in RIVALS}

        def score(rival: str, turn: int) -> None:
            share = shares[rival][turn]
            if rival == "ours":
                margins = self.backbone.score(self.start, share).tolist()
            else:
                margins = torch.cat([self.margins[rival](part) for part in in_batches(share, SCORING_BATCH)]).tolist()
            found[rival].update(zip(map(tuple, share), margins, strict=True))

        seconds = self.bench.in_turn(name, {rival: partial(score, rival) for rival in RIVALS})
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
        found, expected = (torch.autograd.grad(m.sum(), probe)[0] for m in (cached, forward))
        self.bench.require_agreement(f"{name} gradient", found, expected)

        def baseline(rival: str) -> Rival:
            vector = torch.zeros_like(anchor, requires_grad=True)
            margins = partial(jvp_margins, backbone, anchor, vector, full_head=rival == "usual")
            return _steps(vector, margins, batches[rival])

        vector, tangents = torch.zeros(anchor.shape, requires_grad=True), {}

        def gradients(turn: int) -> None:
            tangents[turn] = linearise(backbone, anchor, batches["ours"][turn])

        step = stepper([vector], SCHEDULE, lambda turn: label_loss(tangents[turn].margins(vector, np.arange(BATCH))))
        ours: dict[str, Rival] = {"gradients": gradients, "epochs": lambda turn: [step(turn) for _ in range(EPOCHS)]}
        return self.bench.in_turn(name, {"usual": baseline("usual"), "careful": baseline("careful"), **ours})


def _costs(steps: Seconds, scores: Seconds, scored: int, phase2: Seconds) -> pd.DataFrame:
    """Each rival's seconds for one row, by kind of pass. Only we take gradients, and so validate Phase 2 for free."""
    step, score, tangent = (pd.DataFrame(seconds).mean() for seconds in (steps, scores, phase2))
    tangent["ours"] = tangent["epochs"] / EPOCHS
    costs = pd.DataFrame({"task": step / BATCH, "tangent": tangent / BATCH, "score": score / scored}, list(RIVALS))
    ours = costs.index == "ours"
    return costs.assign(gradients=ours * tangent["gradients"] / BATCH, tangent_score=~ours * costs["score"])


def _run_row(work: str, costs: pd.DataFrame, **rows: int) -> Row:
    """A run that puts so many rows through each kind of pass."""
    return Row(work, **(costs[list(rows)] @ pd.Series(rows)).to_dict(), extrapolated=True)


def _quick_run(work: str, costs: pd.DataFrame) -> Row:
    """Every pass of one HyPA run under the quick profile's row counts, epochs and grid.

    The baselines' Phase 2 validation is charged as plain scoring, which is less than it costs them.
    """
    plan = load_profile("quick").hypa
    validation = 4 * plan.validation_per_cell if plan.validation_per_cell else plan.rows.validation
    confounder, task = plan.confounder_rows or plan.rows.train, plan.task.epochs * plan.rows.train
    checks = task // (plan.task.batch_size * plan.task.evaluate_every) if plan.task.evaluate_every else plan.task.epochs
    scored = (checks + len(plan.lambdas)) * validation + plan.rows.test
    phase2 = {"tangent": plan.confounder.epochs * confounder, "tangent_score": plan.confounder.epochs * validation}
    return _run_row(work, costs, task=task, score=scored, gradients=confounder + validation, **phase2)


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
    phase2 = {"tangent": EPOCHS * BATCH, "gradients": BATCH}
    rows["phase2"] = _run_row("Phase 2, 100 epochs, per batch of 8", short, **phase2)
    rows["protocol"] = _run_row("both phases, 100 epochs, per batch of 8", short, task=EPOCHS * BATCH, **phase2)
    rows["quick_run"] = _quick_run("a whole run, stopped early, on those texts", short)
    bench.report.figures["phase2_step_ms"] = 1000 * BATCH * short["tangent"]["ours"]
    bench.report.figures["phase2_gradients_seconds"] = BATCH * short["gradients"]["ours"]
    steps = rivals.phase1("phase1_long", draw(review_lengths, BATCH))
    rows["phase1_long"] = row_of("Phase 1 step, reviews of up to 256 tokens", steps)


def run_corpus(bench: Bench) -> None:
    """The whole run again, on the movie reviews' lengths. It is apart because the baselines take minutes."""
    rivals = Rivals(bench)
    rows = random_rows(review_lengths(BATCH * bench.repeats), rivals.backbone.embed.num_embeddings)
    steps, scores = rivals.phase1("corpus_phase1", rows), rivals.scoring("corpus_scoring", rows)
    costs = _costs(steps, scores, BATCH, rivals.phase2("corpus_phase2", rows))
    bench.report.rows["corpus_run"] = _quick_run("a whole run, stopped early, on reviews of up to 256 tokens", costs)
