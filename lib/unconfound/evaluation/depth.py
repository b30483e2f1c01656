"""Comparing two methods at equal depth of fit.

A model learns a shortcut first, and the task only as it goes on to fit the rows that contradict the shortcut. So a
method that merely keeps a later checkpoint looks more robust. Depth of fit is the score on the training rows.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def at_equal_fit(fits: ArrayLike, values: ArrayLike, depth: float) -> float:
    """One run's ``values``, read off where its ``fits`` equal ``depth``.

    Checkpoints that fit equally well are averaged, and a straight line joins the nearest fit on either side. A depth
    that the run never had gets the value at the nearest one that it had.
    """
    by_fit = pd.Series(np.asarray(values, dtype=float)).groupby(np.asarray(fits, dtype=float)).mean()
    return float(np.interp(depth, by_fit.index, by_fit.to_numpy()))
