"""The released name of ``unconfound.evaluation.bootstrap``."""

from unconfound.evaluation.bootstrap import *  # noqa: F403
