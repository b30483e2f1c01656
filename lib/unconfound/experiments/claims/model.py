from unconfound.findings.claims.model import *
