from unconfound.findings.study_tables.hypa import *
