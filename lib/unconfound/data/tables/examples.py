"""From a table and the names of its columns to clean texts, labels, confounders, groups and scores."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from unconfound.data.cells import cell_counts
from unconfound.data.tables.categories import NO_VALUE, Categories, Coding, Mask, Spellings, predicted_codes
from unconfound.data.tables.pooling import pool
from unconfound.data.tables.reading import open_table
from unconfound.data.tables.table import Layout, as_frame, find_column
from unconfound.data.tables.values import describe_rows, is_from_file, to_arrow_text, to_numbers, to_texts
from unconfound.errors import InputError, warn

Names = str | Sequence[str] | None


def no_codes() -> NDArray[np.int64]:
    return np.empty(0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Examples:
    """One entry per row kept. What was not asked for is empty.

    ``labels`` and ``confounder`` are codes 0, 1, ..., which stand for ``label_values`` and ``confounder_values``.
    Of two labels, 1 is the positive. ``groups`` are codes too. ``scores`` is the first of ``score_columns``.
    ``predictions`` are in the codes of ``labels``, with -1 for a value that is no label.
    """

    texts: list[str]
    labels: NDArray[np.int64]
    confounder: NDArray[np.int64]
    scores: NDArray[np.float64]
    label_values: tuple[Any, ...]
    confounder_values: tuple[Any, ...]
    kept: Mask  # of the table's rows
    groups: NDArray[np.int64] = field(default_factory=no_codes)
    score_columns: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    predictions: dict[str, NDArray[np.int64]] = field(default_factory=dict)

    @property
    def rows_left_out(self) -> int:
        return int((~self.kept).sum())


def as_list(given: object) -> list[Any]:
    """None, one value or several, as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
    return [] if given is None else [given]


def join_texts(columns: Sequence[pd.Series]) -> list[str]:
    """Each row's texts as one, with a line break between those that are not blank. A single column stays as it is."""
    if len(columns) == 1:
        return to_texts(columns[0])
    return ["\n".join(filter(str.strip, parts)) for parts in zip(*map(to_texts, columns), strict=True)]


def select(table: Any, roles: dict[str, object], layout: Layout | None) -> dict[str, list[pd.Series]]:
    """Each role's columns. From a file, the other columns are never held in memory."""
    asked = [(role, str(name)) for role, given in roles.items() for name in as_list(given)]
    names = list(dict.fromkeys(name for _, name in asked))
    found: dict[str, Any]
    table = table if isinstance(table, str | os.PathLike) else as_frame(table)
    if isinstance(table, pd.DataFrame):
        found = {name: find_column(table.columns, name) for name in names}
    else:
        opened = open_table(table, names, layout, every_column=False)
        found = {name: opened.find(name) for name in names}
    used: dict[Any, tuple[str, str]] = {}
    for role, name in asked:
        if (first := used.setdefault(found[name], (role, name))[0]) != role:
            raise InputError(f"Column {name!r} is given as both {first} and {role}. Give two columns.")
    if isinstance(table, pd.DataFrame):
        frame = table.iloc[:, list(used)]
        frame = frame if is_from_file(frame) else frame.reset_index(drop=True)  # an index may name people
    else:
        frame = pd.concat(opened.chunks([name for _, name in used.values()]))
    if frame.empty:
        raise InputError("The table has no rows. Give one row per example.")
    return {role: [frame.iloc[:, i] for i, (its, _) in enumerate(used.values()) if its == role] for role in roles}


def group_ids(column: pd.Series) -> tuple[NDArray[np.int64], Mask]:
    """A number for each id, and the rows that have none. Ids are the same only if they are spelt the same."""
    ids = pc.utf8_trim_whitespace(to_arrow_text(column))
    missing = pd.arrays.ArrowExtensionArray(pc.utf8_lower(ids)).isin(["", *NO_VALUE])
    return pd.factorize(pd.arrays.ArrowExtensionArray(ids))[0], np.asarray(missing)


def empty_texts(columns: Sequence[pd.Series]) -> Mask:
    return np.all([np.asarray(pc.match_substring_regex(to_arrow_text(each), r"^\s*$")) for each in columns], axis=0)


def rows_to_keep(gaps: Sequence[tuple[str, pd.Series, Mask]], drop_missing: bool) -> Mask:
    """The rows that no gap marks. Each gap comes with its role and its column."""
    keep = np.ones(len(gaps[0][1]), dtype=bool)
    for role, column, gap in gaps:
        lacks = f"The {role} column {column.name!r} has no {'finite number' if role == 'score' else 'value'} in"
        if gap.all():
            cure = ", or give predicted labels as --prediction" if role == "score" else ""
            raise InputError(f"{lacks} any of its {describe_rows(column, gap)}. Choose another column{cure}.")
        if gap.any() and not drop_missing:
            raise InputError(f"{lacks} {describe_rows(column, gap)}. Fill them in, or give --drop-missing.")
        if (gap & keep).any():
            warn(f"{lacks} {describe_rows(column, gap & keep)}. Left out.")
        keep &= ~gap
    if not keep.any():
        raise InputError("Every row lacks one value or another. Fill them in.")
    return keep


def crossed(columns: Sequence[Coding]) -> Coding:
    """A source for each combination of values that has rows. Small ones are pooled."""
    found, codes = np.unique(np.stack([each.codes for each in columns], axis=1), axis=0, return_inverse=True)
    names = [" & ".join(str(each.values[code]) for each, code in zip(columns, own, strict=True)) for own in found]
    codes, pooled = pool(codes.ravel(), np.array(names, dtype=object), "The crossing of the confounder columns")
    return Coding(codes, {}, tuple(pooled))


def load_examples(
    table: Any,
    *,
    label: str,
    text: Names = None,
    confounder: Names = None,
    score: Names = None,
    prediction: Names = None,
    group: str | None = None,
    many: bool = False,
    positive_label: object = None,
    positive_confounder: object = None,
    drop_missing: bool = False,
    layout: Layout | None = None,
) -> Examples:
    """The named columns of a table, checked so that training or scoring can start.

    ``table`` is a path, a pandas, polars, Arrow or ``datasets`` table, a dict of columns, or a list of dicts. Several
    ``text`` columns are joined, and several ``confounder`` columns crossed. ``group`` holds ids, such as the patient's.
    ``prediction`` holds predicted labels.

    ``positive_label`` and ``positive_confounder`` say what is 1: a value, several, or a comparison such as ``">=7"``.
    All else is then 0. Without them, more than two values need ``many``, and are coded in sorted order. With more
    than two classes a ``score`` column is read as a ``prediction``. ``source_codes`` cuts a confounder of many numbers
    into ranges (two without ``many``), and pools small sources.

    A row that lacks a value or a finite score is an error, unless ``drop_missing`` leaves it out, with any empty texts.
    """
    positives = {"label": as_list(positive_label), "confounder": as_list(positive_confounder)}
    if positives["confounder"] and len(as_list(confounder)) != 1:
        raise InputError("--positive-confounder names a value of one column. Give --confounder too, and only once.")
    for role, name in {"label": label, "group": group}.items():
        if len(as_list(name)) > 1 or (role == "label" and not as_list(name)):
            raise InputError(f"The {role} is one column, not {name!r}. Give its name.")
    roles = {"text": text, "label": label, "confounder": confounder, "group": group}
    columns = select(table, {**roles, "score": score, "prediction": prediction}, layout)

    kinds = [Categories(c, role, positives[role], drop_missing) for role in positives for c in columns[role]]
    labels, *sources = kinds
    if many and labels.more_than_two:
        columns["score"], columns["prediction"] = [], columns["score"] + columns["prediction"]
    scores = [(column, to_numbers(column)) for column in columns["score"]]
    predictions = [Spellings(column) for column in columns["prediction"]]
    gaps = [(kind.role, kind.column, kind.missing) for kind in kinds]
    gaps += [("score", column, ~np.isfinite(numbers)) for column, numbers in scores]
    gaps += [("prediction", each.column, each.among({"", *NO_VALUE - set(labels.keys)})) for each in predictions]
    if columns["group"]:
        ids, missing = group_ids(columns["group"][0])
        gaps.append(("group", columns["group"][0], missing))
    if texts := columns["text"]:
        if (empty := empty_texts(texts)).all() or drop_missing:
            gaps.append(("text", texts[0], empty))
        elif empty.any():
            warn(f"The text is empty in {describe_rows(texts[0], empty)}. Give --drop-missing to leave them out.")
    keep = rows_to_keep(gaps, drop_missing)

    y = labels.coding(keep, many)
    groups = pd.factorize(ids[keep])[0].astype(np.int64) if columns["group"] else no_codes()
    if columns["group"] and not groups.any():
        raise InputError(f"The group column {group!r} has one id in every row. Give a column such as the patient's id.")
    codings = [each.coding(keep, many, y.codes, groups if len(groups) else None) for each in sources]
    z = crossed(codings) if len(codings) > 1 else next(iter(codings), None)
    if z and len(y.values) == len(z.values) == 2 and (counts := cell_counts(y.codes, z.codes)).min() == 0:
        cell = int(counts.argmin())
        raise InputError(
            f"No rows have {label!r} = {y.values[cell // 2]!r} with {sources[0].column.name!r} = "
            f"{z.values[cell % 2]!r}. Add rows to this empty cell: both labels must occur with both confounder values."
        )
    return Examples(
        texts=join_texts(texts if keep.all() else [each[keep] for each in texts]) if texts else [],
        labels=y.codes,
        confounder=z.codes if z else no_codes(),
        scores=scores[0][1][keep] if scores else np.empty(0),
        label_values=y.values,
        confounder_values=z.values if z else (),
        kept=keep,
        groups=groups,
        score_columns={str(column.name): numbers[keep] for column, numbers in scores},
        predictions={str(each.column.name): predicted_codes(each, keep, y) for each in predictions},
    )
