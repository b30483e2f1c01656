"""The papers' claims, decided from recorded results by the rules of ``docs/claims.md``."""

from unconfound.findings.claims import cft, hypa
from unconfound.findings.claims.engine import VERDICTS, Decision, decide, decide_each_cell, decide_largest
from unconfound.findings.claims.evidence import Evidence, recorded_evidence
from unconfound.findings.claims.report import claims_table, parts_table, write_claims

CLAIMS = {claim.id: claim for claim in (*hypa.CLAIMS, *cft.CLAIMS)}

__all__ = [
    "CLAIMS",
    "VERDICTS",
    "Decision",
    "Evidence",
    "claims_table",
    "decide",
    "decide_each_cell",
    "decide_largest",
    "parts_table",
    "recorded_evidence",
    "write_claims",
]
