"""Read bzip2 and xz files whole."""

import bz2
import io
import lzma
from collections.abc import Callable
from typing import Any

_READ_SIZE = 1 << 17
_Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor
_DECOMPRESSORS: dict[str, Callable[[], _Decompressor]] = {
    "bz2": bz2.BZ2Decompressor,
    "xz": lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ),
}


class Streams(io.RawIOBase):
    """Streams end to end. bz2.open and lzma.open stop in silence at one that is padded or starts with damage."""

    def __init__(self, file: io.BufferedReader, kind: str) -> None:
        self._file, self._begin = file, _DECOMPRESSORS[kind]
        self._stream = self._begin()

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
