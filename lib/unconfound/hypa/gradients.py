"""Room for one gradient per row: in memory up to a budget, on disk past it."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch
from numpy.typing import NDArray

from unconfound.backend.storage import cache_dir
from unconfound.errors import StorageError

MEMORY_BUDGET = 2**30  # bytes, for each set of rows


class DiskRows:
    """A float32 matrix in a file, read and written by row.

    Plain reads, not a memory map: mapped pages count as the process's own, and get it killed under a job's limit.
    """

    def __init__(self, file: BinaryIO, rows: int, width: int) -> None:
        self.file, self.shape = file, (rows, width)
        weakref.finalize(self, file.close)

    def __getitem__(self, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        found = torch.empty(len(rows), self.shape[1]).numpy()  # aligned as torch wants it
        for row, target in zip(rows, found, strict=True):
            self.file.seek(int(row) * target.nbytes)
            if self.file.readinto(target) != target.nbytes:  # type: ignore[attr-defined]
                raise StorageError(f"The gradient file {self.file.name} is cut short. Delete its folder and rerun.")
        return found

    def __setitem__(self, rows: NDArray[np.int64], values: NDArray[np.float32]) -> None:
        try:
            for row, value in zip(rows, values, strict=True):
                self.file.seek(int(row) * value.nbytes)
                self.file.write(value.tobytes())
            self.file.flush()
        except OSError as error:
            raise StorageError(f"Cannot write gradients: {error.strerror}. Free some space and rerun.") from error


GradientRows = NDArray[np.float32] | DiskRows


def allocate(rows: int, width: int, memory_budget: int = MEMORY_BUDGET, path: Path | None = None) -> GradientRows:
    """Room at ``path`` if one is given; else in memory, or past the budget in a file that vanishes with the result."""
    size = 4 * rows * width
    if path is None and size <= memory_budget:
        return np.empty((rows, width), dtype=np.float32)
    folder = path.parent if path else cache_dir()
    folder.mkdir(parents=True, exist_ok=True)
    if size > (free := shutil.disk_usage(folder).free):
        raise StorageError(
            f"The gradients of {rows} rows need {size / 1e9:.2f} GB, and {folder} has {free / 1e9:.2f} GB free. "
            "Free some space, point UNCONFOUND_CACHE at a larger disk, or use fewer rows or a shorter prompt."
        )
    return DiskRows(path.open("w+b") if path else tempfile.TemporaryFile(dir=folder), rows, width)


def open_rows(path: Path, rows: int, width: int, memory_budget: int = MEMORY_BUDGET) -> GradientRows:
    stored = DiskRows(path.open("rb"), rows, width)
    return stored[np.arange(rows)] if 4 * rows * width <= memory_budget else stored
