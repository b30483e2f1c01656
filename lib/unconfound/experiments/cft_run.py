from unconfound.sweeps.cft_run import *
