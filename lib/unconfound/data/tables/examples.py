"""From a table and the names of its columns to clean texts, labels, confounders and scores."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from unconfound.data.binary import negates
from unconfound.data.cells import cell_counts
from unconfound.data.tables.formulas import unguard
from unconfound.data.tables.frames import as_frame
from unconfound.data.tables.reading import open_table
from unconfound.data.tables.table import Layout, counted, find_column, fold, tell
from unconfound.data.tables.values import PLAIN_NUMBER, describe_rows, to_arrow_text, to_numbers, to_texts
from unconfound.errors import InputError

NO_VALUE = {"na", "n/a", "#n/a", "<na>", "nan", "null"}


@dataclass(frozen=True, eq=False)
class Examples:
    """One entry per row kept. What was not asked for is empty.

    ``labels`` and ``confounder`` are 0 and 1, and stand for the two ``label_values`` and ``confounder_values``.
    """

    texts: list[str]
    labels: NDArray[np.int64]
    confounder: NDArray[np.int64]
    scores: NDArray[np.float64]
    label_values: tuple[Any, ...]
    confounder_values: tuple[Any, ...]
    rows_left_out: int


def identity(value: object) -> str | int | float:
    """What two spellings of one label share: ``" Yes"`` is ``"yes"``, and ``"1.0"`` is 1."""
    text = fold(unguard(str(value)))
    if len(text) > 15 or not re.fullmatch(PLAIN_NUMBER, text):
        return text
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number


class Categories:
    """A label or confounder column, with the spellings of each value joined."""

    def __init__(self, column: pd.Series, role: str, positive: object, drop_missing: bool) -> None:
        self.name, self.role = column.name, role
        self.positive = None if positive is None else identity(positive)
        self.codes, spellings = pd.factorize(pd.arrays.ArrowExtensionArray(to_arrow_text(column)))
        self.spellings: list[str] = list(map(unguard, spellings.tolist()))
        self.identities = [identity(spelling) for spelling in spellings.tolist()]
        absent: set[object] = {""}
        # Beside two real values, NA marks a gap. Among sites it may be a place, so there the user must ask.
        if len(set(self.identities) - NO_VALUE - absent) >= 2 and (role == "label" or (drop_missing and not positive)):
            absent |= NO_VALUE - {self.positive}
        self.missing = np.array([each in absent for each in self.identities], dtype=bool)[self.codes]

    def binary(self, keep: NDArray[np.bool_]) -> tuple[NDArray[np.int64], tuple[Any, Any]]:
        """0/1 codes of the rows kept, and the two values, each in its commonest spelling."""
        rows = np.bincount(self.codes[keep], minlength=len(self.spellings))
        totals: Counter[Any] = Counter()
        values: dict[Any, Any] = {}
        for code in np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)].tolist():
            key = self.identities[code]
            totals[key] += int(rows[code])
            values.setdefault(key, self.spellings[code].strip() if isinstance(key, str) else key)
        listed = ", ".join(f"{repr(values[key])[:40]} ({counted(n, 'row')})" for key, n in totals.most_common(5))
        listed += ", ..." if len(totals) > 5 else ""
        column, flag = f"The {self.role} column {self.name!r}", f"--positive-{self.role}"
        if len(values) < 2:
            raise InputError(f"{column} has only one value: {listed}. Add rows with a second value.")
        if self.positive is None and len(values) > 2:
            raise InputError(
                f"{column} has {len(values):,} values, not two: {listed}. "
                f"Correct any stray ones, or set one against the rest with {flag} VALUE."
            )
        if self.positive is not None and self.positive not in values:
            raise InputError(f"{column} never has the value {self.positive!r}. Give {flag} one of: {listed}.")
        ordered = sorted(values, key=lambda key: (isinstance(key, str), key))
        if self.positive is None and self.role == "label" and negates(ordered[1], ordered[0]):
            ordered.reverse()
            tell(
                f"{column}: took {values[ordered[1]]!r} as the positive label, since {values[ordered[0]]!r} is its "
                f"negation. Give {flag} to choose."
            )
        one = ordered.pop(1 if self.positive is None else ordered.index(self.positive))
        pair = (values[ordered[0]], values[one])
        if len(values) > 2:
            tell(f"{column} has {len(values):,} values: {listed}. Set {values[one]!r} against the rest.")
            pair = (f"not {values[one]}", str(values[one]))
        elif isinstance(pair[0], str) != isinstance(pair[1], str):
            pair = (str(pair[0]), str(pair[1]))
        if respelt := np.count_nonzero(rows) - len(values):
            tell(f"{column}: joined {counted(int(respelt), 'stray spelling')} to the values {listed}.")
        return np.array([key == one for key in self.identities], dtype=np.int64)[self.codes[keep]], pair


def select(table: Any, roles: dict[str, str], layout: Layout | None) -> dict[str, pd.Series]:
    """Each role's column. From a file, the other columns are never held in memory."""
    names = list(roles.values())
    found: list[Any]
    table = table if isinstance(table, str | os.PathLike) else as_frame(table)
    if isinstance(table, pd.DataFrame):
        found = [find_column(table.columns, name) for name in names]
    else:
        opened = open_table(table, names, layout, every_column=False)
        found = [opened.find(name) for name in names]
    for i, role in enumerate(roles):
        if (first := found.index(found[i])) < i:
            raise InputError(f"Column {names[i]!r} is given as both {list(roles)[first]} and {role}. Give two columns.")
    frame = table.iloc[:, found] if isinstance(table, pd.DataFrame) else pd.concat(opened.chunks(names))
    if frame.empty:
        raise InputError("The table has no rows. Give one row per example.")
    return {role: frame.iloc[:, i] for i, role in enumerate(roles)}


def load_examples(
    table: Any,
    *,
    label: str,
    text: str | None = None,
    confounder: str | None = None,
    score: str | None = None,
    positive_label: object = None,
    positive_confounder: object = None,
    drop_missing: bool = False,
    layout: Layout | None = None,
) -> Examples:
    """The named columns of a table, checked so that training or scoring can start.

    ``table`` is a path, a pandas, polars, Arrow or ``datasets`` table, a dict of columns, or a list of dicts.

    ``positive_label`` and ``positive_confounder`` name the value that is 1; all others are then 0. A row without a
    label, a confounder or a finite score is an error, unless ``drop_missing`` leaves it out, with any empty texts.
    """
    if confounder is None and positive_confounder is not None:
        raise InputError("--positive-confounder names a value of the confounder. Give --confounder too.")
    asked = {"text": text, "label": label, "confounder": confounder, "score": score}
    columns = select(table, {role: str(name) for role, name in asked.items() if name is not None}, layout)
    positives = {"label": positive_label, "confounder": positive_confounder}
    groups = {
        role: Categories(columns[role], role, positive, drop_missing)
        for role, positive in positives.items()
        if role in columns
    }
    gaps = {role: group.missing for role, group in groups.items()}
    scores = np.empty(0)
    if score is not None:
        scores = to_numbers(columns["score"])
        gaps["score"] = ~np.isfinite(scores)
    if text is not None:
        empty = np.asarray(pc.match_substring_regex(to_arrow_text(columns["text"]), r"^\s*$"))
        if drop_missing or empty.all():
            gaps["text"] = empty
        elif empty.any():
            tell(
                f"The text is empty in {describe_rows(columns['text'], empty)}. Give --drop-missing to leave them out."
            )

    keep = np.ones(len(columns["label"]), dtype=bool)
    for role, gap in gaps.items():
        lacks = f"The {role} column {columns[role].name!r} has no {'finite number' if role == 'score' else 'value'} in"
        if gap.all():
            raise InputError(f"{lacks} any of its {describe_rows(columns[role], gap)}. Choose another column.")
        if gap.any() and not drop_missing:
            raise InputError(f"{lacks} {describe_rows(columns[role], gap)}. Fill them in, or give --drop-missing.")
        if (gap & keep).any():
            tell(f"{lacks} {describe_rows(columns[role], gap & keep)}. Left out.")
        keep &= ~gap
    if not keep.any():
        raise InputError("Every row lacks one value or another. Fill them in.")

    y, y_values = groups["label"].binary(keep)
    z, z_values = groups["confounder"].binary(keep) if confounder is not None else (np.empty(0, dtype=np.int64), ())
    if z_values and (counts := cell_counts(y, z)).min() == 0:
        cell = int(counts.argmin())
        raise InputError(
            f"No rows have {label!r} = {y_values[cell // 2]!r} with {confounder!r} = {z_values[cell % 2]!r}. "
            "Add rows to this empty cell: both labels must occur with both confounder values."
        )
    texts = to_texts(columns["text"] if keep.all() else columns["text"][keep]) if text is not None else []
    return Examples(texts, y, z, scores[keep] if score is not None else scores, y_values, z_values, int((~keep).sum()))
