"""Save a model in the format that its name asks for."""

import io
from pathlib import Path

from xopen import xopen

from .._contents import Contents
from .._types import FilePath
from . import arpa_writer, native
from .atomic import replacing
from .compact import Compact

_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


def save(contents: Contents, path: FilePath, compact: bool = False) -> None:
    name = Path(path).name.lower()
    compression = Path(name).suffix if name.endswith(_COMPRESSIONS) else ""
    is_arpa = name.removesuffix(compression).endswith(".arpa")
    if is_arpa and compact:
        raise ValueError(f"{Path(path).name} names an ARPA file, which cannot be compact; use a name such as model.ngc")
    write = arpa_writer.write if is_arpa else native.write_compact if compact else native.write
    with replacing(path) as file:
        if not compression:
            write(file, contents)
            return
        with xopen(file, "wb", threads=0, format=compression[1:]) as packed:
            write(packed, contents)


def to_bytes(contents: Contents) -> bytes:
    """The native file, in memory. A compact model stays compact."""
    file = io.BytesIO()
    write = native.write_compact if isinstance(contents.store, Compact) else native.write
    write(file, contents)
    return file.getvalue()
