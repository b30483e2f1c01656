"""Decisions as ``claims.csv`` and as a Markdown page."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unconfound.backend.storage import write_text
from unconfound.evaluation.statistics import Interval
from unconfound.findings.claims.engine import VERDICTS, Decision, Measured
from unconfound.findings.claims.published import published_effect, published_place
from unconfound.findings.study_tables.layout import escape_markdown, markdown

_ABOUT = """# Verdicts on the papers' claims

`unconfound figures` computes this page from `results/`, by tests that were fixed beforehand in `docs/claims.md`. Each
claim is decided by the largest recorded profile that has a result for it. **A `reduced` or `stand-in` run says nothing
final about the papers' full-size experiments, and `inconclusive` is no evidence against a claim.** An effect is signed
so that the paper expects it to be positive, in AUPRC for HyPA and in points of F1 for CFT, unless its part names
another measure. † marks a claim that is said to hold throughout.

`published` is the same effect in the paper's own tables, on the cells that we ran, and says whether that lies inside
our interval, above it or below it. **This column was added after the first results were seen, and no verdict rests on
it.** It leaves out the published figure's own uncertainty.

A *part* is one comparison that a claim rests on. The table has the effect of a claim's first part that was run, which
may hold where the others do not. If a later part fails, its effect follows. [The figure](claims.png) draws every part,
in the order of its claim's table below."""
_DETAILS = """## Claim by claim

Under each claim, the first table has every part. The second applies the same rules to one *cell* at a time, which is
one benchmark at one setting. It makes no correction for their number, and is followed by its reasons. It changes no
verdict, and its effect is again that of the first part, which need not be the one that fails."""
_NUMBERS = ("effect (95% interval)", "seeds", "published")
_UNBROKEN = "\N{NO-BREAK SPACE}"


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
    """The cells under ``_NUMBERS``."""
    digits = 2 if str(row["id"]).startswith("cft") else 3
    names = ("effect", "interval_low", "interval_high", "published_effect")
    effect, low, high, published = (f"{row[name]:+.{digits}f}" * bool(np.isfinite(row[name])) for name in names)
    interval = f" ({low}{_UNBROKEN}to{_UNBROKEN}{high})" * (row["seeds"] > 1)
    place = f", {row['published_place']}" * bool(row["published_place"])
    return [effect + interval, str(row["seeds"] or ""), published + place]


def _plain(text: str) -> str:
    """Escaped, with room for a line to break between the corpora of a pooled benchmark."""
    return escape_markdown(re.sub(r"(?<=[a-z])\+(?=[a-z])", " + ", text))


def _later_failures(decision: Decision) -> str:
    """So that the effect of a part that holds never stands alone beside a verdict that another part brought about."""
    failed = [each for each in decision.parts[1:] if each.outcome == "fails"]
    effects = [_effect({"id": decision.claim.id, **_numbers(each)})[0] for each in failed]
    return "".join(f"; a later part fails with {effect}" for effect in effects)


def _overview(decisions: Sequence[Decision]) -> str:
    lines = []
    for decision, row in zip(decisions, claims_table(decisions).to_dict("records"), strict=True):
        claim = f"[{_plain(row['claim'])}](#{row['id']})" + " †" * decision.claim.consistently
        holding = f"({sum(each.outcome == 'holds' for each in decision.parts)} of {len(decision.claim.parts)})"
        verdict, (effect, *rest) = f"{row['verdict']} {holding.replace(' ', _UNBROKEN)}", _effect(row)
        lines.append([claim, verdict, effect + _later_failures(decision), *rest, row["scale"]])
    return markdown(["claim", "verdict (parts that hold)", *_NUMBERS, "scale"], lines)


def _cells_alone(alone: Sequence[Decision]) -> list[str]:
    """The table, and then each reason once, with the cells that it holds for."""
    lines, reasons = [], defaultdict(list)
    for row in claims_table(alone).to_dict("records"):
        lines.append([_plain(row["cells"]), row["verdict"], *_effect(row)])
        reasons[row["reason"]].append(row["cells"])
    items = [f"- *{_plain('; '.join(cells))}:* {_plain(reason)}" for reason, cells in reasons.items()]
    return [markdown(["cell alone", "verdict", *_NUMBERS], lines), "\n".join(items)] if lines else []


def _section(decision: Decision, alone: Sequence[Decision]) -> list[str]:
    claim = decision.claim
    account = f"**{decision.verdict.capitalize()}.** {_plain(decision.reason)}"
    if decision.parts:
        cells = _plain("; ".join(decision.cells))
        account += f"\n\nDecided by the `{decision.profile}` profile, at `{decision.scale}` scale, on: {cells}."
    parts = [
        [_plain(row["part"]), _plain(row["test"]), row["outcome"], *_effect(row)]
        for row in parts_table([decision]).to_dict("records")
    ]
    return [
        f"### {claim.id}",
        _plain(f"{claim.text}{' †' * claim.consistently} ({claim.paper.name}: {claim.source})."),
        account,
        markdown(["part", "test", "outcome", *_NUMBERS], parts),
        *_cells_alone([each for each in alone if each.claim.id == claim.id]),
    ]


def _page(decisions: Sequence[Decision], alone: Sequence[Decision]) -> str:
    counts = Counter(each.verdict for each in decisions)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS)
    sections = [block for decision in decisions for block in _section(decision, alone)]
    blocks = [_ABOUT, f"**{len(decisions)} claims: {tally}**", _overview(decisions), _DETAILS, *sections]
    return "\n\n".join(blocks) + "\n"


def write_claims(decisions: Sequence[Decision], table: Path, page: Path, alone: Sequence[Decision] = ()) -> list[Path]:
    """The CSV at ``table``, and the Markdown at ``page``, which also shows the decisions on each cell ``alone``."""
    write_text(table, claims_table(decisions).to_csv(index=False, float_format="%.5f", lineterminator="\n"))
    write_text(page, _page(decisions, alone))
    return [table, page]
