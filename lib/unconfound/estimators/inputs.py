"""What a caller passes to an estimator, checked before any model is loaded."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unconfound.backend.seeds import random_stream
from unconfound.data.binary import as_vector, negates, sorted_codes, to_binary
from unconfound.data.cells import cell_counts
from unconfound.data.inspection import text_ids
from unconfound.errors import InputError

Rows = NDArray[np.int64]


def as_texts(values: Any) -> list[str]:
    texts = as_vector(values, "texts").tolist()
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"The text at position {position} is {text!r:.40}, not a string. Fill it in or drop it.")
        try:
            text.encode()
        except UnicodeError:
            raise InputError(
                f"The text at position {position} is not valid Unicode. Read its file with the right encoding."
            ) from None
    return texts


def plain(value: Any) -> Any:
    """``value`` in the types that JSON has."""
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    value = value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value
    if type(value) not in (str, int, float, bool, type(None)) or value in (np.inf, -np.inf):
        raise InputError(f"{value!r:.60} cannot be saved as JSON. Use strings, finite numbers or booleans as labels.")
    return value


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} = {value!r} is impossible. Give a whole number, {least} or more.")
    return int(value)


def number_between(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low < float(value) < high:
        bounds = f"above {low:g}" if high == np.inf else f"between {low:g} and {high:g}"
        raise InputError(f"{name} = {value!r} is impossible. Give a number {bounds}.")
    return float(value)


def seed_of(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return whole_number("random_state", random_state, least=0)


def code_labels(labels: Any, positive: Any) -> tuple[Rows, NDArray[Any], int]:
    """0/1 codes with the positive label as 1, the two labels in sorted order, and the positive one's place there.

    By default the second is positive, unless it negates the first.
    """
    codes, classes = sorted_codes(labels, "labels")
    if positive is None:
        first, second = classes.tolist()
        positive = first if negates(second, first) else second
    codes, pair = to_binary(classes[codes], "labels", positive)
    place = int(classes[1] == pair[1])
    if classes.dtype == object and type(classes[0]) is type(classes[1]) and isinstance(classes[0], Real | np.bool_):
        classes = np.array(classes.tolist())  # scikit-learn's metrics refuse numbers held as objects
    return codes, classes, place


def code_confounder(z: Rows, values: NDArray[Any], y: Rows) -> tuple[Rows, NDArray[Any]]:
    """Z=1 for the group in which positives are commoner, so that α ≥ 1 whatever the groups are called.

    The result is near (1 - λ) m_task + λ m_Z. This coding calls for λ < 0, which keeps the task's signal; the other
    trades it away. With equal rates, the first row's group is Z=0.
    """
    n = cell_counts(y, z).tolist()
    excess = n[3] * n[0] - n[2] * n[1]  # above 0 when α > 1
    return (1 - z, values[::-1]) if excess < 0 or (excess == 0 and z[0] == 1) else (z, values)


def hold_out(texts: list[str], strata: Rows, names: list[str], fraction: float, seed: int) -> tuple[Rows, Rows]:
    """Shuffled training and validation positions. Each stratum is in both, and all copies of a text are in one."""
    ids = text_ids(texts)
    stratum_of_text = strata[np.unique(ids, return_index=True)[1]]
    rng = random_stream(seed, "validation rows")
    order, held = rng.permutation(len(stratum_of_text)), np.zeros(len(stratum_of_text), dtype=bool)
    for stratum, name in enumerate(names):
        members = order[stratum_of_text[order] == stratum]
        if len(members) < 2:
            raise InputError(
                f"{'Only one distinct text has' if len(members) else 'No text of its own has'} {name}. "
                "Training and validation need one each, and do better with hundreds: add such rows."
            )
        held[members[: np.clip(round(fraction * len(members)), 1, len(members) - 1)]] = True
    rows = rng.permutation(len(texts))
    return rows[~held[ids[rows]]], rows[held[ids[rows]]]
