"""What a caller passes to an estimator, checked before any model is loaded."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from unconfound.errors import InputError, whole_number


def plain(value: Any, otherwise: Callable[[Any], str] | None = None) -> Any:
    """``value`` in the types that JSON has. What has none is refused, or given to ``otherwise``."""
    if isinstance(value, Mapping):
        return {str(name): plain(each, otherwise) for name, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each, otherwise) for each in value]
    value = value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value
    if type(value) in (str, int, float, bool, type(None)) and value not in (np.inf, -np.inf):
        return value
    if otherwise is None:
        raise InputError(f"{value!r:.60} cannot be saved as JSON. Use strings, finite numbers or booleans.")
    return otherwise(value)


def number_between(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low < float(value) < high:
        raise InputError(f"{name} = {value!r} is impossible. Give a number between {low:g} and {high:g}.")
    return float(value)


def seed_of(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return whole_number("random_state", random_state, least=0)
