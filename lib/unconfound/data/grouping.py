"""Splitting rows that come in groups, such as one patient's notes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from unconfound.data.cells import cell_members, rarest_cell_of_units

Codes = NDArray[np.int64]


def linked_units(groups: Codes, texts: Codes) -> Codes:
    """One number for the rows that must stay together, because they share a group or a text."""
    size = groups.max() + 1 + texts.max() + 1
    links = coo_array((np.ones(len(groups), dtype=bool), (groups, groups.max() + 1 + texts)), (size, size))
    return np.unique(connected_components(links, directed=False)[1][groups], return_inverse=True)[1]


def deal(cells: Codes, units: Codes, shares: Sequence[float], rng: np.random.Generator) -> Codes:
    """Each row's part: the first ``len(shares)`` parts get about those shares of every cell, and the last the rest.

    A unit is dealt whole, along with the other units that have the same rarest cell.
    """
    sizes, parts = np.bincount(units), np.empty(units.max() + 1, dtype=np.int64)
    for members in map(rng.permutation, cell_members(rarest_cell_of_units(cells, units))):
        middles = (sizes[members].cumsum() - sizes[members] / 2) / sizes[members].sum()
        found = np.searchsorted(np.cumsum(shares), middles)
        if len(members) > len(shares) and len(np.unique(found)) <= len(shares):  # few units: let no part go without
            found = np.minimum(np.arange(len(members)), len(shares))
        parts[members] = found
    return parts[units]
