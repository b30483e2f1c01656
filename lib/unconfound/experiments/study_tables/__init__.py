from unconfound.findings.study_tables import *
