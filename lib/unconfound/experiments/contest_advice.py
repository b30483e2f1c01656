from unconfound.sweeps.contest_advice import *
