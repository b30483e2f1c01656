"""A corpus's statistics beside those of HyPA's Table 3."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from unconfound.data.cells import cell_table
from unconfound.data.corpora.loading import load_corpus
from unconfound.data.corpora.prepared import find_prepared, read_prepared, read_record
from unconfound.data.corpora.registry import CORPORA, EMBEDDED, corpus_names
from unconfound.data.corpora.spec import Statistics
from unconfound.errors import unknown

_MEASURES = {"rows": "Int64", "p_label": "float64", "p_confounder": "float64"}
_PAPER = {f"paper_{measure}": kind for measure, kind in _MEASURES.items()}
_TYPES = _MEASURES | {"kept_rows": "Int64"} | _PAPER | {"classes": "Int64", "sources": "Int64"}


def describe(name: str, path: Path | None) -> dict[str, Any]:
    """One row of ``corpus_statistics``, for the table at ``path``."""
    row: dict[str, Any] = {"corpus": name, "present": bool(path) or name == EMBEDDED}
    if row["present"]:
        table = read_prepared(path) if path else load_corpus(name)
        sizes = {column: int(table[column].max()) + 1 for column in ("label", "confounder") if column in table}
        measured = Statistics(len(table), *(table[each].mean() if size == 2 else None for each, size in sizes.items()))
        row |= vars(measured) | (read_record(path).get("release", {}) if path else {})
        row |= {"kept_rows": len(table), "classes": sizes["label"], "sources": sizes.get("confounder")}
    elif name not in corpus_names():
        raise unknown("corpus", name, corpus_names())
    if name in CORPORA and (paper := CORPORA[name].paper):
        row |= zip(_PAPER, vars(paper).values(), strict=True)
    return row


def named_cells(name: str, path: Path) -> pd.DataFrame:
    """The rows of each class and source, for a corpus that has a confounder."""
    corpus, table = CORPORA[name], read_prepared(path)
    counts = cell_table(table["label"], table["confounder"], (len(corpus.classes), len(corpus.sources)))
    return pd.DataFrame(counts, index=list(corpus.classes), columns=list(corpus.sources))


def corpus_statistics(names: Iterable[str] | None = None) -> pd.DataFrame:
    """Rows, P(Y=1) and P(Z=1) of each corpus, and the paper's. Prepares nothing: an absent corpus has no figures.

    The figures are the whole release's; ``kept_rows`` is smaller than ``rows`` where it was thinned. With more
    than two ``classes`` or ``sources`` there is no one probability to give.
    """
    names = corpus_names() if names is None else [names] if isinstance(names, str) else names
    rows = [describe(name, find_prepared(name)) for name in names]
    return pd.DataFrame(rows, columns=["corpus", "present", *_TYPES]).astype(_TYPES)
