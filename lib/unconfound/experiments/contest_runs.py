"""One set of rows for both backbones: a run of either paper that borrows the rows of the other's."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from unconfound.data.injection import SUFFIXES, InjectedSplits
from unconfound.data.sampling import Splits
from unconfound.data.sources import TAGS
from unconfound.errors import InputError, UnconfoundWarning
from unconfound.experiments.cache import fingerprint
from unconfound.experiments.cft_run import CftRun
from unconfound.experiments.hypa_run import HypaRun
from unconfound.hypa.tokens import encode

LEAST_SHARE = 0.9  # of the training rows, in which a backbone must see what the other is shown


def texts_as_seen(run: HypaRun, table: pd.DataFrame) -> list[str]:
    """The part of each text that the language model is given, without the template's words."""
    settings = run.settings
    before, after = (words.strip() for words in settings.template.split("{text}"))
    rows = encode(run.tokenizer, table["text"], settings.template, settings.max_length, settings.keep).rows
    filled = (run.tokenizer.decode(row, clean_up_tokenization_spaces=False).strip() for row in rows)
    return [text.removeprefix(before).removesuffix(after).strip() for text in filled]


class NaturalHypaRun(HypaRun):
    """A ``HypaRun`` that keeps the rows as they were drawn, before the validation cells were capped."""

    def _draw(self) -> Splits:
        self.drawn = super()._draw()
        return self.drawn


class NaturalCftRun(CftRun):
    """The encoder on ``lender``'s rows, cut as the language model cuts them.

    Its own validation rows are at the training α, so that SFT and CFT choose their checkpoints without Z.
    """

    def __init__(
        self,
        lender: NaturalHypaRun,
        profile: str | None,
        seed: int,
        device: str,
        overrides: Mapping[str, Any] | None,
        benchmark: str | None,
    ) -> None:
        self.lender = lender
        super().__init__(profile, seed, device, overrides, benchmark)
        self._arguments["lender"] = lender
        if (cut := self.tokens["train"].truncated / len(self.tables["train"])) > 1 - LEAST_SHARE:
            message = f"The encoder sees less than the language model of {cut:.0%} of the texts. Raise cft.max_length."
            warnings.warn(message, UnconfoundWarning, stacklevel=2)

    def _draw(self) -> InjectedSplits:
        lender, drawn = self.lender, self.lender.drawn
        borrowed = {"corpus": lender.settings.corpus, "rows": lender.settings.rows}
        self.corpus = lender.corpus
        self.settings = self.settings.model_copy(update={**borrowed, "source": None, "second_corpus": None})
        tables = drawn.train, drawn.validation.iloc[: len(lender.tables["validation"])], drawn.test
        train, validation, test = (table.assign(text=texts_as_seen(lender, table)) for table in tables)
        return InjectedSplits(train, validation, test, {}, test)

    @cached_property
    def data_hash(self) -> str:
        shape = {"model", "validation_per_cell", "template", "max_length", "keep"}
        return fingerprint([self.lender.data_hash, self.lender.settings.model_dump(include=shape)])

    @property
    def setting(self) -> str:
        return self.lender.setting


class InjectedHypaRun(HypaRun):
    """The language model on ``lender``'s rows. A spurious ratio p is α = p / (1 - p)."""

    def __init__(
        self,
        lender: CftRun,
        profile: str | None,
        seed: int,
        device: str,
        overrides: Mapping[str, Any] | None,
        benchmark: str | None,
    ) -> None:
        self.lender, ratio = lender, lender.settings.ratio
        if not 0 < ratio < 1:
            raise InputError(f"A spurious ratio of {ratio:g} leaves two cells empty. Give a cft.ratio such as 0.9.")
        super().__init__(profile, round(ratio / (1 - ratio), 9), seed, device, overrides, benchmark)
        self._arguments = {**lender._arguments, "lender": lender}
        markers = TAGS if lender.settings.second_corpus else SUFFIXES
        seen = np.mean([any(mark in text for mark in markers) for text in texts_as_seen(self, self.tables["train"])])
        if seen < LEAST_SHARE:
            raise InputError(
                f"The language model would see the injected marker in only {seen:.0%} of the training texts, and so "
                "face a weaker shortcut than the encoder. Set hypa.keep=first, and raise hypa.max_length."
            )

    def _draw(self) -> Splits:
        lender = self.lender
        borrowed = {"corpus": lender.settings.corpus, "rows": lender.settings.rows}
        self.corpus, self.settings = lender.corpus, self.settings.model_copy(update=borrowed)
        return Splits(lender.splits.train, lender.splits.validation, lender.splits.test)

    @cached_property
    def data_hash(self) -> str:
        shape = {"source", "ratio", "level", "min_count", "second_corpus"}
        return fingerprint([self.lender.data_hash, self.lender.settings.model_dump(include=shape)])

    @property
    def benchmark(self) -> str:
        return self.lender.benchmark

    @property
    def setting(self) -> str:
        return self.lender.setting
