"""Keep the bytes of decoded lines, so that chosen ones can be written out exactly as they came."""

import codecs
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.transcoder import scan_lines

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
    starts: NDArray[np.intp]  # one more entry ends the last line
    unit: str
    bom: bytes  # the file's, which is no part of a line

    def select(self, keep: NDArray[np.bool_]) -> bytes:
        """The lines for which `keep` is true."""
        edges = self.starts[np.flatnonzero(np.diff(keep, prepend=False, append=False))].tolist()
        return b"".join([self.data[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)])

    def missing_end(self, lines: bytes) -> bytes:
        """What must follow some of these lines before another can."""
        lf, cr = (np.array(code, self.unit).tobytes() for code in (_LF, _CR))
        return b"" if lines.endswith((lf, cr)) else lf


class Recorder:
    """Is given a file's bytes as they are read, and gives them back as its lines are decoded."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        self._pending: list[bytes] = []
        self._unit, self._bom = "", b""

    def add(self, data: bytes) -> None:
        self._pending.append(data)

    def take(self, text: str) -> RawLines:
        """The bytes of the next lines, which were decoded as `text`."""
        data = b"".join(self._pending)
        if not self._unit:
            self._unit, self._bom = _unit_and_bom(self._encoding, data)
            data = data[len(self._bom) :]
        count, _ = scan_lines(text)
        ends = _line_ends(data, self._unit)[:count]
        if len(ends) < count:
            raise ValueError(f"lines cannot be passed through in {self._encoding}; convert the file to UTF-8")
        starts = np.append(0, ends if text.endswith("\n") else np.append(ends, len(data)))
        self._pending = [data[starts[-1] :]]
        return RawLines(data, starts, self._unit, self._bom)


def _unit_and_bom(encoding: str, start: bytes) -> tuple[str, bytes]:
    name = codecs.lookup(encoding).name
    for bom, unit in _UNITS.get("-".join(name.split("-")[:2]), {}).items():
        if start.startswith(bom):
            return unit, bom
    width = len("\n\n".encode(name)) - len("\n".encode(name))
    return f"{'>' if name.endswith('-be') else '<'}u{width}", b""


def _line_ends(data: bytes, unit: str) -> NDArray[np.intp]:
    """The offset after each LF, CRLF and CR."""
    width = np.dtype(unit).itemsize
    units = np.frombuffer(data, unit, len(data) // width)
    is_end = units == _LF
    if _CR in data:
        is_end |= (units == _CR) & ~np.append(is_end[1:], False)
    return (np.flatnonzero(is_end) + 1) * width
