"""Independent random streams from one seed."""

import zlib

import numpy as np


def derive_seed(seed: int, purpose: str) -> int:
    """A seed for one purpose, so that drawing more data never changes, say, the batch order."""
    return int(np.random.SeedSequence([seed, zlib.crc32(purpose.encode())]).generate_state(1)[0])


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, purpose))
