"""A caller's texts, labels and sources in codes, checked before any model is loaded, and a task drawn from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Number, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unconfound.backend.seeds import random_stream
from unconfound.data.binary import as_vector, negates, require_same_length, to_binary, value_codes
from unconfound.data.cells import cell_counts, cell_numbers, cell_table, measure_alpha
from unconfound.data.copies import near_copy_ids
from unconfound.data.grouping import deal, units_of
from unconfound.data.tables import Examples, source_codes
from unconfound.errors import InputError, warn
from unconfound.learners.task import Codes, Rows, Task, Texts

LEAST_CLASS, TINY_CELL = 2, 10  # rows


def code_classes(labels: Any, positive: Any) -> tuple[Codes, NDArray[Any], int | None]:
    """Each row's code, the labels in sorted order, and of two labels the place of the positive one, which is coded 1.

    By default the second is positive, unless it negates the first. More than two are coded by their places.
    """
    codes, classes = value_codes(labels, "labels")
    if classes.dtype == object and all(isinstance(each, Real | np.bool_) for each in classes):
        classes = np.array(classes.tolist())  # scikit-learn's metrics refuse numbers held as objects
    if len(classes) > 2:
        if positive is not None:
            raise InputError(f"There are {len(classes)} labels, so none is positive. Recode them, or leave that out.")
        if len(classes) > len(codes) / LEAST_CLASS:
            raise InputError(f"{len(classes):,} labels in {len(codes):,} rows are not classes. Cut them into a few.")
        return codes, classes, None
    names = classes.tolist()
    if positive not in (None, *names) and classes.dtype.kind == "i" and names == [0, 1]:
        if isinstance(positive, Number):
            warn(f"The labels are 0 and 1, as in cross_val_predict, so positive_label={positive!r} is not used.")
        positive = None  # cross_val_predict recodes them. Its probabilities are in the order of classes_ either way
    if positive is None and names:
        positive = names[0] if negates(names[-1], names[0]) else names[-1]
    codes, pair = to_binary(classes[codes], "labels", positive)
    return codes, classes, int(classes[1] == pair[1])


def sorted_classes(labels: Sequence[Any], positive: Any) -> tuple[NDArray[Any], int | None]:
    """The last two of ``code_classes``, for labels whose rows have their codes already."""
    return code_classes(np.array(labels, dtype=object).repeat(LEAST_CLASS), positive)[1:]


def _shuffled(places: Codes, seed: int) -> Codes:
    """HyPA reads only a task's first rows, and those of a sorted table may all have one source."""
    return random_stream(seed, "given rows").permutation(places)


def _given(split: Any, rows: int, seed: int) -> tuple[Codes, Codes]:
    parts = [np.asarray(part) for part in split] if isinstance(split, tuple | list) else []
    sound = len(parts) == 2 and all(
        p.ndim == 1 and p.dtype.kind in "iu" and np.isin(p, range(rows)).all() for p in parts
    )
    if not sound or len(np.intersect1d(parts[0], parts[1])):
        raise InputError("split is not two separate lists of row positions. Give (training rows, validation rows).")
    return _shuffled(parts[0], seed), _shuffled(parts[1], seed)


@dataclass(frozen=True, eq=False)
class Coded:
    """``classes`` and ``positive`` are as ``code_classes`` gives them, and ``sources`` go by their codes."""

    rows: Rows
    classes: NDArray[Any]
    positive: int | None
    sources: list[Any]
    copies: Codes  # one number for near copies
    origin: Mapping[str, Any] = field(default_factory=dict)  # goes with any model that is fitted on these rows

    @classmethod
    def of(cls, texts: Texts, y: Any, confounder: Any, groups: Any, positive: Any, worded: bool = True) -> Self:
        """A confounder of amounts is cut into ranges, and small sources pooled. Only ``worded`` rows have copies."""
        labels, classes, place = code_classes(y, positive)
        ids = None if groups is None else value_codes(groups, "groups")[0]
        values = None if confounder is None else as_vector(confounder, "confounder")
        given = {name: each for name, each in {"confounder": values, "groups": ids}.items() if each is not None}
        require_same_length(texts=texts, labels=labels, **given)
        z, sources = (None, np.empty(0)) if values is None else source_codes(values, labels, ids)
        if len(sources) == 1:
            raise InputError("confounder has one value in every row. Add rows of a second source.")
        copies = near_copy_ids(texts) if worded else np.arange(len(texts))
        return cls(Rows(tuple(texts), labels, z, ids), classes, place, sources.tolist(), copies)

    @classmethod
    def of_examples(cls, examples: Examples, origin: Mapping[str, Any]) -> Self:
        """With the table's own positive label, and its order of the sources."""
        names = examples.label_values
        classes, place = sorted_classes(names, names[1] if len(names) == 2 else None)
        z, groups = (each if len(each) else None for each in (examples.confounder, examples.groups))
        rows = Rows(tuple(examples.texts), examples.labels, z, groups)
        return cls(rows, classes, place, list(examples.confounder_values), near_copy_ids(rows.texts), origin)

    def with_kinds(self, codes: Codes) -> Self:
        """With kinds of text that were found, as the sources."""
        names = [f"kind {code}" for code in range(codes.max() + 1)]
        return replace(self, rows=replace(self.rows, sources=codes), sources=names)

    def __getitem__(self, places: Codes) -> Self:
        return replace(self, rows=self.rows[places], copies=self.copies[places])

    @property
    def labels(self) -> list[Any]:
        """In the order of their codes."""
        return self.classes.tolist()[:: -1 if self.positive == 0 else 1]

    @property
    def two_by_two(self) -> bool:
        return len(self.classes) == len(self.sources) == 2

    @cached_property
    def units(self) -> Codes:
        """One number for the rows that stay together: near copies, and those of one group."""
        return units_of(self.copies, self.rows.groups)

    @property
    def counts(self) -> Codes:
        """[class, source]. With no sources, all rows count as one's."""
        y, z = self.rows.labels, self.rows.sources
        return cell_table(y, np.zeros_like(y) if z is None else z, (len(self.classes), len(self.sources)))

    def cell_name(self, label: int, source: int | None = None) -> str:
        name = f"label {self.labels[label]!r}"
        return name if source is None else f"{name} with confounder {self.sources[source]!r}"

    def oriented(self) -> Self:
        """With two of each, Z=1 for the source in which positives are commoner, whatever the sources are called.

        HyPA's result is near (1 - λ) m_task + λ m_Z. This coding calls for λ < 0, which keeps the task's signal; the
        other trades it away. With equal rates, the first row's source is Z=0.
        """
        if not self.two_by_two:
            return self
        n, z = cell_counts(*self.rows.cells).tolist(), self.rows.cells[1]
        excess = n[3] * n[0] - n[2] * n[1]  # above 0 when α > 1
        if excess > 0 or (excess == 0 and z[0] == 0):
            return self
        return replace(self, rows=replace(self.rows, sources=1 - z), sources=self.sources[::-1])

    def _drawn(self, fraction: float, seed: int) -> tuple[Codes, Codes]:
        """Each cell gives ``fraction`` of its rows. One that is too small to split counts with its class's largest."""
        y, z, rng = self.rows.labels, self.rows.sources, random_stream(seed, "validation rows")
        if z is not None and not self.two_by_two:
            table = cell_table(y, z)
            z = np.where(table[y, z] < TINY_CELL, table.argmax(axis=1)[y], z)
        held = deal(y if z is None else cell_numbers(y, z), self.units, [fraction, 1 - fraction], rng) == 0
        order = rng.permutation(len(y))
        return order[~held[order]], order[held[order]]

    def task(self, fraction: float, seed: int, split: Any = None) -> tuple[Task, Codes]:
        """The task, and the positions of its validation rows. Both its parts have every class, or with two classes and
        two sources every cell.
        """
        rows = replace(self.rows, groups=self.units if self.units.max() + 1 < len(self.units) else None)
        train, held = self._drawn(fraction, seed) if split is None else _given(split, len(rows), seed)
        for part, kind in ((train, "training"), (held, "validation")):
            y = rows.labels[part]
            counts = cell_counts(y, rows.cells[1][part]) if self.two_by_two else np.bincount(y, None, len(self.classes))
            if counts[lacking := int(counts.argmin())] == 0:
                name = self.cell_name(*divmod(lacking, 2)) if self.two_by_two else self.cell_name(lacking)
                cure = "Add such rows, with other texts and from more groups." if split is None else "Give each some."
                raise InputError(f"No {kind} row has {name}. {cure}")
        alpha = measure_alpha(*rows.cells) if self.two_by_two else None
        return Task(rows[train], rows[held], seed, len(self.classes), alpha), np.sort(held)
