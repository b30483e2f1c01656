"""What the assignments hand to students: rows and models, at full size or, under the smoke profile, tiny."""

import os
from functools import cache
from typing import TypeVar

import pandas as pd

from unconfound.data.corpora.movies import movie_reviews
from unconfound.sweeps.tiny import locate_model

Size = TypeVar("Size")


def sized(full: Size, tiny: Size) -> Size:
    """``full``, unless ``UNCONFOUND_PROFILE`` is ``smoke``."""
    return tiny if os.environ.get("UNCONFOUND_PROFILE") == "smoke" else full


@cache
def _first_rows(per_cell: int) -> pd.DataFrame:
    return movie_reviews().groupby(["label", "confounder"]).head(per_cell).reset_index(drop=True)


def reviews() -> pd.DataFrame:
    """Equally many reviews of each label and source. Label 1 is positive; confounder 1 is Rotten Tomatoes."""
    return _first_rows(sized(4000, 400)).copy()


def language_model_name() -> str:
    return locate_model(sized("distilbert/distilgpt2", "tiny-gpt2"))


def encoder_name() -> str:
    return locate_model(sized("sentence-transformers/all-MiniLM-L6-v2", "tiny-bert"))
