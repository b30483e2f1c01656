"""The papers' claims, decided from recorded results by the rules of ``docs/claims.md``."""

from unconfound.findings.claims import cft, hypa

CLAIMS = {claim.id: claim for claim in (*hypa.CLAIMS, *cft.CLAIMS)}
