"""An allocator setting for the programs that own their process: the window and the command line."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """glibc hands large blocks back at once, so each frame would fault its tensors in anew: half of its time."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_MMAP_THRESHOLD, 32 << 20), (_TRIM_THRESHOLD, 256 << 20), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
