"""Save a model in the format that its name asks for."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from .._runtime.types import FilePath
from .._stores.contents import Contents
from . import arpa_writer, native
from .atomic import replacing
from .compact import Compact

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_ARPA_ENDINGS = tuple(f".arpa{suffix}" for suffix in ("", *COMPRESSIONS))


def save(contents: Contents, path: FilePath, compact: bool = False) -> None:
    is_arpa = names_arpa(path)
    if is_arpa and compact:
        raise ValueError(f"{Path(path).name} names an ARPA file, which cannot be compact; use a name such as model.ngc")
    write = arpa_writer.write if is_arpa else native.write_compact if compact else native.write
    with creating(path) as file:
        write(file, contents)


def names_arpa(path: FilePath) -> bool:
    return Path(path).name.lower().endswith(_ARPA_ENDINGS)


@contextmanager
def creating(path: FilePath) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all, and is compressed if its name says so."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as file:
        if suffix not in COMPRESSIONS:
            yield file
            return
        with xopen(file, "wb", threads=0, format=suffix[1:]) as packed:
            yield packed


def to_bytes(contents: Contents) -> bytes:
    """The native file, in memory. A compact model stays compact."""
    file = io.BytesIO()
    write = native.write_compact if isinstance(contents.store, Compact) else native.write
    write(file, contents)
    return file.getvalue()
