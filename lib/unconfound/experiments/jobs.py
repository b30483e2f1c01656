from unconfound.sweeps.jobs import *
