from unconfound.sweeps.sizes import *
