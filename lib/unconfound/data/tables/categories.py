"""A column of labels, sources or predicted labels as codes 0, 1, ..., whichever way each value is spelt."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.data.binary import negates
from unconfound.data.cells import Codes
from unconfound.data.tables.pooling import FEW_VALUES, RANGES, range_starts, source_codes
from unconfound.data.tables.table import counted, fold, listed
from unconfound.data.tables.values import (
    GROUPED,
    NUMBER,
    PLAIN_NUMBER,
    cells_of,
    describe_rows,
    is_from_file,
    to_arrow_text,
    to_numbers,
    unguard,
)
from unconfound.errors import InputError, warn

NO_VALUE = {"na", "n/a", "#n/a", "<na>", "nan", "null"}
FULL_STOP = re.compile(r"(?<=\w)\.$")
Key = str | int | float
Mask = NDArray[np.bool_]
MOST_CLASSES = 200
MOST_STEPS = 20  # a rating with fractions, such as half stars; with more it is a measurement
LEAST_PER_CLASS = (5, 20)  # a hundredth of the largest class, within these bounds
CODE = re.compile(r"[0+][0-9]+|[0-9]{16,}")
TESTS = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}
OPPOSITES = {">=": "<", ">": "<=", "<=": ">", "<": ">="}
SIGNS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", " ": ""})
Names = tuple[dict[Key, int], tuple[Any, ...]]  # each value's code, and each code's name


def identity(value: object) -> Key:
    """What two spellings of one label share: ``" Yes."`` is ``"yes"``, and ``"1.0"`` is 1.

    ``"1,000"`` stays a text, since it may be a thousand or one.
    """
    text = FULL_STOP.sub("", fold(unguard(str(value))))
    if len(text) > 15 or not re.fullmatch(PLAIN_NUMBER, text) or ("," in text and re.fullmatch(GROUPED, text)):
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

    def __init__(self, spellings: "Categories", keep: Mask) -> None:
        rows = np.bincount(spellings.codes[keep], minlength=len(spellings.spelt))
        self.rows: Counter[Key] = Counter()
        self.values: dict[Key, Any] = {}
        for code in np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)].tolist():
            key = spellings.keys[code]
            self.rows[key] += int(rows[code])
            self.values.setdefault(key, spellings.value(code))
        self.respelt = int(np.count_nonzero(rows)) - len(self.values)

    def listed(self, keys: Iterable[Key] | None = None, most: int = 5) -> str:
        """The commonest of ``keys``, or of all values, for a message."""
        keys = list(self.rows if keys is None else keys)
        return listed([self.values[key] for key in keys], [self.rows[key] for key in keys], most)


class Coding(NamedTuple):
    codes: Codes  # one for each row kept
    code_of: dict[Key, int]
    values: tuple[Any, ...]


def parse_cut(value: object) -> tuple[str, str] | None:
    """The sign and the bound, if ``value`` spells a comparison such as ``>=7``."""
    if not (found := re.fullmatch(f"([<>]=?)({NUMBER})", str(value).translate(SIGNS))):
        return None
    if "," in found[2] and re.fullmatch(GROUPED, found[2]):
        raise InputError(
            f"In {value!r} the comma may separate decimals or thousands. "
            f"Write {found[0].replace(',', '.')!r} or {found[0].replace(',', '')!r}."
        )
    return found[1], found[2].replace(",", ".")


def of_one_type(values: dict[Key, Any]) -> dict[Key, Any]:
    kinds = set(map(type, values.values()))
    kind = next(each for each in (str, float, int, bool) if each in kinds)
    return {key: kind(value) for key, value in values.items()}


def pair(tally: Tally, one: Key) -> Names:
    (zero,), names = set(tally.values) - {one}, of_one_type(tally.values)
    return {zero: 0, one: 1}, (names[zero], names[one])


class Categories(Spellings):
    """``positives`` are the values, or the comparisons, that make a row 1. ``missing`` marks the rows with no value."""

    def __init__(self, column: pd.Series, role: str, positives: Sequence[object], drop_missing: bool) -> None:
        super().__init__(column)
        self.role, self.title, self.flag = role, f"The {role} column {column.name!r}", f"--positive-{role}"
        present = set(self.keys)
        self.positives = {identity(each): None if identity(each) in present else parse_cut(each) for each in positives}
        self.cuts = [cut for cut in self.positives.values() if cut]
        absent: set[Key] = {""}
        # Beside two real values, NA marks a gap. Among sites it may be a place, so there the user must ask.
        if len(present - NO_VALUE - absent) >= 2 and (role == "label" or self.cuts or (drop_missing and not positives)):
            absent |= NO_VALUE - set(self.positives)
        self.missing = self.among(absent)
        self.more_than_two = not positives and len(present - absent) > 2
        self.holds = pd.api.types.infer_dtype(cells_of(column.iloc[np.unique(self.codes, return_index=True)[1]]))

    def value(self, code: int) -> Any:
        """What a spelling stands for. Booleans stay so, as do a DataFrame's labels if they are texts like ``"1"``."""
        if self.holds == "boolean":
            return self.keys[code] == "true"
        as_given = self.holds == "string" and self.role == "label" and not is_from_file(self.column)
        return self.spelt[code].strip() if as_given or isinstance(self.keys[code], str) else self.keys[code]

    def coding(self, keep: Mask, many: bool, labels: Codes | None = None, groups: Codes | None = None) -> Coding:
        """The codes of the rows kept. Each value has its commonest spelling. A confounder needs the ``labels``."""
        tally = Tally(self, keep)
        if len(tally.values) < 2:
            raise InputError(f"{self.title} has only one value: {tally.listed()}. Add rows with a second value.")
        if self.positives:
            code_of, values = self._chosen(tally, keep)
        elif len(tally.values) == 2:
            code_of, values = pair(tally, self._second(tally))
        elif self.role == "label" and many:
            code_of, values = self._classes(tally)
        elif self.role != "label" and ((amounts := self._amounts(tally)) or many):
            cells = self.through(amounts or of_one_type(tally.values), object)[keep]
            codes, names = source_codes(cells, labels, groups, column=self.column.name, ranges=RANGES if many else 2)
            code_of = {self.keys[i]: code for i, code in dict(zip(self.codes[keep], codes, strict=True)).items()}
            values = tuple(names.tolist())
        else:
            code_of, values = {}, tuple(tally.values)
        if len(values) > 2 and not many:
            raise InputError(
                f"{self.title} has {len(tally.values):,} values, not two: {tally.listed()}. "
                f"Correct any stray ones, or set one against the rest with {self.flag} VALUE."
            )
        if tally.respelt and not self.cuts:
            warn(
                f"{self.title}: joined {counted(tally.respelt, 'stray spelling')} to the values {tally.listed()}.",
                private=True,
            )
        return Coding(self.through(code_of)[keep], code_of, values)

    def _second(self, tally: Tally) -> Key:
        """Which of two values is 1, when the user has not said."""
        first, second = sorted(tally.values, key=lambda key: (isinstance(key, str), key))
        if self.role != "label" or not negates(second, first):
            return second
        warn(
            f"{self.title}: took {tally.values[first]!r} as the positive label, since {tally.values[second]!r} is its "
            f"negation. Give {self.flag} to choose."
        )
        return first

    def _chosen(self, tally: Tally, keep: Mask) -> Names:
        """The ``positives`` against the rest."""
        ones = {key for key, cut in self.positives.items() if cut is None}
        if never := sorted(ones - set(tally.values), key=str):
            raise InputError(
                f"{self.title} never has the value {never[0]!r}. Give {self.flag} one of: {tally.listed()}."
            )
        if self.cuts:
            ones |= self._passing(keep & ~self.among(ones))
        name = " or ".join("".join(cut) if cut else str(tally.values[key]) for key, cut in self.positives.items())
        if len(ones) in (0, len(tally.values)):
            raise InputError(
                f"{self.title} is {name!r} in {'every' if ones else 'no'} row: it has {tally.listed()}. "
                f"Give a {self.flag} that leaves rows on both sides."
            )
        if len(tally.values) == 2:
            return pair(tally, ones.pop())
        if not self.cuts:
            warn(
                f"{self.title} has {len(tally.values):,} values: {tally.listed()}. Set {name!r} against the rest.",
                private=True,
            )
        rest = OPPOSITES[self.cuts[0][0]] + self.cuts[0][1] if self.cuts and len(self.positives) == 1 else f"not {name}"
        return {key: int(key in ones) for key in tally.values}, (rest, name)

    def _passing(self, rows: Mask) -> set[Key]:
        """The values of these rows that pass any of the comparisons."""
        numbers = to_numbers(self.column)
        if (wrong := rows & np.isnan(numbers)).any():
            raise InputError(
                f"{self.title} has no number to compare with {''.join(self.cuts[0])!r} in "
                f"{describe_rows(self.column, wrong)}. Correct them, or name each value with a {self.flag} of its own."
            )
        passed = rows & np.any([TESTS[sign](numbers, float(bound)) for sign, bound in self.cuts], axis=0)
        return {self.keys[code] for code in np.unique(self.codes[passed]).tolist()}

    def _classes(self, tally: Tally) -> Names:
        count, cure = len(tally.values), f"set one value against the rest with {self.flag} VALUE"
        if len(numbers := sorted(key for key in tally.rows if not isinstance(key, str))) >= max(3, count / 2):
            middle = numbers[range_starts(np.array([tally.rows[key] for key in numbers]), 2)[1]]
            cure = f"cut the numbers in two, as in {self.flag} '>={middle}'"
        if count > (MOST_STEPS if any(isinstance(key, float) for key in tally.rows) else MOST_CLASSES):
            raise InputError(
                f"{self.title} has {count:,} values, too many to be classes: {tally.listed()}. "
                f"Choose another column, or {cure}."
            )
        least = int(np.clip(max(tally.rows.values()) // 100, *LEAST_PER_CLASS))
        if rare := [key for key, rows in tally.rows.items() if rows < least]:
            raise InputError(
                f"{self.title} has {count:,} values, and a class needs {least} rows or more, unlike "
                f"{tally.listed(rare, 10)}. Correct or remove those rows, or {cure}."
            )
        names = of_one_type(tally.values)
        values = tuple(sorted(set(names.values())))
        return {key: values.index(name) for key, name in names.items()}, values

    def _amounts(self, tally: Tally) -> dict[Key, Any]:
        """Each value, as a number if it is one. Empty if numbers are few, or any is spelt as a code, like ``007``."""
        if len(tally.values) <= FEW_VALUES or any(CODE.fullmatch(key) for key in tally.values if isinstance(key, str)):
            return {}
        numbers = to_numbers(self.column.iloc[np.unique(self.codes, return_index=True)[1]]).tolist()
        found = {key: n for key, n in zip(self.keys, numbers, strict=True) if key in tally.rows and np.isfinite(n)}
        return tally.values | found if len(set(found.values())) > FEW_VALUES else {}


def predicted_codes(found: Spellings, keep: Mask, labels: Coding) -> Codes:
    """A prediction is a value of the label column, or the name of a class made from them, such as ``>=7``; or -1."""
    codes = found.through(labels.code_of | {identity(value): code for code, value in enumerate(labels.values)})
    if not (stray := keep & (codes == -1)).any():
        return codes[keep]
    shown = ", ".join(repr(value)[:40] for value in labels.values[:5]) + (", ..." if len(labels.values) > 5 else "")
    lacks = f"Column {found.column.name!r} has none of the labels {shown} in {describe_rows(found.column, stray)}."
    strangers = pd.Series([found.keys[i] for i in np.unique(found.codes[stray])])
    if pd.to_numeric(strangers, errors="coerce").mod(1).gt(0).any():
        raise InputError(
            f"{lacks} Give such numbers as --score."
            if len(labels.values) == 2
            else f"{lacks} One score cannot say which of {len(labels.values)} classes was predicted. Give the "
            "predicted labels, as in --prediction prediction; or audit one class with --positive-label LABEL "
            "--score score_LABEL."
        )
    if 2 * stray.sum() > keep.sum():
        raise InputError(f"{lacks} Give a column of predicted labels, spelt as the true ones are.")
    warn(f"{lacks} Those count as wrong.")
    return codes[keep]
