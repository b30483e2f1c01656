"""A finished model is kept, however the command that trained it ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from unconfound.errors import UnconfoundError
from unconfound.estimators.robust import RobustClassifier


@contextmanager
def rescuing(models: list[RobustClassifier], out: str | Path | None) -> Iterator[None]:
    """If the block fails or is stopped, save what is in ``models`` by then beside ``out``, which stays as it was."""
    try:
        yield
    except BaseException:
        for model in models if out else []:
            place, method = Path(out or "").expanduser().resolve(), model.recipe.method.name
            names = (place.with_name(f"{place.name}-rescued-{method.lower()}-{number}") for number in count(1))
            with suppress(UnconfoundError, OSError):  # a full disk, say; the first error is the one to show
                model.save(folder := next(name for name in names if not name.exists()))
                print(f"The finished {method} model is saved in {folder}.", file=sys.stderr)
        raise
