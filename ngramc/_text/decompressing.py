"""Open a file that may be compressed. Its content decides, whatever its name."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from .._runtime.types import FilePath
from .file_kinds import kind_of


@contextmanager
def decompressed(path: FilePath) -> Iterator[IO[bytes]]:
    """A file's bytes; for "-", those of standard input."""
    with (
        open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file,
        unpacked(file) as content,
    ):
        yield content


@contextmanager
def unpacked(file: io.BufferedReader) -> Iterator[IO[bytes]]:
    """The bytes of a file that is already open."""
    kind = kind_of(file.peek())
    if kind in ("bz2", "xz"):
        from .compressed_streams import Streams

        yield io.BufferedReader(Streams(file, kind))
    elif kind in ("gz", "zst"):
        from xopen import xopen

        with xopen(file, "rb", threads=0, format=kind) as content:
            yield content
    else:
        yield file
