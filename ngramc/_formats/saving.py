"""Save a model in the format that is named, or that the file's name asks for."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from .._runtime.errors import Message, Option
from .._runtime.types import FilePath
from .._stores.contents import Contents
from . import native
from .compact import Compact

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_ENDINGS = {
    "native": (),
    "arpa": (".arpa", ".lm"),
    "kenlm-trie": (".trie", ".trie.bin", ".trie.klm", ".trie.binary"),
    "kenlm": (".klm", ".kenlm", ".binary", ".arpa.bin", ".probing", ".probing.bin"),
}
FORMATS = tuple(_ENDINGS)


def save(
    contents: Contents, path: FilePath, compact: bool = False, format: str | None = None, unk: str | None = None
) -> None:
    format = chosen_format(path, compact, format)
    with creating(path) as file:
        write(file, contents, compact, format, unk)


def write(file: BinaryIO, contents: Contents, compact: bool, format: str, unk: str | None = None) -> None:
    if unk is not None and format != "arpa":
        raise ValueError(Message(Option("unk"), " is a spelling for ARPA files; leave it out, or name one"))
    if format == "arpa":
        from . import arpa_writer

        arpa_writer.write(file, contents, unk)
    elif format == "native":
        (native.write_compact if compact else native.write)(file, contents)
    else:
        from . import kenlm_writer
        from .kenlm_file import COMPACT_TRIE, KenlmOptions

        kenlm_writer.write(file, contents, COMPACT_TRIE if compact else KenlmOptions(is_trie=format == "kenlm-trie"))


def chosen_format(path: FilePath, compact: bool = False, format: str | None = None) -> str:
    """The format given, or else the one that the name asks for."""
    if format is None:
        name = os.path.basename(path).lower()
        name = "." + (os.path.splitext(name)[0] if name.endswith(COMPRESSIONS) else name)  # so that lm.gz ends in .lm
        format = next((each for each, endings in _ENDINGS.items() if name.endswith(endings)), "native")
        if compact and format == "kenlm":
            format = "kenlm-trie"
    if format not in FORMATS:
        raise ValueError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if compact and format in ("arpa", "kenlm"):
        kind = "an ARPA file" if format == "arpa" else "a KenLM probing file"
        remedy = Message("use a name such as model.ngc, or ", Option("format", "kenlm-trie"))
        raise ValueError(Message(f"{os.path.basename(path)} is to be {kind}, which cannot be compact; ", remedy))
    return format


@contextmanager
def creating(path: FilePath) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all, and is compressed if its name says so."""
    from xopen import xopen

    from .atomic import replacing

    suffix = os.path.splitext(path)[1].lower()
    with replacing(path) as file:
        if suffix not in COMPRESSIONS:
            yield file
            return
        with xopen(file, "wb", threads=0, format=suffix[1:]) as packed:
            yield packed


def to_bytes(contents: Contents) -> bytes:
    """The native file, in memory. A compact model stays compact."""
    file = io.BytesIO()
    write(file, contents, isinstance(contents.store, Compact), "native")
    return file.getvalue()
