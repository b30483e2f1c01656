"""Stray rows. Where every cell counts equally, a source of one row would count as much as a source of thousands."""

from dataclasses import replace

import numpy as np

from unconfound.data.cells import cell_table
from unconfound.learners.task import Rows, Task

FEW, SHARE = 10, 0.2  # a stray source has one row, or fewer than FEW and under this share of the mean source's


def absorbed(rows: Rows) -> Rows:
    """A stray source's rows count with the largest source of their class, provided that two sources remain."""
    if rows.sources is None:
        return rows
    table = cell_table(*rows.cells)
    sizes = table.sum(axis=0)
    if (kept := sizes >= np.clip(SHARE * sizes[sizes > 0].mean(), 2, FEW)).sum() < 2:
        return rows
    largest = np.where(kept, table, -1).argmax(axis=1)
    return replace(rows, sources=np.where(kept[rows.sources], rows.sources, largest[rows.labels]))


def without_strays(task: Task) -> Task:
    known = task.known and absorbed(task.known)
    return replace(task, train=absorbed(task.train), validation=absorbed(task.validation), known=known)
