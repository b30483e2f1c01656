from unconfound.sweeps.hypa_run import *
