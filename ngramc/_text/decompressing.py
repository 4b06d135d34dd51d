"""Open a file that may be compressed. Its content decides, whatever its name."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from .._runtime.types import FilePath
from .file_kinds import ends_within_a_signature, kind_of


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
    if ends_within_a_signature(head := file.peek()):
        file = io.BufferedReader(_WholeSignature(file))
        head = file.peek()
    kind = kind_of(head)
    if kind in ("bz2", "xz"):
        from .compressed_streams import Streams

        yield io.BufferedReader(Streams(file, kind))
    elif kind in ("gz", "zst"):
        from xopen import xopen

        with xopen(file, "rb", threads=0, format=kind) as content:
            yield content
    else:
        yield file


class _WholeSignature(io.RawIOBase):
    """A pipe whose first read was too short to tell its kind. Another `peek` would give the same few bytes."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read1(len(buffer))
        while ends_within_a_signature(data) and (more := self._file.read1(len(buffer) - len(data))):
            data += more
        buffer[: len(data)] = data
        return len(data)
