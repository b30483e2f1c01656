"""The errors a user can cause. Each message is one line that names the cause and the cure."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class UnconfoundError(Exception):
    """Base class. The command line prints these without a traceback."""


class InputError(UnconfoundError, ValueError):
    """A setting, a file or a column cannot be used as given."""


class ModelError(UnconfoundError):
    """A model cannot be found, loaded or used for this job."""


class TrainingError(UnconfoundError):
    """Training cannot go on."""


class StorageError(UnconfoundError, OSError):
    """Something cannot be written."""


class UnconfoundWarning(UserWarning):
    """The work went on, but its result needs care."""


class PrivateWarning(UnconfoundWarning):
    """It quotes cells of a table, which may name someone, so no report repeats it."""


def warn(message: str, private: bool = False) -> None:
    warnings.warn(message, PrivateWarning if private else UnconfoundWarning, stacklevel=3)


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among ``known``, suggesting the nearest one."""
    names = [str(each) for each in known]
    close = get_close_matches(str(name), names)
    nearest = sorted(close, key=lambda each: sorted(each) != sorted(str(name)))  # swapped letters are likeliest
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed}.")


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} = {value!r} is impossible. Give a whole number, {least} or more.")
    return int(value)


def first_line(error: BaseException) -> str:
    """A library's message, cut down to fit inside one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".")[:200] if lines else type(error).__name__
