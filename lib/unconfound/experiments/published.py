from unconfound.findings.published import *
