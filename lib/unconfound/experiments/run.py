from unconfound.learners.base import history_arrays, history_of
from unconfound.sweeps.benchmarks import corpus_table
from unconfound.sweeps.run import *
