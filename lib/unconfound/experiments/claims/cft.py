from unconfound.findings.claims.cft import *
