"""Replace a file whole, or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .._runtime.types import FilePath

_DESCRIPTORS = "/proc/self/fd"


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A new file that takes the path's place once it is written. Those who have the old one open keep it."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device cannot be replaced
        with open(path, "wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".ngramc-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb", opener=_nameless_if_possible) as file:
            yield file
            file.flush()
            if target.exists():
                os.fsync(file.fileno())  # else a power cut could leave neither the old model nor the new
            if not draft.exists():
                # Only with a folder's descriptor, which an absolute path ignores, does Python follow this link.
                os.link(f"{_DESCRIPTORS}/{file.fileno()}", draft, src_dir_fd=file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"cannot save: {error.strerror}", os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _nameless_if_possible(path: str, flags: int) -> int:
    """A file with no name yet leaves nothing behind if the process is killed. Not every file system has them."""
    if sys.platform == "linux" and os.path.isdir(_DESCRIPTORS):
        with suppress(OSError):
            return os.open(os.path.dirname(path), os.O_TMPFILE | os.O_WRONLY, 0o666)
    return os.open(path, flags, 0o666)
