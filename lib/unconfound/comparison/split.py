"""Three parts of a table: rows to fit on, rows to choose a method on, and rows to test it on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.backend.seeds import random_stream
from unconfound.data.cells import cell_table, measure_alpha
from unconfound.data.grouping import deal
from unconfound.data.inspection import ENOUGH_PER_CELL, text_ids
from unconfound.data.tables import Examples
from unconfound.data.tables.table import counted, tell
from unconfound.errors import InputError
from unconfound.estimators.inputs import whole_number

HELD_OUT_SHARE = 0.2  # of each cell for choosing, and as much again for testing
LEAST_PER_CELL = 10
TEST, CHOICE, FIT = range(3)


@dataclass(frozen=True, eq=False)
class Split:
    """Each part has ``text``, perhaps ``group``, and the codes ``label`` and ``confounder`` of these values."""

    fit: pd.DataFrame
    choice: pd.DataFrame
    test: pd.DataFrame
    label_values: tuple[Any, ...]
    confounder_values: tuple[Any, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.label_values), len(self.confounder_values)

    @property
    def alpha(self) -> float | None:
        """None unless there are two classes and two sources."""
        return measure_alpha(self.fit["label"], self.fit["confounder"]) if self.shape == (2, 2) else None

    @property
    def held_out_texts(self) -> list[str]:
        """The choice rows, then the test rows: the order in which methods are scored."""
        return [*self.choice["text"], *self.test["text"]]

    def counts(self, part: pd.DataFrame) -> NDArray[np.int64]:
        return cell_table(part["label"], part["confounder"], self.shape)

    def cells(self) -> pd.DataFrame:
        """The number of rows of each label and confounder value, in each part."""
        parts = {"fit": self.fit, "choice": self.choice, "test": self.test}
        index = pd.MultiIndex.from_product([self.label_values, self.confounder_values], names=["label", "confounder"])
        return pd.DataFrame({name: self.counts(part).ravel() for name, part in parts.items()}, index)


def _cell_name(examples: Examples, cell: int | np.integer) -> str:
    label, source = divmod(int(cell), len(examples.confounder_values))
    return f"{examples.label_values[label]!r} with confounder {examples.confounder_values[source]!r}"


def _judged_cells(examples: Examples, sizes: NDArray[np.int64], thinned: bool) -> NDArray[np.bool_]:
    """Which cells are large enough to hold rows out of. With two classes and two sources, all must be."""
    judged = sizes >= LEAST_PER_CELL
    grid = judged.reshape(len(examples.label_values), -1)
    enough = judged.all() if grid.shape == (2, 2) else grid.any(axis=1).all() and grid.sum(axis=1).max() > 1
    cell = np.where(judged | (not enough), sizes, sizes.max()).argmin()
    smallest = f"Label {_cell_name(examples, cell)} has {counted(int(sizes[cell]), 'distinct text')}"
    cure = "Raise --max-rows, or add such rows." if thinned else "Add such rows."
    if not enough:
        raise InputError(f"{smallest}, and a comparison needs at least {LEAST_PER_CELL}. {cure}")
    if sizes[cell] < ENOUGH_PER_CELL:
        tell(f"{smallest}. With fewer than {ENOUGH_PER_CELL}, only a large gain can be told from noise. {cure}")
    if len(small := np.flatnonzero(~judged & (sizes > 0))):
        names = "; ".join([*(_cell_name(examples, each) for each in small[:5]), *["..."] * (len(small) > 5)])
        tell(
            f"{counted(len(small), 'cell')} with under {LEAST_PER_CELL} texts can be fitted on but not judged: {names}."
        )
    return judged


def split_examples(examples: Examples, seed: int = 0, max_rows: int | None = None) -> Split:
    """Distinct texts, split 60/20/20 inside each cell, with a group's rows in one part.

    ``max_rows`` thins all cells by one ratio, which keeps the link between label and confounder.
    """
    rng = random_stream(whole_number("seed", seed, least=0), "comparison split")
    if not examples.texts or not examples.confounder_values:
        raise InputError("A comparison needs texts and a confounder. Give load_examples both columns.")
    table = pd.DataFrame({"text": examples.texts, "label": examples.labels, "confounder": examples.confounder})
    table = table.assign(group=examples.groups) if len(examples.groups) else table
    repeated = pd.Series(text_ids(examples.texts)).duplicated()
    if repeated.any():
        tell(f"Left out {counted(int(repeated.sum()), 'row')} whose text repeats an earlier one.")
    table, shape = table[~repeated], (len(examples.label_values), len(examples.confounder_values))
    table = table.iloc[rng.permutation(len(table))]
    cells = (table["label"] * shape[1] + table["confounder"]).to_numpy()
    sizes = np.bincount(cells, minlength=shape[0] * shape[1])
    if thinned := max_rows is not None and whole_number("max_rows", max_rows) < len(table):
        sizes = sizes * max_rows // len(table)
        tell(f"Using a random {sizes.sum():,} of the {len(table):,} distinct texts, as max_rows asks.")
    judged, place = _judged_cells(examples, sizes, thinned), table.groupby(cells).cumcount().to_numpy()
    table, place, cells = (each[place < sizes[cells]] for each in (table, place, cells))

    if "group" in table:
        parts = deal(cells, pd.factorize(table["group"])[0], [HELD_OUT_SHARE] * 2, rng)
        table, parts, cells = (each[judged[cells] | (parts == FIT)] for each in (table, parts, cells))
    else:
        parts = np.minimum(FIT, place // np.round(HELD_OUT_SHARE * sizes).clip(min=1)[cells])
        parts[~judged[cells]] = FIT
    for part in (TEST, CHOICE, FIT):
        if len(absent := np.setdiff1d(np.flatnonzero(judged), cells[parts == part])):
            raise InputError(
                f"The rows of label {_cell_name(examples, absent[0])} come from too few groups to be in all three "
                "parts of the split. Add such rows from more groups, or name a finer --group."
            )
    values = examples.label_values, examples.confounder_values
    return Split(table[parts == FIT], table[parts == CHOICE], table[parts == TEST], *values)
