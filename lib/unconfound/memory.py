"""How a process keeps memory. These settings hold for all of it, so only chapters and commands make them."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # glibc's names for them start with M_
KERNEL_CACHES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")  # oneDNN's own, and torch's in front of it
KERNELS_KEPT = 64  # enough for one batch, whose layers share their shapes


def keep_freed_memory() -> None:
    """Tell glibc to keep up to 2 GB of freed memory. With another C library, do nothing.

    By default every large tensor gets fresh pages, which the system has to find and clear.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)


def keep_few_kernels() -> None:
    """Shrink the caches of oneDNN, which builds a kernel for each shape of product, unless the user has sized them.

    A packed batch seldom has the shape of an earlier one, so the default of 1,024 kernels saves no time, and makes a
    training run grow by gigabytes. Call this before the first product, which is when the sizes are read.
    """
    for name in KERNEL_CACHES:
        os.environ.setdefault(name, str(KERNELS_KEPT))
