from unconfound.sweeps.listing import *
