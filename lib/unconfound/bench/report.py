"""Running the benchmark's parts, and printing what they found."""

from collections.abc import Callable, Sequence
from itertools import compress

from unconfound.bench import cft, hypa, scaling, tables
from unconfound.bench.timing import Bench, Report
from unconfound.errors import unknown
from unconfound.findings.study_tables.layout import markdown
from unconfound.sweeps.results import describe_machine

PARTS: dict[str, Callable[[Bench], None]] = {
    "hypa": hypa.run,
    "cft": cft.run,
    "corpus": hypa.run_corpus,
    "convergence": cft.run_convergence,
    "scaling": scaling.run,
    "memory": scaling.run_memory,
    "compare": tables.run_compare,
    "words": tables.run_words,
    "embedding": tables.run_embedding,
    "sources": tables.run_sources,
}


def run_parts(bench: Bench, names: Sequence[str]) -> Report:
    for name in set(names) - PARTS.keys():
        raise unknown("part", name, PARTS)
    report = bench.report
    weights = "tiny" if bench.tiny else "random" if bench.random_weights else "pretrained"
    report.machine = {
        **describe_machine(bench.runtime),
        "weights": weights,
        "rounds": bench.repeats,
        "compiled": bench.compiled,
    }
    for name in names:
        PARTS[name](bench)
    report.ratios = {key: row.ratio for key, row in report.rows.items()}
    return report


def shown(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 12 else f"{value:.1f}" if value >= 1.2 else f"{value:.3g}"


def ratio_table(report: Report) -> str:
    lines = [
        [
            row.work + " (extrapolated)" * row.extrapolated,
            *map(shown, (row.usual, row.careful, row.ours)),
            f"{shown(row.ratio)}×",
            f"{shown(row.careful / row.ours)}×" if row.careful else "",
            "{:.1f} to {:.1f}".format(*row.spread) if row.spread else "",
        ]
        for row in report.rows.values()
    ]
    heads = ["work", "usual, s", "careful, s", "ours, s", "against usual", "against careful", "by round"]
    filled = [any(column) for column in zip(*lines, strict=True)] or [True] * len(heads)
    return markdown(list(compress(heads, filled)), [list(compress(line, filled)) for line in lines])


def render(report: Report) -> str:
    machine, hardware = report.machine, report.machine["hardware"]
    parts = [
        f"{hardware.get('gpu', hardware['processor'])}, {hardware['threads']} threads, {hardware['runtime']}, "
        f"torch {machine['versions']['torch']}, {machine['weights']} weights, {machine['rounds']} rounds"
    ]
    if report.rows:
        parts.append(ratio_table(report))
    parts.append(markdown(["figure", "value"], [[name, shown(each)] for name, each in report.figures.items()]))
    if report.disagreement:
        parts.append(f"Largest relative disagreement with a baseline: {max(report.disagreement.values()):.1e}")
    return "\n\n".join(parts)
