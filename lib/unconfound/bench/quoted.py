"""What the README and the docs quote from ``results/bench``, by the name of its marked place."""

import json
from pathlib import Path

from unconfound.bench.report import ratio_table, shown
from unconfound.bench.timing import Report, Row
from unconfound.findings.study_tables.layout import markdown

WAITS = {
    "words_usual_peak_gb": "peak memory of scikit-learn's TF-IDF pipeline on those texts, GB",
    "words_ours_peak_gb": "peak memory of `words`, GB",
    "words_estimator_seconds": "`RobustClassifier.fit` on those texts, with near copies and the choice of penalty, s",
    "words_estimator_peak_gb": "its peak memory, GB",
    "compare_5000_rows_seconds": "`compare` on `words` and `embeddings`, 5,000 texts, s",
    "sources_100000_rows_seconds": "`find_sources`, 100,000 texts, s",
}


def quoted_benchmarks(folder: Path) -> dict[str, str]:
    """Each figure and ratio under its own name, and the tables of rows.

    A subfolder holds another machine's reports, whose names start with its own, as in ``zen3/scoring``.
    """
    reports = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*.json"), reverse=True)]
    rows = {name: Row(**row) for report in reports for name, row in report["rows"].items()}
    values = {name: value for report in reports for name, value in (report["figures"] | report["ratios"]).items()}
    own = {name: rows.pop(name) for name in ("embedding", "words") if name in rows}
    waits = [[about, shown(values[name])] for name, about in WAITS.items() if name in values]
    machines = sorted({path.parent for path in folder.glob("*/*.json")})
    return {
        **{f"{each.name}/{name}": value for each in machines for name, value in quoted_benchmarks(each).items()},
        **{name: shown(value) for name, value in values.items()},
        "bench-table": ratio_table(Report(rows=rows)),
        "bench-own-table": ratio_table(Report(rows=own)),
        "bench-waits": markdown(["figure", "value"], waits),
    }
