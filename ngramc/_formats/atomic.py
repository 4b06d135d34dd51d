"""Replace a file whole, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .._types import FilePath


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
        with open(draft, "xb") as file:
            yield file
            if target.exists():
                shutil.copymode(target, draft)
                # Else a power cut could leave neither the old model nor the new.
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"cannot save: {error.strerror}", os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)
