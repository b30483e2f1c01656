"""Keeping the memory that a training step frees, so that the next step need not ask the system for it again."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # glibc's names for them start with M_


def keep_freed_memory() -> None:
    """Tell glibc to keep up to 2 GB of freed memory. With another C library, do nothing.

    By default every large tensor gets fresh pages, which the system has to find and clear. This holds for the whole
    process, so chapters and commands call it, and the library itself does not.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
