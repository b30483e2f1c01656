from unconfound.findings.tables import *
