"""A job's output: checked before the work, and written after it."""

import errno
import os
from collections.abc import Iterable

from .._runtime.types import FilePath
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._text.block import TextRules
from ..smoothing import MLE, AddK, Smoothing, StupidBackoff
from . import loading, native, saving
from .mapping import SMALL_FILE, Origin
from .native import ModelInPieces


def check_output(output: FilePath | None) -> None:
    """Refuse, before any work is done, an output that cannot be written."""
    if output is None:
        return
    name, folder = os.fspath(output), os.path.dirname(output) or os.curdir
    if os.path.isdir(name or ".") or name.endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "the output is a folder; name a file", name)
    if not os.path.isdir(folder):
        raise FileNotFoundError(errno.ENOENT, f"cannot write the output: there is no folder {folder}", name)
    if os.path.isfile(name) or not os.path.exists(name):
        from .._runtime.temporary import check_writable

        check_writable(os.path.dirname(os.path.realpath(name)), "output")


def check_format_fits(
    output: FilePath | None, rules: TextRules, order: int, smoothing: Smoothing, format: str | None = None
) -> None:
    """Refuse, before training, a format that could not hold the result."""
    if output is None or (format := saving.chosen_format(output, format=format)) == "native":
        return
    from . import arpa_writer, kenlm_writer

    if isinstance(smoothing, MLE | StupidBackoff) or (isinstance(smoothing, AddK) and order > 1):
        raise arpa_writer.inexpressible(smoothing, "an ARPA file" if format == "arpa" else "a KenLM binary")
    if format != "arpa":
        kenlm_writer.check_fits(rules, order)


def check_inputs_are_spared(output: FilePath | int, inputs: Iterable[FilePath | int]) -> None:
    """Refuse an output that is one of the inputs. A number is the descriptor of a standard stream."""
    for file in inputs if os.path.isfile(output) else ():
        if os.path.isfile(file) and os.path.samefile(file, output):
            name = "standard input" if file == 0 else file
            raise ValueError(f"the output is the same file as {name}; write to another name")


def delivered(
    model: Contents | ModelInPieces, output: FilePath | None, workspace: Workspace
) -> tuple[Contents, Origin | None]:
    """Save the model if asked to. A native file of over half the budget is mapped, in place of the job's memory."""
    if isinstance(model, ModelInPieces):
        if output is not None and _is_plain_native_file(output):
            with saving.creating(output) as file:
                model.write(file)
            size = os.path.getsize(output)
            return loading.load(output, verify=False, mmap=size > max(workspace.budget // 2, SMALL_FILE))
        from .._runtime.temporary import temporary_image

        # The other formats are written from a native file, which they read in order.
        model = native.read(temporary_image(model.write, workspace.temp_dir), "a temporary file", verify=False)
    if output is None:
        return model, None
    saving.save(model, output)
    if not os.path.isfile(output):
        return model, None
    with open(output, "rb") as file:
        origin = Origin.of(file, os.fspath(output))
    if not origin.checksum:
        return model, None
    if origin.size <= max(workspace.budget // 2, SMALL_FILE):
        return model, origin
    return loading.map_again(origin, model.rules.exact)


def _is_plain_native_file(output: FilePath) -> bool:
    is_file = os.path.isfile(output) or not os.path.exists(output)
    is_compressed = os.path.splitext(output)[1].lower() in saving.COMPRESSIONS
    return is_file and saving.chosen_format(output) == "native" and not is_compressed
