from unconfound.findings.claims.evidence import *
