from unconfound.sweeps.forecast import *
