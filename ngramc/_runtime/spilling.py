"""Memory that is backed by temporary files. They have no name, so even a killed process leaves none behind."""

import ctypes
import errno
import mmap
import os
import sys
import tempfile
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from .errors import Message, Option
from .types import Array, FilePath

_ZEROS_AT_ONCE = 1 << 20


def default_folder() -> str:
    """The system's temporary folder, unless that is itself kept in memory."""
    folder = tempfile.gettempdir()
    return "/var/tmp" if _is_in_memory(folder) and os.access("/var/tmp", os.W_OK) else folder


def check_writable(folder: FilePath, option: str) -> None:
    """Fail now, and not after hours of work."""
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        message = Message("cannot write in the folder for ", Option(option), f": {error.strerror}")
        raise OSError(error.errno, message, os.fspath(folder)) from None


def file_backed(size: int, folder: FilePath) -> Array:
    """Zeroed bytes, whose file goes when they do."""
    try:
        with tempfile.TemporaryFile(dir=folder, prefix="ngramc-") as file:
            _reserve(file, size)
            return _map(file, size)
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError(f"there is no room to map {size / 1e6:,.0f} MB") from error
        message = Message(
            f"cannot put {size / 1e6:,.0f} MB more in the temporary folder: {error.strerror}; "
            "free some space, or name another folder with ",
            Option("temp_dir"),
        )
        raise OSError(error.errno, message, os.fspath(folder)) from error


def _reserve(file: IO[bytes], size: int) -> None:
    """Take the disk space now: a mapping that finds the disk full kills the process."""
    if hasattr(os, "posix_fallocate"):
        try:
            os.posix_fallocate(file.fileno(), 0, size)
            return
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
                raise
    for start in range(0, size, _ZEROS_AT_ONCE):
        file.write(bytes(min(_ZEROS_AT_ONCE, size - start)))
    file.flush()


def _map(file: IO[bytes], size: int) -> Array:
    if sys.platform == "win32":
        return np.frombuffer(mmap.mmap(file.fileno(), size), np.uint8)
    # Python's mmap keeps a descriptor for each mapping, and a large job has thousands.
    libc = _libc()
    address = libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, file.fileno(), 0)
    if address == ctypes.c_void_p(-1).value:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    owner = (ctypes.c_uint8 * size).from_address(address)
    weakref.finalize(owner, libc.munmap, address, size).atexit = False
    if sys.platform == "linux":
        libc.madvise(address, size, mmap.MADV_HUGEPAGE)
    return np.frombuffer(memoryview(owner), np.uint8)


@cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    region: list[Any] = [ctypes.c_void_p, ctypes.c_size_t]
    libc.mmap.argtypes, libc.mmap.restype = [*region, *[ctypes.c_int] * 3, ctypes.c_int64], ctypes.c_void_p
    libc.munmap.argtypes, libc.madvise.argtypes = region, [*region, ctypes.c_int]
    return libc


def _is_in_memory(folder: str) -> bool:
    with suppress(OSError, ValueError):
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines()]
        kinds = {point: kind for _, point, kind, *_ in mounts if Path(folder).resolve().is_relative_to(point)}
        return kinds[max(kinds, key=len)] in ("tmpfs", "ramfs")
    return False
