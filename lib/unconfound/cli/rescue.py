"""A finished model is kept, however the command that trained it ends."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from unconfound.cli.predict import unwinding_when_stopped
from unconfound.errors import UnconfoundError

if TYPE_CHECKING:
    from unconfound.comparison.methods import Estimator


@contextmanager
def rescuing(models: list[Estimator], out: Path) -> Iterator[None]:
    """If the block fails or is stopped, save what is in ``models`` by then beside ``out``, which stays as it was."""
    try:
        with unwinding_when_stopped():
            yield
    except BaseException:
        out = out.expanduser().resolve()
        for model in models:
            names = (out.with_name(f"{out.name}-rescued-{model.METHOD.lower()}-{number}") for number in count(1))
            with suppress(UnconfoundError, OSError):  # a full disk, say; the first error is the one to show
                model.save(folder := next(name for name in names if not name.exists()))
                print(f"The finished {model.METHOD} model is saved in {folder}.", file=sys.stderr)
        raise
