"""``unconfound figures``."""

from pathlib import Path

from unconfound.errors import InputError


def quoted(root: Path) -> dict[str, str]:
    from unconfound.bench.quoted import quoted_benchmarks
    from unconfound.findings.quoted import quoted_results

    return quoted_results(root / "results") | quoted_benchmarks(root / "results" / "bench")


def command() -> None:
    """Rebuild figures/, the verdicts and the numbers in the docs from the recorded results, with no model."""
    from unconfound.backend.storage import checkout
    from unconfound.findings.figures import write_figures, write_verdicts
    from unconfound.findings.marks import fill_pages, marked_pages
    from unconfound.findings.published import flagged_rows

    root = checkout() or Path.cwd()
    profiles = sorted(table.parent.name for table in root.glob("results/*/results.csv"))
    if not profiles:
        raise InputError(f"There are no recorded results in {root / 'results'}. Run 'unconfound record' first.")
    for profile in profiles:
        print(*write_figures(flagged_rows(profile, root / "results"), root / "figures" / profile, profile), sep="\n")
    print(*write_verdicts(root / "results", root / "figures"), sep="\n")
    if pages := marked_pages(root):
        print(*fill_pages(pages, quoted(root)), sep="\n")
