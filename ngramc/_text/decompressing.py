"""Open a file that may be compressed. Its content decides, whatever its name."""

import bz2
import io
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from .._runtime.types import FilePath
from .file_kinds import kind_of

_READ_SIZE = 1 << 17
_Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor
_DECOMPRESSORS: dict[str | None, Callable[[], _Decompressor]] = {
    "bz2": bz2.BZ2Decompressor,
    "xz": lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ),
}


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
    if kind in _DECOMPRESSORS:
        yield io.BufferedReader(_Streams(file, _DECOMPRESSORS[kind]))
    elif kind in ("gz", "zst"):
        from xopen import xopen

        with xopen(file, "rb", threads=0, format=kind) as content:
            yield content
    else:
        yield file


class _Streams(io.RawIOBase):
    """Streams end to end. bz2.open and lzma.open stop in silence at one that is padded or starts with damage."""

    def __init__(self, file: io.BufferedReader, begin: Callable[[], _Decompressor]) -> None:
        self._file, self._begin, self._stream = file, begin, begin()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while len(buffer) and not data:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data
                while not (packed := packed.lstrip(b"\0")):
                    if not (packed := self._file.read1(_READ_SIZE)):
                        return 0
                self._stream = self._begin()
            elif self._stream.needs_input and not (packed := self._file.read1(_READ_SIZE)):
                raise EOFError("it ends within a compressed stream")
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)
