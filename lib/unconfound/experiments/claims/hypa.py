from unconfound.findings.claims.hypa import *
