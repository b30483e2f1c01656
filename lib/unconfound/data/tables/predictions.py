"""A column of predicted labels, in the codes of the true ones."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unconfound.data.tables.categories import Coding
from unconfound.data.tables.spelling import NO_VALUE, Spellings, identity
from unconfound.data.tables.table import tell
from unconfound.data.tables.values import describe_rows
from unconfound.errors import InputError

NO_LABEL = -1


class Predictions:
    """``missing`` marks the rows with no prediction."""

    def __init__(self, column: pd.Series, labels: Spellings) -> None:
        self.column, self.spellings = column, Spellings(column)
        self.missing = self.spellings.among({""} | (NO_VALUE - set(labels.keys)))

    def codes(self, keep: NDArray[np.bool_], labels: Coding) -> NDArray[np.int64]:
        """A prediction may be a value of the label column, or the name of a class made from them, such as ``>=7``."""
        code_of = {**labels.code_of, **{identity(value): code for code, value in enumerate(labels.values)}}
        keys, spelt = self.spellings.keys, self.spellings.codes
        codes = np.array([code_of.get(key, NO_LABEL) for key in keys], dtype=np.int64)[spelt]
        if not (stray := keep & (codes == NO_LABEL)).any():
            return codes[keep]
        shown = ", ".join(repr(value)[:40] for value in labels.values[:5]) + (", ..." if len(labels.values) > 5 else "")
        lacks = f"Column {self.column.name!r} has none of the labels {shown} in {describe_rows(self.column, stray)}."
        if pd.to_numeric(pd.Series([keys[i] for i in np.unique(spelt[stray])]), errors="coerce").mod(1).gt(0).any():
            raise InputError(
                f"{lacks} Give such numbers as --score."
                if len(labels.values) == 2
                else f"{lacks} One score cannot say which of {len(labels.values)} classes was predicted. Give the "
                "predicted labels, as in --prediction prediction; or audit one class with --positive-label LABEL "
                "--score score_LABEL."
            )
        if 2 * stray.sum() > keep.sum():
            raise InputError(f"{lacks} Give a column of predicted labels, spelt as the true ones are.")
        tell(f"{lacks} Those count as wrong.")
        return codes[keep]
