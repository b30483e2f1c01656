from unconfound.learners.settings import Training
from unconfound.sweeps.settings import *
