from unconfound.sweeps.executor import *
