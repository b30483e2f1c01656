"""``unconfound bench``."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from unconfound.cli import options


def command(
    as_json: options.Json = False,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART",
            help="hypa, cft, corpus, convergence, scaling, memory, embedding, words, compare or sources.",
        ),
    ] = None,
    device: options.Device = "auto",
    precision: Annotated[str, typer.Option(metavar="NAME", help="auto, float32, bf16 or fastest.")] = "auto",
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Timed rounds of each comparison.")] = 2,
    random_weights: Annotated[
        bool, typer.Option("--random-weights", help="Full-size random models: no network is needed.")
    ] = False,
    compiled: Annotated[bool, typer.Option("--compile", help="Run HyPA's blocks under torch.compile.")] = False,
    tiny: Annotated[bool, typer.Option("--tiny", help="Tiny models, to test the benchmark itself.")] = False,
) -> None:
    """Time our code against the usual code, after checking that they agree. The default parts are hypa and cft."""
    from unconfound.backend.runtime import choose_runtime
    from unconfound.bench.report import render, run_parts
    from unconfound.bench.timing import Bench
    from unconfound.memory import keep_freed_memory

    keep_freed_memory()
    bench = Bench(choose_runtime(device, precision), repeats, random_weights, compiled, tiny)
    report = run_parts(bench, only or ["hypa", "cft"])
    print(json.dumps(asdict(report), indent=1) if as_json else render(report))
