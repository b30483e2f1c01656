"""A label or confounder column as codes 0, 1, ..., and the values that they stand for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.data.binary import negates
from unconfound.data.tables.cuts import Cut, parse_cut
from unconfound.data.tables.pooling import FEW_VALUES, RANGES, source_codes
from unconfound.data.tables.spelling import NO_VALUE, Key, Spellings, Tally, identity
from unconfound.data.tables.table import counted, tell
from unconfound.data.tables.values import describe_rows, to_numbers
from unconfound.errors import InputError

MOST_VALUES = 200
MOST_STEPS = 20  # a rating with fractions, such as half stars; with more it is a measurement
LEAST_PER_CLASS = (5, 20)  # a hundredth of the largest class, within these bounds
CODE = re.compile(r"[0+][0-9]+|[0-9]{16,}")


@dataclass(frozen=True, eq=False)
class Coding:
    """``codes`` has one entry for each row kept. ``code_of`` has one for each value of the column."""

    codes: NDArray[np.int64]
    values: tuple[Any, ...]
    code_of: Mapping[Key, int]


def of_one_type(values: dict[Key, Any]) -> dict[Key, Any]:
    kinds = set(map(type, values.values()))
    kind = str if str in kinds else float if float in kinds else int
    return {key: kind(value) for key, value in values.items()}


class Categories:
    """``positives`` are the values, or the comparisons, that make a row 1. ``missing`` marks the rows with no value."""

    def __init__(self, column: pd.Series, role: str, positives: Sequence[object], drop_missing: bool) -> None:
        self.column, self.role, self.spellings = column, role, Spellings(column)
        self.title, self.flag = f"The {role} column {column.name!r}", f"--positive-{role}"
        present = set(self.spellings.keys)
        self.positives: dict[Key, Cut | None] = {
            identity(each): None if identity(each) in present else parse_cut(each) for each in positives
        }
        self.cuts = [cut for cut in self.positives.values() if cut]
        absent: set[Key] = {""}
        # Beside two real values, NA marks a gap. Among sites it may be a place, so there the user must ask.
        if len(present - NO_VALUE - absent) >= 2 and (role == "label" or self.cuts or (drop_missing and not positives)):
            absent |= NO_VALUE - set(self.positives)
        self.missing = self.spellings.among(absent)
        self.more_than_two = not positives and len(present - absent) > 2

    def coding(self, keep: NDArray[np.bool_], many: bool) -> Coding:
        """The codes of the rows kept. Each value has its commonest spelling."""
        tally = Tally(self.spellings, keep)
        if len(tally.values) < 2:
            raise InputError(f"{self.title} has only one value: {tally.listed()}. Add rows with a second value.")
        if self.positives:
            code_of, values = self._chosen(tally, keep)
        elif len(tally.values) == 2:
            code_of, values = self._pair(tally, self._second(tally))
        elif many:
            names = of_one_type(self._classes(tally))
            values = tuple(sorted(set(names.values())))
            code_of = {key: values.index(name) for key, name in names.items()}
        else:
            raise self._not_two(tally)
        self._tell_respelt(tally)
        codes = np.array([code_of.get(key, -1) for key in self.spellings.keys], dtype=np.int64)
        return Coding(codes[self.spellings.codes[keep]], values, code_of)

    def _second(self, tally: Tally) -> Key:
        """Which of two values is 1, when the user has not said."""
        first, second = sorted(tally.values, key=lambda key: (isinstance(key, str), key))
        if self.role != "label" or not negates(second, first):
            return second
        tell(
            f"{self.title}: took {tally.values[first]!r} as the positive label, since {tally.values[second]!r} is its "
            f"negation. Give {self.flag} to choose."
        )
        return first

    @staticmethod
    def _pair(tally: Tally, one: Key) -> tuple[dict[Key, int], tuple[Any, ...]]:
        (zero,) = set(tally.values) - {one}
        pair = (tally.values[zero], tally.values[one])
        return {zero: 0, one: 1}, tuple(map(str, pair)) if isinstance(zero, str) != isinstance(one, str) else pair

    def _chosen(self, tally: Tally, keep: NDArray[np.bool_]) -> tuple[dict[Key, int], tuple[Any, ...]]:
        """The ``positives`` against the rest."""
        ones = {key for key, cut in self.positives.items() if cut is None}
        if never := sorted(ones - set(tally.values), key=str):
            raise InputError(
                f"{self.title} never has the value {never[0]!r}. Give {self.flag} one of: {tally.listed()}."
            )
        if self.cuts:
            ones |= self._passing(keep & ~self.spellings.among(ones))
        name = " or ".join(str(cut or tally.values[key]) for key, cut in self.positives.items())
        if len(ones) in (0, len(tally.values)):
            raise InputError(
                f"{self.title} is {name!r} in {'every' if ones else 'no'} row: it has {tally.listed()}. "
                f"Give a {self.flag} that leaves rows on both sides."
            )
        if len(tally.values) == 2:
            return self._pair(tally, ones.pop())
        if not self.cuts:
            tell(f"{self.title} has {len(tally.values):,} values: {tally.listed()}. Set {name!r} against the rest.")
        rest = str(self.cuts[0].opposite) if self.cuts and len(self.positives) == 1 else f"not {name}"
        return {key: int(key in ones) for key in tally.values}, (rest, name)

    def _passing(self, rows: NDArray[np.bool_]) -> set[Key]:
        """The values of these rows that pass any of the comparisons."""
        numbers = to_numbers(self.column)
        if (wrong := rows & np.isnan(numbers)).any():
            raise InputError(
                f"{self.title} has no number to compare with {str(self.cuts[0])!r} in "
                f"{describe_rows(self.column, wrong)}. Correct them, or name each value with a {self.flag} of its own."
            )
        passed = rows & np.any([cut.holds(numbers) for cut in self.cuts], axis=0)
        return {self.spellings.keys[code] for code in np.unique(self.spellings.codes[passed]).tolist()}

    def _making_two(self, tally: Tally) -> str:
        """The cure that leaves two values. Numbers get an example that cuts near their median."""
        numbers = sorted(key for key in tally.rows if not isinstance(key, str))
        if len(numbers) < max(3, len(tally.rows) / 2):
            return f"set one value against the rest with {self.flag} VALUE"
        below = np.cumsum([tally.rows[key] for key in numbers])
        middle = numbers[int(abs(below[:-1] - below[-1] / 2).argmin()) + 1]
        return f"cut the numbers in two, as in {self.flag} '>={middle}'"

    def _classes(self, tally: Tally) -> dict[Key, Any]:
        count, cure = len(tally.values), self._making_two(tally)
        least = int(np.clip(max(tally.rows.values()) // 100, *LEAST_PER_CLASS))
        if count > (MOST_STEPS if any(isinstance(key, float) for key in tally.rows) else MOST_VALUES):
            raise InputError(
                f"{self.title} has {count:,} values, too many to be classes: {tally.listed()}. "
                f"Choose another column, or {cure}."
            )
        if rare := [key for key, rows in tally.rows.items() if rows < least]:
            raise InputError(
                f"{self.title} has {count:,} values, and a class needs {least} rows or more, unlike "
                f"{tally.listed(rare, 10)}. Correct or remove those rows, or {cure}."
            )
        return tally.values

    def sources(self, keep: NDArray[np.bool_], many: bool, labels: Coding, groups: Any) -> Coding:
        """As ``coding``, with amounts cut into ranges and small sources pooled."""
        tally = Tally(self.spellings, keep)
        if self.positives or len(tally.values) <= (2 if many else FEW_VALUES):
            return self.coding(keep, many)
        names = self._amounts(tally) or of_one_type(tally.values)
        cells = np.array([names.get(key) for key in self.spellings.keys], dtype=object)[self.spellings.codes[keep]]
        codes, values = source_codes(cells, labels.codes, groups, column=self.column.name, ranges=RANGES if many else 2)
        if len(values) > 2 and not many:
            raise self._not_two(tally)
        self._tell_respelt(tally)
        return Coding(codes, tuple(values.tolist()), {})

    def _amounts(self, tally: Tally) -> dict[Key, Any]:
        """Each value, as a number if it is one. Empty if numbers are few, or any is spelt as a code, like ``007``."""
        if len(tally.values) <= FEW_VALUES or any(CODE.fullmatch(key) for key in tally.values if isinstance(key, str)):
            return {}
        numbers = to_numbers(self.column.iloc[np.unique(self.spellings.codes, return_index=True)[1]]).tolist()
        found = {key: n for key, n in zip(self.spellings.keys, numbers, strict=True) if key in tally.rows and n == n}
        return tally.values | found if len(set(found.values())) > FEW_VALUES else {}

    def _not_two(self, tally: Tally) -> InputError:
        return InputError(
            f"{self.title} has {len(tally.values):,} values, not two: {tally.listed()}. "
            f"Correct any stray ones, or set one against the rest with {self.flag} VALUE."
        )

    def _tell_respelt(self, tally: Tally) -> None:
        if tally.respelt and not self.cuts:
            tell(f"{self.title}: joined {counted(tally.respelt, 'stray spelling')} to the values {tally.listed()}.")
