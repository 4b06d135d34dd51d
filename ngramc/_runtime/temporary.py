"""Temporary files: where they go, and what is said when they do not fit."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from .errors import Message, Option
from .pages import mapped
from .types import Array, FilePath


def temporary_image(write: Callable[[BinaryIO], object], folder: FilePath) -> Array:
    """The bytes that `write` gives, mapped from a file that has no name and goes when they do."""
    with reporting_full_disk(folder), tempfile.TemporaryFile(dir=folder, prefix="ngramc-") as file:
        write(cast(BinaryIO, file))
        file.flush()
        return np.frombuffer(mapped(file, "a temporary file"), np.uint8)


@contextmanager
def reporting_full_disk(folder: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"cannot write in the temporary folder: {error.strerror}"
        message = Message(cause, "; free some space, or name another folder with ", Option("temp_dir"))
        raise OSError(error.errno, message, os.fspath(folder)) from error


def default_folder() -> str:
    """The system's temporary folder, unless that is itself kept in memory."""
    folder = tempfile.gettempdir()
    return "/var/tmp" if _is_in_memory(folder) and os.access("/var/tmp", os.W_OK) else folder


def check_writable(folder: FilePath, option: str) -> None:
    """Fail now, and not after hours of work."""
    # Not tempfile: on Windows, if the folder's permissions forbid a file, it tries two billion other names.
    path = os.path.join(folder, f".ngramc-{os.urandom(6).hex()}.tmp")
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
        os.remove(path)
    except OSError as error:
        message = Message("cannot write in the folder for ", Option(option), f": {error.strerror}")
        raise OSError(error.errno, message, os.fspath(folder)) from None


def _is_in_memory(folder: str) -> bool:
    with suppress(OSError, ValueError):
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines()]
        kinds = {point: kind for _, point, kind, *_ in mounts if Path(folder).resolve().is_relative_to(point)}
        return kinds[max(kinds, key=len)] in ("tmpfs", "ramfs")
    return False
