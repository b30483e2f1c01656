from unconfound.evaluation.shift import CURVE_PREFIX
from unconfound.sweeps.results import *
