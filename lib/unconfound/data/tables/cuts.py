"""A comparison such as ``>=7``, which cuts a column of numbers in two."""

import operator
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unconfound.data.tables.values import GROUPED, NUMBER
from unconfound.errors import InputError

TESTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
OPPOSITES = {">=": "<", ">": "<=", "<=": ">", "<": ">="}
SIGNS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", " ": ""})


@dataclass(frozen=True)
class Cut:
    sign: str
    bound: str

    def __str__(self) -> str:
        return self.sign + self.bound

    @property
    def opposite(self) -> "Cut":
        return Cut(OPPOSITES[self.sign], self.bound)

    def holds(self, numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
        return TESTS[self.sign](numbers, float(self.bound))


def parse_cut(value: object) -> Cut | None:
    """The comparison that ``value`` spells, if it spells one."""
    found = re.fullmatch(f"([<>]=?)({NUMBER})", str(value).translate(SIGNS))
    if found is None:
        return None
    sign, bound = found[1], found[2]
    if "," in bound and re.fullmatch(GROUPED, bound):
        raise InputError(
            f"In {value!r} the comma may separate decimals or thousands. "
            f"Write {sign + bound.replace(',', '.')!r} or {sign + bound.replace(',', '')!r}."
        )
    return Cut(sign, bound.replace(",", "."))
