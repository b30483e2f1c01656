from unconfound.sweeps.upkeep import *
