from unconfound.findings.claims import *
