from unconfound.sweeps.records import *
