from unconfound.sweeps.tiny import *
