"""Keep the bytes of decoded lines, so that chosen ones can be written out exactly as they came."""

import codecs
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# For each encoding that can have a byte-order mark: each mark, and the code unit that it announces.
_UNITS = {
    "utf-8": {codecs.BOM_UTF8: "u1"},
    "utf-16": {codecs.BOM_UTF16_LE: "<u2", codecs.BOM_UTF16_BE: ">u2"},
    "utf-32": {codecs.BOM_UTF32_LE: "<u4", codecs.BOM_UTF32_BE: ">u4"},
}
_LF, _CR = 10, 13


class RawLines(NamedTuple):
    """Lines in their file's encoding, with their own line ends."""

    data: bytes
    unit: "np.dtype[np.unsignedinteger]"
    bom: bytes  # the file's, which is no part of `data`

    def select(self, keep: NDArray[np.bool_]) -> bytes:
        """The lines for which `keep` is true."""
        units = np.frombuffer(self.data, self.unit)
        is_end = units == _LF
        if _CR in self.data:
            is_end[:-1] |= (units[:-1] == _CR) & ~is_end[1:]
        is_end[-1] = True
        starts = np.append(0, np.flatnonzero(is_end) + 1) * self.unit.itemsize
        if len(starts) != len(keep) + 1:
            raise ValueError("lines cannot be passed through in this encoding; convert the file to UTF-8")
        edges = starts[np.flatnonzero(np.diff(keep, prepend=False, append=False))].tolist()
        return b"".join([self.data[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)])

    def missing_end(self, lines: bytes) -> bytes:
        """What must follow some of these lines before another can."""
        ends = tuple(_spelled(end, self.unit) for end in (_LF, _CR))
        return b"" if lines.endswith(ends) else ends[0]


class Recorder:
    """Is given a file's bytes as they are read, and gives them back as its lines are decoded."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        self._pending = bytearray()
        self._format: tuple[np.dtype[np.unsignedinteger], bytes] | None = None
        self._at_end = False

    def add(self, data: bytes) -> None:
        self._pending += data
        self._at_end = not data

    def take(self, text: str) -> RawLines:
        """The bytes of `text`, which is all the whole lines that have been read and not yet taken."""
        if self._format is None:
            self._format = _unit_and_bom(self._encoding, self._pending)
            del self._pending[: len(self._format[1])]
        unit, bom = self._format
        size = _whole_lines_size(self._pending, unit, self._at_end) if text.endswith("\n") else len(self._pending)
        data = bytes(memoryview(self._pending)[:size])
        del self._pending[:size]
        return RawLines(data, unit, bom)


def _unit_and_bom(encoding: str, start: bytearray) -> tuple["np.dtype[np.unsignedinteger]", bytes]:
    name = codecs.lookup(encoding).name
    marks = _UNITS.get("-".join(name.split("-")[:2]), {})
    for bom, unit in marks.items():
        if start.startswith(bom):
            return np.dtype(unit), bom
    width = len("\n\n".encode(name)) - len("\n".encode(name))
    return np.dtype(f"{'>' if name.endswith('-be') else '<'}u{width}"), b""


def _whole_lines_size(data: bytearray, unit: "np.dtype[np.unsignedinteger]", at_end: bool) -> int:
    width = unit.itemsize
    size = len(data) - len(data) % width
    after_lf = _after_last(data, _spelled(_LF, unit), 0, size)
    # The decoder holds back a CR until the next character shows whether it is half of a CRLF.
    return _after_last(data, _spelled(_CR, unit), after_lf, size if at_end else size - width) or after_lf


def _after_last(data: bytearray, unit: bytes, start: int, stop: int) -> int:
    """Where the last such code unit in a range ends, or 0."""
    while (found := data.rfind(unit, start, stop)) >= 0:
        if found % len(unit) == 0:
            return found + len(unit)
        stop = found + len(unit) - 1
    return 0


def _spelled(code: int, unit: "np.dtype[np.unsignedinteger]") -> bytes:
    return np.array(code, unit).tobytes()
