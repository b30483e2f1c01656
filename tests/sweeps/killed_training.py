"""Run by test_checkpoints.py: train through the cache in forked processes, killing each at a random moment."""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import torch

from unconfound.backend.checkpoints import checkpoints
from unconfound.backend.runtime import seeded
from unconfound.learners.store import fingerprint
from unconfound.sweeps import cache
from unconfound.training import Schedule, fit, make_optimiser

SCHEDULE = Schedule(epochs=15, batch_size=8, learning_rate=0.01, evaluate_every=7, linear_decay=True)


def train(on_step):
    def compute(_):
        with seeded(0):
            x, weights = torch.randn(64, 50), torch.zeros(50, 50, requires_grad=True)

            def loss(batch):
                on_step()
                return (torch.dropout(x[batch], 0.3, True) @ weights - x[batch]).square().mean()

            history = fit([weights], loss, 64, lambda: float((x @ weights - x).square().mean()), SCHEDULE, 0, "")
        return {"weights": weights.detach().numpy(), "losses": history.train_loss}

    return fingerprint(cache.cached("trained", 1, {}, compute).arrays())


def attempt(rng):
    """Whether it was killed before it ended."""
    began, stepping = os.pipe()
    if not (child := os.fork()):
        train(lambda: (os.write(stepping, b"."), time.sleep(0.001)))
        os._exit(0)
    os.close(stepping)
    for _ in range(rng.randrange(1, 10)):
        os.read(began, 1)
    time.sleep(rng.uniform(0, 0.005))
    os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    os.close(began)
    assert os.WIFSIGNALED(status) or status == 0
    return not any(Path(sys.argv[1], "killed", "stages").glob("trained-*"))


if __name__ == "__main__":
    torch.set_num_threads(1)
    cache.checkpoints = lambda folder: checkpoints(folder, save_every=0)  # so that most kills land inside a write
    make_optimiser([torch.zeros(1, requires_grad=True)], SCHEDULE)  # its imports, once
    os.environ["UNCONFOUND_CACHE"] = str(Path(sys.argv[1], "killed"))
    rng, kills = random.Random(0), 0
    while kills < 200 and attempt(rng):
        kills += 1
    steps = []
    resumed = train(lambda: steps.append(1))
    os.environ["UNCONFOUND_CACHE"] = str(Path(sys.argv[1], "whole"))
    print(json.dumps({"kills": kills, "steps_left": len(steps), "resumed": resumed, "whole": train(lambda: None)}))
