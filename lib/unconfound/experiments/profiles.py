from unconfound.sweeps.profiles import *
