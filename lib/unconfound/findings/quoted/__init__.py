"""What the README and the docs quote from ``results/``, by the name of its marked place."""

from pathlib import Path

from unconfound.findings.quoted import cheap, papers, trials
from unconfound.sweeps.results import read_results


def quoted_results(results: Path) -> dict[str, str]:
    quick, laptop, board = (read_results(results / name / "results.csv") for name in ("quick", "laptop", "leaderboard"))
    return {
        **papers.verdicts(results / "claims.csv"),
        **papers.laptop_hypa(laptop),
        **papers.laptop_cft(laptop),
        **papers.head_to_head(laptop),
        **papers.first_run(quick),
        **cheap.leaderboard(board),
        "headline": cheap.headline(laptop, board),
        **trials.recipes(read_results(results / "trials.csv")),
        **trials.aims(laptop, board),
    }
