from unconfound.findings.claims.report import *
