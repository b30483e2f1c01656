from unconfound.findings.figures import *
