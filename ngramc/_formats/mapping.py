"""Bring a file into memory: a large one mapped read-only and shared between processes, a small one copied."""

import errno
import mmap
import os
from dataclasses import dataclass

import numpy as np

from .._runtime.types import Array, FilePath
from .._runtime.workspace import prefer_huge_pages, zeros

# Whoever reads a mapping is killed if the file has been cut short, as copying another over it does.
# Up to this size, a copy takes a millisecond or two and is safe from that.
_LARGEST_COPIED = 8 << 20


@dataclass(frozen=True)
class Origin:
    """Which file was mapped, so that another process can map the same one."""

    path: str
    identity: tuple[int, ...]

    def is_unchanged(self) -> bool:
        try:
            return _identity(os.stat(self.path)) == self.identity
        except OSError:
            return False


def map_file(path: FilePath) -> tuple[Array, Origin]:
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        origin = Origin(os.path.realpath(path), _identity(status))
        if status.st_size <= _LARGEST_COPIED:
            room = zeros(status.st_size + 64, np.uint8)
            image = room[-room.ctypes.data % 64 :][: status.st_size]  # arrays in it start on cache lines
            image = image[: file.readinto(image.data)]
            image.flags.writeable = False
            return image, origin
        try:
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            if error.errno != errno.ENOMEM:
                raise
            raise MemoryError(f"there is no room to map {os.fspath(path)}") from error
    prefer_huge_pages(mapping)
    return np.frombuffer(mapping, np.uint8), origin


def _identity(status: os.stat_result) -> tuple[int, ...]:
    # No device number: it differs between machines that share a file system.
    return status.st_ino, status.st_size, status.st_mtime_ns
