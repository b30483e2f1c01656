from unconfound.sweeps.slurm import *
