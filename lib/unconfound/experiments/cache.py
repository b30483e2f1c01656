from unconfound.learners.store import Arrays, fingerprint
from unconfound.sweeps.cache import *
