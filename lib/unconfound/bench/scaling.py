"""Whether time and memory grow linearly, and Phase 2's memory at the paper's size."""

import numpy as np
import torch

from unconfound.bench.hypa import label_loss, load_backbone
from unconfound.bench.timing import Bench, in_new_process
from unconfound.bench.workloads import BATCH, random_rows, short_lengths
from unconfound.hypa.gradients import allocate
from unconfound.hypa.tangent import Tangent, linearise, tune_vector
from unconfound.training import Schedule


def run(bench: Bench) -> None:
    """Each figure is the cost of ten times the work over the cost of the usual amount: linear is 10 or less."""
    backbone, prompt = load_backbone(bench)
    usual = random_rows(short_lengths(BATCH), backbone.embed.num_embeddings)
    weights = {parameter.untyped_storage().data_ptr() for parameter in backbone.model.parameters()}

    def step(times: int) -> int:
        """One Phase 1 step; returns the bytes it keeps for the backward pass."""
        kept = {}

        def note(tensor: torch.Tensor) -> torch.Tensor:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            loss = label_loss(backbone.margins(prompt.clone().requires_grad_(), usual * times))
        loss.backward()
        return sum(size for address, size in kept.items() if address not in weights)

    bench.report.figures["tenfold_batch_memory"] = step(10) / step(1)
    work = {
        "batch_time": step,
        "scored_rows_time": lambda times: backbone.score(prompt, usual * 4 * times),
        "gradient_rows_time": lambda times: linearise(backbone, prompt, usual * times),
    }
    for name, do in work.items():
        rivals = {"one": lambda _, do=do: do(1), "ten": lambda _, do=do: do(10)}
        seconds = bench.in_turn(name, rivals)
        bench.report.figures[f"tenfold_{name}"] = sum(seconds["ten"]) / sum(seconds["one"])


def _phase2_epoch(bench: Bench, count: int) -> float:
    """Seconds for an epoch. Real gradients of a few rows are repeated to fill the rest."""
    backbone, prompt = load_backbone(bench)
    few = linearise(backbone, prompt, random_rows(short_lengths(40), backbone.embed.num_embeddings))
    gradients = allocate(count, prompt.numel())
    for rows in np.arange(count).reshape(-1, len(few)):
        gradients[rows] = few.gradients[np.arange(len(few))]
    tangent, z = Tangent(np.resize(few.anchor_margins, count), gradients, few.prompt_shape), np.arange(count) % 2
    return bench.seconds(lambda: tune_vector(tangent, z, few, z[: len(few)], Schedule(1, BATCH, 1e-3)))


def run_memory(bench: Bench) -> None:
    for count in (1000, 10_000):
        seconds, peak = in_new_process(_phase2_epoch, bench, 40 if bench.tiny else count)
        bench.report.figures |= {f"phase2_{count}_rows_peak_gb": peak, f"phase2_{count}_rows_epoch_seconds": seconds}
