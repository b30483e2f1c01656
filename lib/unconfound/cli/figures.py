"""``unconfound figures``."""

from pathlib import Path

from unconfound.errors import InputError


def _write_verdicts(root: Path) -> list[Path]:
    from matplotlib.figure import Figure

    from unconfound.backend.storage import atomic
    from unconfound.findings.claims import CLAIMS, decide_each_cell, decide_largest, recorded_evidence, write_claims
    from unconfound.plots.claims import plot_all_verdicts
    from unconfound.plots.theme import use_theme

    profiles = recorded_evidence(root / "results")
    decisions = [decide_largest(claim, profiles) for claim in CLAIMS.values()]
    alone = decide_each_cell(decisions, profiles)
    written = write_claims(decisions, root / "results" / "claims.csv", root / "figures" / "claims.md", alone)
    use_theme()
    figure = Figure(figsize=(9.6, 8.4), layout="constrained")
    plot_all_verdicts(decisions, figure)
    with atomic(picture := root / "figures" / "claims.png") as scratch:
        figure.savefig(scratch, dpi=110, metadata={"Software": None})
    return [*written, picture]


def quoted(root: Path) -> dict[str, str]:
    from unconfound.bench.quoted import quoted_benchmarks
    from unconfound.findings.quoted import quoted_results

    return quoted_results(root / "results") | quoted_benchmarks(root / "results" / "bench")


def command() -> None:
    """Rebuild figures/, the verdicts and the numbers in the docs from the recorded results, with no model."""
    from unconfound.backend.storage import checkout
    from unconfound.findings.figures import write_figures
    from unconfound.findings.marks import fill_pages, marked_pages
    from unconfound.sweeps.results import read_results

    root = checkout() or Path.cwd()
    tables = sorted(root.glob("results/*/results.csv"))
    if not tables:
        raise InputError(f"There are no recorded results in {root / 'results'}. Run 'unconfound record' first.")
    for table in tables:
        profile = table.parent.name
        print(*write_figures(read_results(table), root / "figures" / profile, profile), sep="\n")
    print(*_write_verdicts(root), sep="\n")
    if pages := marked_pages(root):
        print(*fill_pages(pages, quoted(root)), sep="\n")
