"""Saving a training run as it goes, so that a killed one resumes and ends with the same numbers."""

import json
import time
import warnings
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open

from unconfound.backend.storage import atomic
from unconfound.errors import UnconfoundWarning, first_line

if TYPE_CHECKING:  # a stage that trains nothing enters ``checkpoints`` too, and should not wait for torch
    import torch
    from torch import Tensor

SAVE_EVERY = 120.0  # seconds


@dataclass
class _Place:
    folder: Path
    save_every: float
    runs: Iterator[int] = field(default_factory=count)  # each training run inside the block has its own file
    started: tuple[float, float] = field(default_factory=lambda: (time.perf_counter(), time.process_time()))
    earlier: float = 0.0  # seconds that killed attempts had spent on the work that was resumed

    def seconds(self) -> float:
        # On a shared core, the clock also counts the time that other programs had it.
        return self.earlier + min(time.perf_counter() - self.started[0], time.process_time() - self.started[1])


_place: ContextVar[_Place | None] = ContextVar("checkpoints", default=None)


@contextmanager
def checkpoints(folder: Path, save_every: float = SAVE_EVERY) -> Iterator[Callable[[], float]]:
    """Training inside the block saves to ``folder``, and resumes from it. The caller removes the folder afterwards.

    A folder must belong to one computation: nothing here checks that the data and settings are the same. The function
    that is yielded gives the seconds so far, with those of the attempts that were resumed.
    """
    token = _place.set(place := _Place(folder, save_every))
    try:
        yield place.seconds
    finally:
        _place.reset(token)


def _pack(value: Any, tensors: "dict[str, Tensor]") -> Any:
    """``value`` as JSON, with its tensors moved into ``tensors``."""
    import torch

    if isinstance(value, torch.Tensor):
        tensors[name := str(len(tensors))] = value.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        return {"tensor": name, "on_cpu": value.device.type == "cpu"}
    if isinstance(value, np.random.Generator):
        return {"generator": value.bit_generator.state}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        return {"items": [[key, _pack(each, tensors)] for key, each in value.items()]}
    return [_pack(each, tensors) for each in value] if isinstance(value, list | tuple) else value


def _unpack(value: Any, file: Any, device: "torch.device") -> Any:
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

    def __init__(self, device: "torch.device") -> None:
        import torch

        self.place, self.device, self.saved_at = _place.get(), device, time.monotonic()
        self.path = self.place.folder / f"{next(self.place.runs)}.safetensors" if self.place else None
        self.generators = torch.get_device_module(device) if device.type != "cpu" else None

    def due(self) -> bool:
        return self.place is not None and time.monotonic() - self.saved_at >= self.place.save_every

    def save(self, state: MutableMapping[str, Any]) -> None:
        """``state`` may nest lists and dicts of tensors, NumPy generators and plain values.

        A checkpoint that cannot be written is no reason to stop: the one before it stays, and training goes on.
        """
        import torch
        from safetensors.torch import save

        assert self.path is not None
        assert self.place is not None
        random = [torch.get_rng_state(), self.generators.get_rng_state(self.device) if self.generators else None]
        tensors: dict[str, Tensor] = {}
        described = json.dumps(_pack({**state, "random": random, "seconds": self.place.seconds()}, tensors))
        try:
            for abandoned in self.path.parent.glob(f".partial-*-{self.path.name}"):  # by a process killed as it saved
                abandoned.unlink()
            with atomic(self.path) as scratch:
                scratch.write_bytes(save(tensors, {"state": described}))
        except OSError as error:
            cause = getattr(error.__cause__ or error, "strerror", None) or first_line(error)
            message = f"Cannot save a checkpoint in {self.place.folder}: {cause}. Training goes on; free some space."
            warnings.warn(message, UnconfoundWarning, 2)
        self.saved_at = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        """The saved state, with torch's generators put back as they were; None if there is none."""
        import torch

        if self.place is None or self.path is None or not self.path.exists():
            return None
        try:
            with safe_open(self.path, "pt") as file:
                state = _unpack(json.loads(file.metadata()["state"]), file, self.device)
        except (SafetensorError, OSError, ValueError, KeyError, TypeError):
            warnings.warn("A checkpoint is damaged, so that training starts again.", UnconfoundWarning, 2)
            return None
        self.place.earlier = max(self.place.earlier, state.pop("seconds", 0.0))
        on_cpu, on_device = state.pop("random")
        torch.set_rng_state(on_cpu)
        if self.generators:
            self.generators.set_rng_state(on_device, self.device)
        return dict(state)
