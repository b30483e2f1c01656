"""One run's rows, made ready for the other paper's learner, so that both see the same."""

from dataclasses import replace

import pandas as pd

from unconfound.data.injection import InjectedSplits
from unconfound.learners.store import fingerprint
from unconfound.sweeps.benchmarks import Benchmark
from unconfound.sweeps.cft_run import CftRun
from unconfound.sweeps.hypa_run import HypaRun


def texts_as_seen(run: HypaRun, table: pd.DataFrame) -> list[str]:
    """The part of each text that the language model is given, without the template's words."""
    before, after = (words.strip() for words in run.settings.template.split("{text}"))
    rows = run.learner.tokens(tuple(table["text"]))
    filled = (run.tokenizer.decode(row, clean_up_tokenization_spaces=False).strip() for row in rows)
    return [text.removeprefix(before).removesuffix(after).strip() for text in filled]


def _lent(run: HypaRun | CftRun, shape: set[str], **borrowed: None) -> Benchmark:
    """``shape`` names the lender's settings that decide the rows."""
    data_hash = fingerprint([run.data.data_hash, run.settings.model_dump(include=shape)])
    settings = {"corpus": run.settings.corpus, "rows": run.settings.rows, **borrowed}
    return replace(run.data, data_hash=data_hash, borrowed=settings)


def for_language_model(run: CftRun) -> Benchmark:
    return _lent(run, {"source", "ratio", "level", "min_count", "second_corpus"})


def for_encoder(run: HypaRun) -> Benchmark:
    """Cut as the language model cuts them. The validation rows are at the training α, and not capped by cell, so
    that SFT and CFT choose their checkpoints without Z.
    """
    drawn = run.data.splits
    tables = drawn.train, drawn.validation.iloc[: len(run.tables["validation"])], drawn.test
    train, validation, test = (table.assign(text=texts_as_seen(run, table)) for table in tables)
    lent = _lent(
        run, {"model", "validation_per_cell", "template", "max_length", "keep"}, source=None, second_corpus=None
    )
    return replace(lent, splits=InjectedSplits(train, validation, test, {}, test))
