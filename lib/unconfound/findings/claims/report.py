"""Decisions as ``claims.csv`` and as a Markdown page."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unconfound.evaluation.statistics import Interval
from unconfound.findings.claims.engine import VERDICTS, Decision, Measured
from unconfound.findings.claims.published import published_effect, published_place
from unconfound.findings.study_tables.layout import Table
from unconfound.storage import write_text

_ABOUT = """# Verdicts on the papers' claims

`unconfound figures` computes this page from `results/`, by tests that were fixed beforehand in `docs/claims.md`. Each
claim is decided by the largest recorded profile that has a result for it. **A `reduced` or `stand-in` run says nothing
final about the papers' full-size experiments, and `inconclusive` is no evidence against a claim.** An effect is signed
so that the paper expects it to be positive, in AUPRC for HyPA and in points of F1 for CFT, unless its part names
another measure. † marks a claim that is said to hold throughout.

`published` is the same effect in the paper's own tables, on the cells that we ran, and the column after it says whether
that lies inside our interval, above it or below it. **Both columns were added after the first results were seen, and
no verdict rests on them.** They leave out the published figure's own uncertainty."""
_NUMBERS = ("effect", "95% interval", "seeds", "published", "against our interval")


def _numbers(part: Measured | None) -> dict[str, Any]:
    interval = part.interval if part else Interval(np.nan, np.nan, np.nan)
    return {
        "effect": interval.mean,
        "interval_low": interval.low,
        "interval_high": interval.high,
        "seeds": part.seeds if part else 0,
        "published_effect": published_effect(part) if part else np.nan,
        "published_place": published_place(part) if part else "",
    }


def claims_table(decisions: Iterable[Decision]) -> pd.DataFrame:
    """A row per claim. The effect, its 95% interval and the seeds are those of ``part``, the first that was run."""
    return pd.DataFrame(
        {
            "id": each.claim.id,
            "claim": each.claim.text,
            "source": f"{each.claim.paper.name}: {each.claim.source}",
            "test": "; ".join(dict.fromkeys(str(part.test) for part in each.claim.parts))
            + ", consistently" * each.claim.consistently,
            "part": each.parts[0].part.name if each.parts else "",
            **_numbers(each.parts[0] if each.parts else None),
            "cells": "; ".join(each.cells),
            "profile": each.profile,
            "scale": each.scale,
            "verdict": each.verdict,
            "reason": each.reason,
        }
        for each in decisions
    )


def parts_table(decisions: Iterable[Decision]) -> pd.DataFrame:
    """A row per part, whether or not it was run. Its ``outcome`` is its own test's, whatever the claim's verdict."""
    rows = []
    for decision in decisions:
        run = {each.part: each for each in decision.parts}
        for part in decision.claim.parts:
            names = {"id": decision.claim.id, "part": part.name, "test": str(part.test)}
            outcome = run[part].outcome if part in run else "not run"
            rows.append({**names, **_numbers(run.get(part)), "outcome": outcome})
    return pd.DataFrame(rows)


def _effect(row: dict[str, Any]) -> list[str]:
    digits = 2 if str(row["id"]).startswith("cft") else 3
    names = ("effect", "interval_low", "interval_high", "published_effect")
    effect, low, high, published = (f"{row[name]:+.{digits}f}" * bool(np.isfinite(row[name])) for name in names)
    return [effect, f"{low} to {high}" * (row["seeds"] > 1), str(row["seeds"] or ""), published, row["published_place"]]


def _cells_table(alone: Sequence[Decision]) -> Table:
    lines = [
        [row["id"], row["cells"], row["verdict"], *_effect(row), row["reason"]]
        for row in claims_table(alone).to_dict("records")
    ]
    note = (
        "The same rules on one cell at a time, with no correction for their number. These change no verdict. "
        "The effect is that of the claim's first part, which need not be the one that fails."
    )
    return Table("Each cell alone", ["id", "cell", "verdict", *_NUMBERS, "reason"], lines, note, 2)


def _page(decisions: Sequence[Decision], alone: Sequence[Decision]) -> str:
    counts, claims = Counter(each.verdict for each in decisions), claims_table(decisions).to_dict("records")
    verdicts = []
    for decision, row in zip(decisions, claims, strict=True):
        name = row["id"] + " †" * decision.claim.consistently
        verdicts.append([name, row["claim"], row["verdict"], *_effect(row), row["scale"], row["profile"]])
    reasons = [[row["id"], row["source"], row["cells"], row["reason"]] for row in claims]
    parts = [
        [row["id"], row["part"], row["test"], *_effect(row), row["outcome"]]
        for row in parts_table(decisions).to_dict("records")
    ]
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS)
    tables = [
        Table(f"{len(decisions)} claims: {tally}", ["id", "claim", "verdict", *_NUMBERS, "scale", "profile"], verdicts),
        Table("Why", ["id", "source", "cells", "reason"], reasons),
        Table("Every part", ["id", "part", "test", *_NUMBERS, "outcome"], parts),
        *([_cells_table(alone)] if alone else []),
    ]
    return "\n\n".join([_ABOUT, *(table.markdown() for table in tables)]) + "\n"


def write_claims(decisions: Sequence[Decision], table: Path, page: Path, alone: Sequence[Decision] = ()) -> list[Path]:
    """The CSV at ``table``, and the Markdown at ``page``, which also shows the decisions on each cell ``alone``."""
    write_text(table, claims_table(decisions).to_csv(index=False, float_format="%.5f", lineterminator="\n"))
    write_text(page, _page(decisions, alone))
    return [table, page]
