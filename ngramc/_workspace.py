"""Where a job's large arrays live, and the threads that fill them."""

import math
import mmap
import sys
import threading
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

from ._types import Array
from ._workers import Workers

HUGE_PAGE = 2 << 20
_LARGEST_SLAB = 32 << 20


def prefer_huge_pages(mapping: mmap.mmap) -> None:
    """Random reads are much faster through huge pages. The system may decline."""
    if sys.platform == "linux":
        with suppress(OSError):
            mapping.madvise(mmap.MADV_HUGEPAGE)


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array whose memory goes back to the system, not to the allocator, when it is dropped."""
    count = math.prod(shape) if isinstance(shape, tuple) else shape
    size = int(count) * np.dtype(dtype).itemsize
    if size < HUGE_PAGE // 2 or sys.platform != "linux":
        return np.zeros(shape, dtype)
    try:
        mapping = mmap.mmap(-1, size + -size % HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(f"cannot allocate {size / 1e6:,.0f} MB") from error
    prefer_huge_pages(mapping)
    return np.frombuffer(mapping, dtype, count).reshape(shape)


class Workspace(Workers):
    def __init__(self, threads: int | None = None) -> None:
        super().__init__(threads)
        self._lock = threading.Lock()
        self._slab = np.empty(0, np.uint8)
        self._slab_size = 0

    def allocate(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        """A zeroed array."""
        return zeros(shape, dtype)

    def carve(self, count: int, dtype: DTypeLike) -> Array:
        """A piece of a shared slab, which is freed with its last piece: for many arrays that go together."""
        size = count * np.dtype(dtype).itemsize
        if size > _LARGEST_SLAB // 4:
            return self.allocate(count, dtype)
        with self._lock:
            if size > len(self._slab):
                self._slab_size = min(2 * max(self._slab_size, size), _LARGEST_SLAB)
                self._slab = self.allocate(self._slab_size, np.uint8)
            piece, self._slab = self._slab[:size], self._slab[size + -size % 64 :]
        return piece.view(dtype)

    def keep(self, array: Array) -> Array:
        """A carved copy."""
        copy = self.carve(array.size, array.dtype).reshape(array.shape)
        copy[...] = array
        return copy
