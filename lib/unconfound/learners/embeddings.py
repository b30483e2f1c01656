"""A logistic regression on the vectors of a frozen sentence encoder."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.preprocessing import normalize

from unconfound.backend.families import on_trial, position_limit, require_embedded_vocabulary, with_named_outputs
from unconfound.backend.long_texts import text_tokens
from unconfound.backend.pretrained import load_with, with_commit
from unconfound.backend.products import FastLinear
from unconfound.backend.progress import progress
from unconfound.errors import ModelError
from unconfound.evaluation.logits import Floats
from unconfound.learners.base import Model, Saved
from unconfound.learners.composed import head_of
from unconfound.learners.linear import LinearLearner, LinearModel
from unconfound.learners.rates import Rates, seconds_per_row
from unconfound.learners.settings import EmbeddingsSettings
from unconfound.learners.store import Arrays
from unconfound.learners.task import Texts

DEFAULT = EmbeddingsSettings().model
PROBE = "This sentence tells one encoder from another."
SPARE = 8  # tokens left for the model's markers, and for a chunk that is tokenised otherwise once it stands alone
BATCH = 256  # texts


def _require_safe_parts(name: str) -> None:
    """sentence-transformers would import whatever class a model names, and unpickle a layer that has no safetensors."""
    from transformers.utils import cached_file

    def find(file: str) -> str | None:
        return load_with(cached_file, name, filename=file, _raise_exceptions_for_missing_entries=False)

    for part in json.loads(Path(listing).read_bytes()) if (listing := find("modules.json")) else []:
        package, _, kind = part["type"].rpartition(".")
        weightless = kind in ("Transformer", "Pooling", "Normalize")
        safe = weightless or (kind == "Dense" and find(f"{part['path']}/model.safetensors"))
        if package.partition(".")[0] != "sentence_transformers" or not safe:
            raise ModelError(
                f"The model {name!r} has a part, {part['type']}, that needs pickled weights or code of its own, and "
                f"neither is ever loaded. Give one such as {DEFAULT}."
            )


class Embeddings(LinearLearner):
    """Each text is embedded once for as long as the store lives, whichever cure asks."""

    NAME = "embeddings"
    settings: EmbeddingsSettings

    @cached_property
    def encoder(self) -> Any:
        from sentence_transformers import SentenceTransformer

        self.source = with_commit(self.source)
        _require_safe_parts(self.source)
        options = {"trust_remote_code": False, "model_kwargs": {"use_safetensors": True, "dtype": torch.float32}}
        encoder = load_with(SentenceTransformer, self.source, device=str(self.runtime.device), **options)
        for layer in with_named_outputs(encoder).modules():
            if type(layer) is torch.nn.Linear:
                layer.__class__ = FastLinear
        limits = self.settings.chunk_length, encoder.max_seq_length, position_limit(encoder.transformers_model)
        encoder.max_seq_length = min(filter(None, limits))
        return encoder.eval()

    @property
    def tokenizer(self) -> Any:
        return self.encoder.tokenizer

    def prepare(self, texts: Texts) -> None:
        with on_trial(model := self.encoder.transformers_model, "a sentence encoder", DEFAULT):
            require_embedded_vocabulary(model, self.tokenizer, [self.tokenizer.pad_token_id])
            self.embed(["", " ".join([PROBE] * 60)])

    def _chunks(self, text: str) -> list[str]:
        """Parts of equal length that the encoder can each read whole."""
        tokenizer, limit = self.encoder.tokenizer, max(1, self.encoder.max_seq_length - SPARE)
        if len(ids := text_tokens(tokenizer, text)) <= limit:
            return [text]
        return [tokenizer.decode(part.tolist()) for part in np.array_split(ids, math.ceil(len(ids) / limit))]

    def embed(self, texts: Sequence[str]) -> Floats:
        """A long text's vector is the mean of its chunks'."""
        chunks = [self._chunks(text) for text in texts]
        with self.runtime.autocast():
            found = self.encoder.encode(
                [part for parts in chunks for part in parts], batch_size=16, show_progress_bar=False
            )
        return normalize(np.add.reduceat(found, np.cumsum([0, *map(len, chunks[:-1])]), dtype=np.float32))

    def reader(self, texts: Texts) -> Self:
        return self

    def features(self, texts: Texts) -> Floats:
        known: dict[str, Floats] = self.store.keep(
            (self.settings.model, self.settings.chunk_length, self.runtime), dict
        )
        new = sorted({text for text in texts if text not in known}, key=lambda text: (len(text), text))
        for at in progress(range(0, len(new), BATCH), "embedding", unit="batch"):
            known.update(zip(new[at : at + BATCH], self.embed(new[at : at + BATCH]), strict=True))
        return np.stack([known[text] for text in texts])

    def rates(self, texts: Texts) -> Rates:
        return Rates(1e-4, seconds_per_row(lambda n: self.embed(texts[:n]), len(texts[:16])))

    def save(self, folder: Path) -> Saved:
        probe = self.embed([PROBE])[0]
        return {"kind": "embeddings", "source": self.source}, {"probe": probe}

    def restore(self, about: Mapping[str, Any], arrays: Arrays, folder: Path) -> Model:
        cure = "Name the original with load(path, model=...) or --model."
        self.source = about["source"] if about["source"].partition("@")[0] == self.source else self.source
        try:
            probe = self.embed([PROBE])[0]
        except ModelError as error:
            raise ModelError(f"{folder} holds a layer for an encoder that cannot be loaded. {error} {cure}") from error
        if probe.shape != arrays["probe"].shape or probe @ arrays["probe"] < 0.999:
            raise ModelError(f"{folder} holds a layer for other weights than {self.source!r} has now. {cure}")
        return LinearModel(self, head_of(arrays))
