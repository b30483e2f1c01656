from unconfound.sweeps.leases import *
