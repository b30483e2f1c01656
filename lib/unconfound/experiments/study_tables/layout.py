from unconfound.findings.study_tables.layout import *
