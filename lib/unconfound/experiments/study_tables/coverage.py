from unconfound.findings.study_tables.coverage import *
