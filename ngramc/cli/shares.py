"""Divide records into shares by their figures, exactly and in constant memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray

from .._runtime.types import Array, Floats
from .documents import Records, record_count
from .measures import Measured

_NOTE = np.dtype([("figure", np.float64), ("is_bad", np.bool_)])
_NOTES_A_READ = 1 << 18
_DIGIT_BITS = 16


class Shares:
    """A first pass notes each record's figure in a file. A second reads the records again, and places them."""

    def __init__(self, file: IO[bytes], is_ranked: Callable[[Floats], NDArray[np.bool_]]) -> None:
        self._file, self._is_ranked = file, is_ranked
        self._ranked = 0
        # For each share: the key of its last record, and how many records with that key it has yet to take.
        self._cuts: list[list[int]] = []

    def note(self, measured: Measured) -> None:
        self._file.write(np.rec.fromarrays([measured.figures, measured.is_bad], _NOTE).tobytes())
        self._ranked += int(np.count_nonzero(self._is_ranked(measured.figures)))

    def cut(self, shares: Sequence[float]) -> None:
        """End the first pass. `shares` rise, and each counts from the lowest figure."""
        self._cuts = [self._last_of(int(share * self._ranked + 0.5)) for share in shares]

    def recalled(self, parts: Iterable[Records]) -> Iterator[Measured]:
        changed = ValueError("the input changed while it was read; filter it again")
        self._file.seek(0)
        for records in parts:
            count = record_count(records)
            if len(notes := self._read(count)) < count:
                raise changed
            yield Measured(records, notes["figure"], notes["is_bad"])
        if len(self._read(1)):
            raise changed

    def place(self, figures: Floats) -> Array:
        """The index of each of the next records' share. Of records with equal figures, the earlier come first."""
        keys, places = _keys(figures), np.zeros(len(figures), np.intp)
        for cut in self._cuts:
            is_tied = keys == np.uint64(cut[0])
            places += (keys > np.uint64(cut[0])) | (is_tied & (np.cumsum(is_tied) > cut[1]))
            cut[1] -= int(np.count_nonzero(is_tied))
        return places

    def _last_of(self, count: int) -> list[int]:
        """Radix selection: each pass over the file fixes one more digit of the key."""
        key = 0
        for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
            counts = np.zeros(1 << _DIGIT_BITS, np.int64)
            self._file.seek(0)
            while len(figures := self._read(_NOTES_A_READ)["figure"]):
                digits = (_keys(figures[self._is_ranked(figures)]) >> np.uint64(shift)) - np.uint64(key << _DIGIT_BITS)
                counts += np.bincount(digits[digits < len(counts)].astype(np.intp), minlength=len(counts))
            digit = int(np.searchsorted(np.cumsum(counts), count))
            key, count = key << _DIGIT_BITS | digit, count - int(counts[:digit].sum())
        return [key, count]

    def _read(self, count: int) -> Array:
        return np.frombuffer(self._file.read(count * _NOTE.itemsize), _NOTE)


def _keys(figures: Floats) -> Array:
    """Integers in the same order as the figures."""
    bits = (figures + 0.0).view(np.uint64)  # the sum makes -0.0 into 0.0
    return np.where(figures < 0, ~bits, bits | np.uint64(1 << 63))
