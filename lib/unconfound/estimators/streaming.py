"""Predictions for a table of any length, a chunk at a time."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import pandas as pd

from unconfound.backend.progress import progress
from unconfound.data.tables import Table, join_texts
from unconfound.data.tables.table import counted, fold
from unconfound.errors import warn
from unconfound.estimators.base import TextClassifier, warn_truncated
from unconfound.estimators.inputs import as_texts

CHUNK_ROWS = 2000
MANY_ROWS = 50  # one answer for so many is worth a warning


def added_columns(columns: list[str], classes: Sequence[Any] = ()) -> tuple[str, ...]:
    """Names that the table lacks: for the prediction, its score, and each class's if there are more than two."""
    taken, each = set(map(fold, columns)), [f"_{label}" for label in classes if len(classes) > 2]
    copies = ("" if copy == 1 else f"_{copy}" for copy in count(1))
    found = ((f"prediction{copy}", *(f"score{label}{copy}" for label in ["", *each])) for copy in copies)
    return next(names for names in found if taken.isdisjoint(map(fold, names)))


def predict_chunks(model: TextClassifier, table: Table, text: str | Sequence[str]) -> Iterator[pd.DataFrame]:
    """Every row and column of ``table``, then the predicted label and the probability of the positive one.

    With more than two classes that is the probability of the predicted one, and each class's follows.
    """
    columns = [table.find(name) for name in ([text] if isinstance(text, str) else text)]
    names, answers = added_columns(table.columns, model.classes_.tolist()), set[int]()
    rows = truncated = empty = 0
    for doubt in model.doubts_:
        warn(f"Do not rely on this model. {doubt}")
    with progress(None, "predicting", unit="row") as bar:
        for chunk in table.chunks(rows=CHUNK_ROWS):
            if not (texts := as_texts(join_texts([chunk[column] for column in columns]))):
                continue
            logits, cut = model._read(texts)
            codes, p = model._evidence(logits).argmax(axis=1), model._probabilities(logits)
            scores = [p[range(len(p)), codes], *p.T] if model._positive_place is None else [p[:, model._positive_place]]
            yield chunk.assign(**dict(zip(names, [model.classes_[codes], *scores], strict=True)))
            rows, truncated, empty = rows + len(texts), truncated + cut, empty + sum(not t.strip() for t in texts)
            answers.update(codes.tolist())
            bar.update(len(texts))
    warn_truncated(truncated, rows, getattr(model._learner.settings, "max_length", 0))
    if empty:
        warn(f"The text is empty in {counted(empty, 'row')}. They are kept, but their predictions mean nothing.")
    if len(answers) == 1 and rows >= MANY_ROWS:
        answer = model.classes_.tolist()[answers.pop()]
        warn(f"All {rows:,} rows got the answer {answer!r}. Check the model, and the text column.")
