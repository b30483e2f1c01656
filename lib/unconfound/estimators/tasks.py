"""A caller's texts, labels and sources as a task, checked before any model is loaded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unconfound.backend.seeds import random_stream
from unconfound.data.binary import require_same_length, value_codes
from unconfound.data.cells import cell_numbers, cell_table, measure_alpha
from unconfound.data.grouping import deal, linked_units
from unconfound.data.inspection import text_ids
from unconfound.errors import InputError
from unconfound.estimators.inputs import as_texts, code_confounder, code_labels, hold_out
from unconfound.learners.task import Codes, Rows, Task

LEAST_CLASS, TINY_CELL = 2, 10  # rows


@dataclass(frozen=True, eq=False)
class Coded:
    """``classes`` are sorted. With two, the one at ``positive`` is coded 1; with more, the codes are their places."""

    task: Task
    classes: NDArray[Any]
    positive: int | None
    sources: list[Any]  # by code. With two of each, positives are commoner in the second
    held: Codes  # the validation rows' positions

    def cell_name(self, label: int, source: int | None = None) -> str:
        name = f"label {self.classes.tolist()[:: -1 if self.positive == 0 else 1][label]!r}"
        return name if source is None else f"{name} with confounder {self.sources[source]!r}"


def code_classes(labels: Any, positive: Any) -> tuple[Codes, NDArray[Any], int | None]:
    """``code_labels``, for any number of classes."""
    codes, classes = value_codes(labels, "labels")
    if len(classes) <= 2:
        return code_labels(labels, positive)
    if positive is not None:
        raise InputError(f"There are {len(classes)} labels, so none is positive. Recode them, or leave that out.")
    if len(classes) > len(codes) / LEAST_CLASS:
        raise InputError(f"{len(classes):,} labels in {len(codes):,} rows are not classes. Cut them into a few.")
    numbers = classes.dtype == object and not any(isinstance(each, str) for each in classes)
    return codes, np.array(classes.tolist()) if numbers else classes, None


def _cells_without_tiny_ones(labels: Codes, sources: Codes) -> Codes:
    """The rows of a cell that is too small to split count with their class's largest."""
    table = cell_table(labels, sources)
    return cell_numbers(labels, np.where(table[labels, sources] < TINY_CELL, table.argmax(axis=1)[labels], sources))


def _by_groups(rows: Rows, strata: Codes, fraction: float, seed: int) -> tuple[Codes, Codes]:
    assert rows.groups is not None
    rng = random_stream(seed, "validation rows")
    held = deal(strata, linked_units(rows.groups, text_ids(rows.texts)), [fraction], rng) == 0
    order = rng.permutation(len(rows))
    return order[~held[order]], order[held[order]]


def _given(split: Any, rows: int) -> tuple[Codes, Codes]:
    parts = [np.asarray(part) for part in split] if isinstance(split, tuple | list) else []
    sound = len(parts) == 2 and all(
        p.ndim == 1 and p.dtype.kind in "iu" and np.isin(p, range(rows)).all() for p in parts
    )
    if not sound or len(np.intersect1d(parts[0], parts[1])):
        raise InputError("split is not two separate lists of row positions. Give (training rows, validation rows).")
    return parts[0], parts[1]


def make_task(
    X: Any, y: Any, confounder: Any, groups: Any, split: Any, positive: Any, fraction: float, seed: int
) -> Coded:
    """Each cell gives ``fraction`` of its texts to validation. The copies of a text stay together, as a group does."""
    texts, (labels, classes, place) = tuple(as_texts(X)), code_classes(y, positive)
    z, sources = (None, np.empty(0)) if confounder is None else value_codes(confounder, "confounder")
    ids = None if groups is None else value_codes(groups, "groups")[0]
    given = {"confounder": z, "groups": ids}
    require_same_length(texts=texts, labels=labels, **{name: each for name, each in given.items() if each is not None})
    if z is not None and not 2 <= len(sources) <= max(2, len(z) / 4):
        cure = "Add rows of a second source." if len(sources) < 2 else "If it names a person, give it as groups."
        raise InputError(f"confounder has {len(sources):,} values in {len(z):,} rows, so it is not a source. {cure}")
    two_by_two = len(classes) == len(sources) == 2
    if z is not None and two_by_two:
        z, sources = code_confounder(z, sources, labels)
    rows = Rows(texts, labels, z, ids)
    coded = Coded(Task(rows, rows), classes, place, sources.tolist(), np.empty(0, dtype=np.int64))

    # With two of each, every cell must be in both parts. Otherwise every class must.
    strata, names = labels, [coded.cell_name(label) for label in range(len(classes))]
    if z is not None and two_by_two:
        strata, names = 2 * labels + z, [coded.cell_name(label, source) for label in (0, 1) for source in (0, 1)]
    fine = strata if z is None or two_by_two else _cells_without_tiny_ones(labels, z)
    if split is not None:
        train, held = _given(split, len(rows))
    elif ids is not None:
        train, held = _by_groups(rows, fine, fraction, seed)
    else:
        named = names if fine is strata else [names[k] for k in labels[np.unique(fine, return_index=True)[1]]]
        train, held = hold_out(list(texts), fine, named, fraction, seed)
    for part, kind in ((train, "training"), (held, "validation")):
        if (counts := np.bincount(strata[part], minlength=len(names))).min() == 0:
            cure = "Add such rows from more groups." if split is None else "Give each part some."
            raise InputError(f"No {kind} row has {names[counts.argmin()]}. {cure}")
    alpha = measure_alpha(labels, z) if z is not None and two_by_two else None
    task = Task(rows[train], rows[held], seed, len(classes), alpha)
    return Coded(task, classes, place, coded.sources, np.sort(held))
