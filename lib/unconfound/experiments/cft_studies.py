from unconfound.sweeps.cft_studies import *
