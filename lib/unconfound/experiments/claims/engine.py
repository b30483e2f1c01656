from unconfound.findings.claims.engine import *
