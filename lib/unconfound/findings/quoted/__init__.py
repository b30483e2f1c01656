"""What the README and the docs quote from ``results/``, by the name of its marked place."""

from pathlib import Path

import pandas as pd

from unconfound.findings.claims.evidence import Evidence
from unconfound.findings.gains import recorded_rows
from unconfound.findings.quoted import cheap, large, papers, trials
from unconfound.findings.quoted.headline import headline
from unconfound.sweeps.results import read_results


def quoted_results(results: Path) -> dict[str, str]:
    quick, laptop, board = (read_results(results / name / "results.csv") for name in ("quick", "laptop", "leaderboard"))
    station, gpu = (recorded_rows(name, results) for name in ("workstation", "gpu"))
    return {
        **papers.verdicts(results / "claims.csv"),
        **papers.laptop_effects(Evidence("laptop", laptop, results / "laptop" / "records")),
        **papers.laptop_hypa(laptop),
        **papers.laptop_cft(laptop),
        **papers.head_to_head(laptop),
        **papers.first_run(quick),
        **cheap.leaderboard(board),
        "headline": headline({"gpu": gpu, "workstation": station, "laptop": laptop, "leaderboard": board}),
        **large.hypa(station),
        **large.hypa_leads(station),
        **large.task_prompt(station),
        **large.cft(encoders := pd.concat([station, gpu]) if len(gpu) else station),
        **large.adjusted(encoders),
        **trials.recipes(tried := read_results(results / "trials.csv")),
        **trials.wise(tried),
        **trials.first_epoch(tried),
        **trials.one_answer(tried),
        **trials.pa(tried),
        **trials.few_rows(tried),
    }
