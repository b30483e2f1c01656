"""Progress bars with time remaining, for terminals, notebooks and papermill jobs alike."""

import os
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

DELAY_SECONDS = 2.0  # work that ends sooner shows no bar
LOG_SECONDS = 10.0  # a log file needs few updates
RELAYED = "UNCONFOUND_RELAYED"  # set by a sweep, which shows its jobs' progress itself
_IN_WORDS = "{desc} {n_fmt}/{total_fmt}, {remaining} left\r"  # the return tells the sweep that the update is whole


def progress(items: Iterable[Any] | None, description: str, total: int | None = None, unit: str = "it") -> tqdm:
    """A bar over ``items``. ``UNCONFOUND_PROGRESS`` may be ``off``, or ``log`` for rare updates."""
    mode = os.environ.get("UNCONFOUND_PROGRESS", "")
    watched = mode != "log" and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    return tqdm(
        items,
        desc=description,
        total=total,
        unit=unit,
        leave=False,
        position=None if sys.stderr.isatty() else 0,  # only a terminal can move the cursor between nested bars
        disable=mode == "off",
        delay=DELAY_SECONDS,
        mininterval=0.5 if watched else LOG_SECONDS,
        bar_format=_IN_WORDS if os.environ.get(RELAYED) else None,
    )
