"""Saving a training run as it goes, so that a killed one resumes and ends with the same numbers."""

import json
import time
import warnings
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from unconfound.errors import UnconfoundWarning
from unconfound.storage import atomic

SAVE_EVERY = 120.0  # seconds


@dataclass
class _Place:
    folder: Path
    save_every: float
    runs: Iterator[int] = field(default_factory=count)  # each training run inside the block has its own file


_place: ContextVar[_Place | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpoints(folder: Path, save_every: float = SAVE_EVERY) -> Iterator[None]:
    """Training inside the block saves to ``folder``, and resumes from it. The caller removes the folder afterwards.

    A folder must belong to one computation: nothing here checks that the data and settings are the same.
    """
    token = _place.set(_Place(folder, save_every))
    try:
        yield
    finally:
        _place.reset(token)


def _pack(value: Any, tensors: dict[str, Tensor]) -> Any:
    """``value`` as JSON, with its tensors moved into ``tensors``."""
    if isinstance(value, Tensor):
        tensors[name := str(len(tensors))] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
        return {"tensor": name, "on_cpu": value.device.type == "cpu"}
    if isinstance(value, np.random.Generator):
        return {"generator": value.bit_generator.state}
    if isinstance(value, dict):
        return {"items": [[key, _pack(each, tensors)] for key, each in value.items()]}
    return [_pack(each, tensors) for each in value] if isinstance(value, list | tuple) else value


def _unpack(value: Any, file: Any, device: torch.device) -> Any:
    if isinstance(value, list):
        return [_unpack(each, file, device) for each in value]
    if not isinstance(value, dict):
        return value
    if "tensor" in value:
        return file.get_tensor(value["tensor"]).to("cpu" if value["on_cpu"] else device, copy=True)
    if "generator" in value:
        rng = np.random.default_rng()
        rng.bit_generator.state = value["generator"]
        return rng
    return {key: _unpack(each, file, device) for key, each in value["items"]}


class Checkpoint:
    """One training run's file. Outside a ``checkpoints`` block it does nothing."""

    def __init__(self, device: torch.device) -> None:
        self.place, self.device, self.saved_at = _place.get(), device, time.monotonic()
        self.path = self.place.folder / f"{next(self.place.runs)}.safetensors" if self.place else None
        self.generators = torch.get_device_module(device) if device.type != "cpu" else None

    def due(self) -> bool:
        return self.place is not None and time.monotonic() - self.saved_at >= self.place.save_every

    def save(self, state: MutableMapping[str, Any]) -> None:
        """``state`` may nest lists and dicts of tensors, NumPy generators and plain values."""
        assert self.path is not None
        random = [torch.get_rng_state(), self.generators.get_rng_state(self.device) if self.generators else None]
        tensors: dict[str, Tensor] = {}
        described = json.dumps(_pack({**state, "random": random}, tensors))
        with atomic(self.path) as scratch:
            scratch.write_bytes(save(tensors, {"state": described}))
        self.saved_at = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        """The saved state, with torch's generators put back as they were; None if there is none."""
        if self.path is None or not self.path.exists():
            return None
        try:
            with safe_open(self.path, "pt") as file:
                state = _unpack(json.loads(file.metadata()["state"]), file, self.device)
        except (SafetensorError, OSError, ValueError, KeyError, TypeError):
            warnings.warn("A checkpoint is damaged, so that training starts again.", UnconfoundWarning, 2)
            return None
        on_cpu, on_device = state.pop("random")
        torch.set_rng_state(on_cpu)
        if self.generators:
            self.generators.set_rng_state(on_device, self.device)
        return dict(state)
