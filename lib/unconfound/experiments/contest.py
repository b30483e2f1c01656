from unconfound.sweeps.contest import *
