"""What the README and the docs quote from ``results/bench``, by the name of its marked place."""

import json
from pathlib import Path

from unconfound.bench.report import ratio_table, shown
from unconfound.bench.timing import Report, Row


def quoted_benchmarks(folder: Path) -> dict[str, str]:
    """Each figure and ratio under its own name, and one table of all the rows.

    A subfolder holds another machine's reports, whose names start with its own, as in ``zen3/scoring``.
    """
    reports = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*.json"), reverse=True)]
    rows = {name: Row(**row) for report in reports for name, row in report["rows"].items()}
    values = {name: value for report in reports for name, value in (report["figures"] | report["ratios"]).items()}
    machines = sorted({path.parent for path in folder.glob("*/*.json")})
    return {
        **{f"{each.name}/{name}": value for each in machines for name, value in quoted_benchmarks(each).items()},
        **{name: shown(value, name) for name, value in values.items()},
        "bench-table": ratio_table(Report(rows=rows)),
        "disagreement": f"{max(value for report in reports for value in report['disagreement'].values()):.0e}",
    }
