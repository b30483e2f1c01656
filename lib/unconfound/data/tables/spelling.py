"""A column of a few values, whichever way each is spelt."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.data.tables.formulas import unguard
from unconfound.data.tables.table import fold, listed
from unconfound.data.tables.values import PLAIN_NUMBER, to_arrow_text

NO_VALUE = {"na", "n/a", "#n/a", "<na>", "nan", "null"}
FULL_STOP = re.compile(r"(?<=\w)\.$")
Key = str | int | float
Mask = NDArray[np.bool_]


def identity(value: object) -> Key:
    """What two spellings of one label share: ``" Yes."`` is ``"yes"``, and ``"1.0"`` is 1."""
    text = FULL_STOP.sub("", fold(unguard(str(value))))
    if len(text) > 15 or not re.fullmatch(PLAIN_NUMBER, text):
        return text
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number


class Spellings:
    """Row i of ``column`` is spelt ``spelt[codes[i]]``, and that stands for the value ``keys[codes[i]]``."""

    def __init__(self, column: pd.Series) -> None:
        self.column = column
        self.codes, found = pd.factorize(pd.arrays.ArrowExtensionArray(to_arrow_text(column)))
        self.spelt: list[str] = list(map(unguard, found.tolist()))
        self.keys = [identity(spelling) for spelling in found.tolist()]

    def among(self, keys: Collection[Key]) -> Mask:
        """The rows that have one of these values."""
        return np.array([key in keys for key in self.keys], dtype=bool)[self.codes]

    def through(self, table: dict[Key, Any], dtype: Any = np.int64) -> NDArray[Any]:
        """Each row's entry in ``table``, or -1."""
        return np.array([table.get(key, -1) for key in self.keys], dtype=dtype)[self.codes]


class Tally:
    """The values of some rows: how many ``rows`` have each, and its commonest spelling in ``values``."""

    def __init__(self, spellings: Spellings, keep: Mask) -> None:
        rows = np.bincount(spellings.codes[keep], minlength=len(spellings.spelt))
        self.rows: Counter[Key] = Counter()
        self.values: dict[Key, Any] = {}
        for code in np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)].tolist():
            key = spellings.keys[code]
            self.rows[key] += int(rows[code])
            self.values.setdefault(key, spellings.spelt[code].strip() if isinstance(key, str) else key)
        self.respelt = int(np.count_nonzero(rows)) - len(self.values)

    def listed(self, keys: Iterable[Key] | None = None, most: int = 5) -> str:
        """The commonest of ``keys``, or of all values, for a message."""
        keys = list(self.rows if keys is None else keys)
        return listed([self.values[key] for key in keys], [self.rows[key] for key in keys], most)
