from unconfound.findings.study_tables.contest import *
