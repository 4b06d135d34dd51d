"""Save a model in the format that its name asks for."""

import io
from pathlib import Path

from xopen import xopen

from .._contents import Contents
from .._types import FilePath
from . import arpa_writer, native
from .atomic import replacing

_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


def save(contents: Contents, path: FilePath, compact: bool = False) -> None:
    name = Path(path).name.lower()
    compression = Path(name).suffix if name.endswith(_COMPRESSIONS) else ""
    write = arpa_writer.write if name.removesuffix(compression).endswith(".arpa") else native.write
    with replacing(path) as file:
        if not compression:
            write(file, contents)
            return
        with xopen(file, "wb", threads=0, format=compression[1:]) as packed:
            write(packed, contents)


def to_bytes(contents: Contents) -> bytes:
    """The native file, in memory."""
    file = io.BytesIO()
    native.write(file, contents)
    return file.getvalue()
