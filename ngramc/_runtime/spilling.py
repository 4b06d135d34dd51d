"""Arrays in temporary files, which are written once and read back in large pieces."""

import math
import os
import shutil
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .temporary import reporting_full_disk
from .types import Array, FilePath

_SEEKING = threading.Lock()  # for systems that cannot read or write at an offset
_LONGEST_TRANSFER = 1 << 30  # macOS refuses to read or write 2 GB at once


class Spool(ABC):
    """A place for arrays that are all deleted at once."""

    folder: str

    def put(self, array: Array) -> "Stored":
        stored = self.reserve(array.shape, array.dtype)
        stored.write(array)
        return stored

    def reserve(self, shape: tuple[int, ...], dtype: DTypeLike) -> "Stored":
        """Room for an array, which must be written before it is read."""
        return Stored(self, *self._place(math.prod(shape) * np.dtype(dtype).itemsize), shape, np.dtype(dtype))

    @abstractmethod
    def _place(self, size: int) -> tuple[str, int]:
        """A file's name and an offset in it."""

    @abstractmethod
    def opened(self, name: str, mode: str) -> AbstractContextManager[FileIO]: ...

    @abstractmethod
    def close(self) -> None: ...


class PrivateSpool(Spool):
    """One file for the threads of a process. It has no name, so even a killed process leaves nothing behind."""

    def __init__(self, folder: FilePath) -> None:
        self.folder, self._size, self._lock = os.fspath(folder), 0, threading.Lock()
        with reporting_full_disk(self.folder):
            # A FileIO or, on Windows, a wrapper of one.
            self._file: Any = tempfile.TemporaryFile(buffering=0, dir=folder, prefix="ngramc-")  # noqa: SIM115

    def _place(self, size: int) -> tuple[str, int]:
        with self._lock:
            self._size += size
            return "", self._size - size

    def opened(self, name: str, mode: str) -> AbstractContextManager[FileIO]:
        return nullcontext(self._file)

    def close(self) -> None:
        self._file.close()


class SharedSpool(Spool):
    """A new folder that many machines use. Each array has its own file, so a task that runs twice spoils nothing."""

    def __init__(self, parent: FilePath) -> None:
        with reporting_full_disk(parent):
            self.folder = tempfile.mkdtemp(dir=parent)

    def _place(self, size: int) -> tuple[str, int]:
        name = os.urandom(8).hex()
        with reporting_full_disk(self.folder):
            Path(self.folder, name).touch(exist_ok=False)
        return name, 0

    def opened(self, name: str, mode: str) -> AbstractContextManager[FileIO]:
        return FileIO(os.path.join(self.folder, name), mode)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True)
class Stored:
    """An array in a spool."""

    spool: Spool
    name: str
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> "Stored":
        start, stop, _ = rows.indices(len(self))
        return replace(self, offset=self.offset + start * self.row_size, shape=(stop - start, *self.shape[1:]))

    @property
    def row_size(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def read(self) -> Array:
        array = np.empty(self.shape, self.dtype)
        self.read_into(_bytes_of(array), 0)
        return array

    def read_into(self, room: memoryview, skipped: int) -> None:
        """Fill `room`, from `skipped` bytes into the array."""
        offset = self.offset + skipped
        with self.spool.opened(self.name, "r") as file:
            while len(room):
                if hasattr(os, "preadv"):
                    size = os.preadv(file.fileno(), [room[:_LONGEST_TRANSFER]], offset)
                else:
                    with _SEEKING:
                        file.seek(offset)
                        size = file.readinto(room)
                if not size:
                    raise OSError(f"a temporary file in {self.spool.folder} was cut short; run the job again")
                room, offset = room[size:], offset + size

    def write(self, array: Array) -> None:
        data, offset = _bytes_of(np.ascontiguousarray(array, self.dtype)), self.offset
        with reporting_full_disk(self.spool.folder), self.spool.opened(self.name, "r+") as file:
            while len(data):
                if hasattr(os, "pwrite"):
                    size = os.pwrite(file.fileno(), data[:_LONGEST_TRANSFER], offset)
                else:
                    with _SEEKING:
                        file.seek(offset)
                        size = file.write(data)
                data, offset = data[size:], offset + size


@dataclass(frozen=True)
class Slices:
    """Ranges of rows from stored arrays of one kind, end to end."""

    arrays: Sequence[Stored]
    starts: Array
    sizes: Array

    def __len__(self) -> int:
        return int(self.sizes.sum())

    def __add__(self, other: "Slices") -> "Slices":
        starts, sizes = np.append(self.starts, other.starts), np.append(self.sizes, other.sizes)
        return Slices([*self.arrays, *other.arrays], starts, sizes)

    def read_into(self, rows: Array, skipped: int = 0) -> Array:
        """Fill `rows`, from `skipped` rows in, and return it."""
        ends = np.cumsum(self.sizes) - skipped
        begins = ends - self.sizes
        firsts, lasts = begins.clip(0, len(rows)), ends.clip(0, len(rows))
        used = np.flatnonzero(lasts > firsts)
        places = np.stack([firsts, lasts, self.starts + firsts - begins], 1)[used] * rows[:1].nbytes
        room = _bytes_of(rows)
        for index, (first, last, start) in zip(used.tolist(), places.tolist(), strict=True):
            self.arrays[index].read_into(room[first:last], start)
        return rows


def _bytes_of(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
