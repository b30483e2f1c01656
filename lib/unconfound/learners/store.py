"""Remembering costly work under a hash of its name, its version and everything it was made from."""

import hashlib
import json
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors.numpy import load_file

from unconfound.backend.schedule import Schedule

Arrays = dict[str, NDArray[Any]]
Compute = Callable[[Any], Arrays]  # it is given a folder for files of its own, or None if the store is in memory
Prepare = Callable[[], Mapping[str, float]]  # asks for other stages, and gives their seconds by key
Value = TypeVar("Value")
ARRAYS = "arrays.safetensors"


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Schedule):
        return asdict(value)
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "indptr"):  # a sparse matrix
        return [value.shape, value.data, value.indices, value.indptr]
    array = np.asarray(value)
    if array.dtype == object:
        return array.tolist() if array.ndim else json.JSONEncoder().default(value)
    return [str(array.dtype), array.shape, hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()]


def fingerprint(value: Any) -> str:
    """A hash of settings, lists, arrays and tensors, by content."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=_plain).encode()).hexdigest()[:16]


def stage_key(name: str, version: int, inputs: Mapping[str, Any]) -> str:
    return f"{name}-{fingerprint([name, version, inputs])}"


@dataclass(frozen=True, eq=False)
class Stage:
    """A finished piece of work: in ``folder``, or else in memory, where only the folder's name is real."""

    folder: Path
    seconds: float  # that it took when it was computed
    held: Arrays | None = None
    rests_on: Mapping[str, float] = field(default_factory=dict)  # the seconds of stages that it needed only to be made

    @property
    def key(self) -> str:
        return self.folder.name

    def arrays(self) -> Arrays:
        return load_file(self.folder / ARRAYS) if self.held is None else dict(self.held)


class Store:
    """In memory, for as long as it lives. ``seconds`` has the time of every stage that was asked for."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._kept: dict[Hashable, Any] = {}

    def keep(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Any object, such as a table of tokens, made once in this process."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def _find(self, name: str, version: int, inputs: Mapping[str, Any], compute: Compute, prepare: Prepare) -> Stage:
        def make() -> Stage:
            rests_on, started, arrays = prepare(), time.perf_counter(), compute(None)
            return Stage(Path(key), round(time.perf_counter() - started, 2), arrays, rests_on)

        return self.keep(key := stage_key(name, version, inputs), make)

    def stage(
        self, name: str, version: int, inputs: Mapping[str, Any], compute: Compute, needs: Callable[[], object] = dict
    ) -> Stage:
        """``compute``'s arrays. Raise ``version`` whenever a change to the code changes what it returns.

        ``needs`` asks for the other stages that ``compute`` reads, and is called only if this one is missing. So those
        may be pruned later, and their seconds still count, once.
        """

        def prepare() -> dict[str, float]:
            with self.meter() as used:
                needs()
            return used

        stage = self._find(name, version, inputs, compute, prepare)
        self.seconds.update({**stage.rests_on, stage.key: stage.seconds})
        return stage

    @contextmanager
    def one_call(self) -> Iterator[None]:
        """Around one question to a model, inside which any store keeps what it is given."""
        yield

    @contextmanager
    def meter(self) -> Iterator[dict[str, float]]:
        """The seconds of each stage that the block rests on, whether it is computed now or was remembered."""
        earlier, used = self.seconds, dict[str, float]()
        self.seconds = used
        try:
            yield used
        finally:
            earlier.update(used)  # in place, since it may be an outer meter's
            self.seconds = earlier


class NoStore(Store):
    """For a fitted model, which may be asked about any number of texts and should hold on to none of them."""

    _during_call: Store | None = None

    @contextmanager
    def one_call(self) -> Iterator[None]:
        self._during_call = Store()
        try:
            yield
        finally:
            self._during_call = None

    def keep(self, key: Hashable, make: Callable[[], Value]) -> Value:
        return (self._during_call or Store()).keep(key, make)

    def stage(
        self, name: str, version: int, inputs: Mapping[str, Any], compute: Compute, needs: Callable[[], object] = dict
    ) -> Stage:
        return Stage(Path(name), 0.0, compute(None))
