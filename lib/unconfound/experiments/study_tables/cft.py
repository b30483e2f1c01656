from unconfound.findings.study_tables.cft import *
