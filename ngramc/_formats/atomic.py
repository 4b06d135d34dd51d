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
_LOCKS_OPEN_FILES = sys.platform == "win32"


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
        _replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"cannot save: {error.strerror}", os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, target: Path) -> None:
    """Windows cannot replace a file that is open. It can rename one that a model has mapped."""
    try:
        os.replace(draft, target)
    except PermissionError as error:
        if not _LOCKS_OPEN_FILES:
            raise
        old = draft.with_suffix(".old")
        try:
            os.rename(target, old)
        except OSError:
            kept = draft.rename(target.with_name(f"new-{secrets.token_hex(3)}-{target.name}"))
            cause = f"it is read-only, or another program has it open, so the result is in {kept}"
            raise PermissionError(error.errno, cause) from error
        try:
            os.rename(draft, target)
        except BaseException:
            os.rename(old, target)
            raise
        for each in target.parent.glob(".ngramc-*.old"):  # those of earlier saves too, if they are no longer mapped
            with suppress(OSError):
                each.unlink()


def _nameless_if_possible(path: str, flags: int) -> int:
    """A file with no name yet leaves nothing behind if the process is killed. Not every file system has them."""
    if sys.platform == "linux" and os.path.isdir(_DESCRIPTORS):
        with suppress(OSError):
            return os.open(os.path.dirname(path), os.O_TMPFILE | os.O_WRONLY, 0o666)
    return os.open(path, flags, 0o666)
