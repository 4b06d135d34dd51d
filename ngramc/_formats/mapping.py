"""Bring a file into memory: as a copy, or as a mapping that processes share and that is watched for changes."""

import mmap
import os
import sys
import weakref
from typing import IO, NamedTuple, cast

import numpy as np

from .._runtime.memory import available_memory
from .._runtime.pages import mapped
from .._runtime.types import Array
from .._runtime.watching import Watch
from .._runtime.workers import Workers
from .._runtime.workspace import zeros
from . import container

KENLM_MAGIC = b"mmap lm http://kheafield.com/code "
SMALL_FILE = 8 << 20  # a copy takes a millisecond or two, so sharing gains nothing
_READ_SIZE = 16 << 20
# Eight bytes that tell models apart: the header's checksum, or in a KenLM binary the number of bigrams.
_NATIVE_STAMP, _KENLM_STAMP = 24, 116


class Origin(NamedTuple):
    """The file that a model came from, so that another process can map the same one."""

    path: str
    identity: tuple[int, ...]
    checksum: bytes = b""  # of a native file
    watch: Watch | None = None  # if the model is mapped

    @classmethod
    def of(cls, file: IO[bytes], path: str) -> "Origin":
        identity, checksum = _identity(os.fstat(file.fileno())), b""
        if file.read(len(container.MAGIC)) == container.MAGIC:
            file.seek(-container.TRAILER_SIZE, os.SEEK_END)
            checksum = file.read(container.TRAILER_SIZE)
        return cls(os.path.realpath(path), identity, checksum)

    @property
    def size(self) -> int:
        return self.identity[1]

    def find(self) -> "Origin | None":
        """The file now at the path, if it is this one or claims the same checksum."""
        if not os.path.isfile(self.path):
            return None
        with open(self.path, "rb") as file:
            found = Origin.of(file, self.path)
        return found if found.identity == self.identity or found.checksum == self.checksum != b"" else None

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Origin, (self.path, self.identity, self.checksum)


def is_worth_copying(size: int) -> bool:
    """Whether a copy leaves as much memory free as it takes."""
    return size <= SMALL_FILE or size <= available_memory() // 2


def copy_file(path: str) -> tuple[Array, Origin]:
    with open(path, "rb", buffering=0) as file:
        origin = Origin.of(file, path)
        size = origin.size
        room = zeros(size + 64, np.uint8)
        image = room[-room.ctypes.data % 64 :][:size]  # arrays in it start on cache lines

        def read(start: int) -> int:
            rest = image.data[start : start + _READ_SIZE]
            while len(rest) and (count := _read_at(file.fileno(), rest, start)):
                rest, start = rest[count:], start + count
            return len(rest)

        with Workers(None if hasattr(os, "preadv") else 1) as workers:
            missing = sum(workers.run(read, range(0, size, _READ_SIZE)))
        if missing or _identity(os.fstat(file.fileno())) != origin.identity:
            raise OSError(f"{path} changed while it was being read; load it again once it is whole")
    image.flags.writeable = False
    return image, origin


def _read_at(descriptor: int, room: memoryview, offset: int) -> int:
    if hasattr(os, "preadv"):
        return int(os.preadv(descriptor, [room], offset))
    with open(descriptor, "rb", buffering=0, closefd=False) as file:
        file.seek(offset)
        return file.readinto(room)


def map_file(path: str) -> tuple[Array, Origin]:
    """The file's bytes, which may change. Trust nothing read from them until the origin's watch has passed."""
    with open(path, "rb", opener=_open_to_map) as file:
        origin = Origin.of(file, path)
        mapping = mapped(file, path)
        watch = Watch(
            mapping,
            _NATIVE_STAMP if origin.checksum else _KENLM_STAMP,
            _MappedFile(file, mapping, origin),
            f"{path} was changed, or became unreadable, while this model had it mapped; load the model again, "
            "and replace a mapped file by renaming another over it (mv), never by writing into it (cp)",
        )
    return image_of(watch), Origin(origin.path, origin.identity, origin.checksum, watch)


def image_of(watch: Watch) -> Array:
    return np.frombuffer(cast(bytes, watch), np.uint8)  # a buffer has no type of its own before Python 3.12


class _MappedFile:
    """The file itself, not its path: renaming another over it, or deleting it, changes nothing."""

    def __init__(self, file: IO[bytes], mapping: mmap.mmap, origin: Origin) -> None:
        self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor).atexit = False
        self._mapping, self._identity, self._checksum = mapping, origin.identity, origin.checksum

    def is_unchanged(self) -> bool:
        try:
            identity = _identity(os.fstat(self.descriptor))
        except OSError:  # deleted by another machine, over NFS
            return False
        if identity != self._identity:
            # `touch` changes the time alone, which a checksum can prove.
            if not self._checksum or identity[1] != len(self._mapping) or not self._passes_checksum():
                return False
            self._identity = identity
        return True

    def _passes_checksum(self) -> bool:
        with Workers() as workers:
            return container.checksum_of(np.frombuffer(self._mapping, np.uint8), workers) == self._checksum


def _identity(status: os.stat_result) -> tuple[int, ...]:
    # No device number: it differs between machines that share a file system.
    return status.st_ino, status.st_size, status.st_mtime_ns


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

    def _open_to_map(path: str, flags: int) -> int:
        """Let others read and rename the file, but not write to it. `open` would allow writing, and no renaming."""
        create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
        create_file.argtypes, create_file.restype = [LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE], HANDLE
        generic_read, share_read, share_delete, open_existing = 0x80000000, 1, 4, 3
        handle = create_file(path, generic_read, share_read | share_delete, None, open_existing, 0, None)
        if handle == HANDLE(-1).value:
            code = ctypes.get_last_error()
            raise OSError(None, ctypes.FormatError(code), path, code)
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

else:
    _open_to_map = os.open
