"""The `output=` of a job that makes a model: checked before the work, and written after it."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path

from .._runtime.spilling import check_writable
from .._runtime.types import FilePath
from .._stores.contents import Contents
from . import native, saving
from .container import MAGIC
from .mapping import Origin, map_file


def check_output(output: FilePath | None) -> None:
    if output is None:
        return
    if os.path.isdir(output) or not os.fspath(output):
        raise IsADirectoryError(errno.EISDIR, "output names the model's file, not a folder", os.fspath(output))
    if os.path.isfile(output) or not os.path.exists(output):
        check_writable(Path(output).resolve().parent, "output")


def check_corpus_is_spared(output: FilePath, files: Iterable[FilePath]) -> None:
    if os.path.isfile(output) and any(os.path.isfile(file) and os.path.samefile(file, output) for file in files):
        raise ValueError(f"output is the corpus's own file, {os.fspath(output)}; write the model to another name")


def delivered(model: Contents, output: FilePath | None) -> tuple[Contents, Origin | None]:
    """Save the model if asked to. Where that file can be mapped, it takes the place of the job's memory."""
    if output is not None:
        saving.save(model, output)
        if os.path.isfile(output):
            image, origin = map_file(output)
            if image[: len(MAGIC)].tobytes() == MAGIC:
                return native.read(image, os.fspath(output), verify=False), origin
    return model, None
