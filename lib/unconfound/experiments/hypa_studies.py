from unconfound.sweeps.hypa_studies import *
