from unconfound.findings.study_tables.aims import *
