"""Keep the bytes of decoded lines, so that chosen ones can be written out exactly as they came."""

import codecs
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._text.transcoder import scan_lines
from .lines import chosen_lines, line_starts


class Spelling(NamedTuple):
    """How a file writes what is not part of its lines' text."""

    bom: bytes
    lf: bytes
    cr: bytes

    @classmethod
    def of(cls, encoding: str, start: bytes) -> "Spelling":
        name = codecs.lookup(encoding).name.removesuffix("-sig")
        if name in ("utf-16", "utf-32"):
            name += "-be" if start.startswith("\ufeff".encode(f"{name}-be")) else "-le"
        bom = "\ufeff".encode(name, "ignore")
        return cls(bom if start.startswith(bom) else b"", "\n".encode(name), "\r".encode(name))

    def missing_end(self, lines: bytes) -> bytes:
        """What must follow some lines before another can."""
        return b"" if lines.endswith((self.lf, self.cr)) else self.lf


class RawLines(NamedTuple):
    """Lines in their file's encoding, with their own line ends."""

    data: bytes
    starts: NDArray[np.intp]  # one more entry ends the last line
    spelling: Spelling

    def select(self, keep: NDArray[np.bool_]) -> bytes:
        return chosen_lines(self.data, self.starts, keep)


class Recorder:
    """Is given a file's bytes as they are read, and gives them back as its lines are decoded."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        self._pending: list[bytes] = []
        self._spelling: Spelling | None = None

    def add(self, data: bytes) -> None:
        self._pending.append(data)

    def take(self, text: str) -> RawLines:
        """The bytes of the next lines, which were decoded as `text`."""
        data = b"".join(self._pending)
        if self._spelling is None:
            self._spelling = Spelling.of(self._encoding, data)
            data = data.removeprefix(self._spelling.bom)
        count, _ = scan_lines(text)
        starts = line_starts(data, count, self._spelling.lf, self._spelling.cr)
        if len(starts) <= count:
            raise ValueError(f"lines cannot be passed through in {self._encoding}; convert the file to UTF-8")
        if not text.endswith("\n"):
            starts = np.append(starts, len(data))
        self._pending = [data[starts[-1] :]]
        return RawLines(data, starts, self._spelling)
