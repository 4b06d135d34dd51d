"""Where a job's large arrays live, and the threads that fill them."""

import math
import mmap
import sys
import threading
import weakref

import numpy as np
from numpy.typing import DTypeLike

from .lazy import cached_property
from .memory import available_memory, parse_budget
from .pages import prefer_huge_pages
from .types import Array, FilePath
from .workers import Workers

HUGE_PAGE = 2 << 20
_SMALLEST_MAPPING = HUGE_PAGE // 2
_LARGEST_SLAB = 32 << 20
_ALWAYS_FITS = 8 << 20  # bytes; less than finding the budget is worth
_IS_FREE_THREADED = "free-threading" in sys.version

# Memory that a job takes outside its workspace.
_SPARE_SHARE = 0.05  # for what grows with the n-grams: the large counts, and the lists of parts
_BYTES_A_JOB = (64 if _IS_FREE_THREADED else 48) << 20  # that interpreter is larger, and keeps more of what is freed
_BYTES_A_THREAD = 8 << 20
_BYTES_A_WORD = 64
_BYTES_A_WORD_AND_THREAD = 32


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array whose memory goes back to the system, not to the allocator, when it is dropped."""
    size = _size_of(shape, dtype)
    if size < _SMALLEST_MAPPING or sys.platform != "linux":
        return np.zeros(shape, dtype)
    try:
        mapping = mmap.mmap(-1, size + -size % HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(f"cannot allocate {size / 1e6:,.0f} MB") from error
    prefer_huge_pages(mapping)
    return np.frombuffer(mapping, dtype, size // np.dtype(dtype).itemsize).reshape(shape)


class Workspace(Workers):
    """A job's threads, its budget and its large arrays."""

    def __init__(
        self, threads: int | None = None, memory: int | str | None = None, temp_dir: FilePath | None = None
    ) -> None:
        super().__init__(threads)
        if memory is not None:
            self.budget = parse_budget(memory)
            self.threads = min(self.threads, max(self.budget // (4 * _BYTES_A_THREAD), 2))
        if temp_dir is not None:
            from .temporary import check_writable

            check_writable(temp_dir, "temp_dir")
        self._temp_dir = temp_dir
        self._lock = threading.RLock()
        self._slab = np.empty(0, np.uint8)
        self._slab_size = 0
        self._held: list[tuple[weakref.ref[Array], int]] = []  # with their sizes
        self._words = 0
        self._is_bounded = False

    @cached_property
    def budget(self) -> int:
        """In bytes. By default, some of what is available is left for the system to cache the files."""
        return available_memory() * 2 // 3

    @cached_property
    def temp_dir(self) -> FilePath:
        from .temporary import default_folder

        return self._temp_dir or default_folder()

    def bounded(self) -> "Workspace":
        """Another workspace, for an attempt that raises MemoryError instead of passing the budget."""
        other = Workspace(self.threads)
        other.budget, other._words, other._is_bounded = self.budget, self._words, True
        return other

    def fits(self, size: int) -> bool:
        """Whether arrays of so many bytes are within the budget."""
        return size < _ALWAYS_FITS or size <= self.budget - self._set_aside()

    def room_for_tasks(self) -> int:
        """The bytes that the tasks of a partitioned job may share, beside the vocabulary."""
        return max(self.budget - _BYTES_A_JOB - self._words * _BYTES_A_WORD, self.budget // 4)

    def expect_words(self, words: int) -> None:
        """Leave room for the arrays, a few numbers a word, that NumPy and the kernels make for themselves."""
        self._words = max(self._words, words)

    def allocate(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        """A zeroed array."""
        size = _size_of(shape, dtype)
        if size < _SMALLEST_MAPPING or not self._is_bounded:
            return zeros(shape, dtype)
        rounded = size + -size % HUGE_PAGE
        with self._lock:
            self._held = [entry for entry in self._held if entry[0]() is not None]
            if not self.fits(rounded + sum(size for _, size in self._held)):
                raise MemoryError("the job does not fit its budget")
            room = zeros(rounded, np.uint8)
            owner = room.base if isinstance(room.base, np.ndarray) else room  # what every view refers to
            self._held.append((weakref.ref(owner), rounded))
        return room[:size].view(dtype).reshape(shape)

    def allocate_pooled(self, count: int, dtype: DTypeLike) -> Array:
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
        """A copy in a shared slab, as from `allocate_pooled`."""
        copy = self.allocate_pooled(array.size, array.dtype).reshape(array.shape)
        copy[...] = array
        return copy

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        self.end_slab()

    def end_slab(self) -> None:
        """Let the last slab go with its pieces."""
        self._slab = np.empty(0, np.uint8)
        # Without a GIL, an array that another thread drops is not freed while the thread that made it sits idle.
        if _IS_FREE_THREADED and self._pool is not None:
            self._pool.shutdown()
            self._pool = None

    def _set_aside(self) -> int:
        threads = self.threads * (_BYTES_A_THREAD + self._words * _BYTES_A_WORD_AND_THREAD)
        return _BYTES_A_JOB + self._words * _BYTES_A_WORD + threads + int(self.budget * _SPARE_SHARE)


def _size_of(shape: int | tuple[int, ...], dtype: DTypeLike) -> int:
    return int(math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
