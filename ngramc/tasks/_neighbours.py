"""Shortlists that hold every word within one or two edits of another, and few others."""

from functools import cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

_Letters = NDArray[np.uint32]  # a row for each of some words of one length
_Bits = NDArray[np.uint64]

_HASH_BASE = 0x9E3779B1
_ONE = np.uint64(1)
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


class Neighbours:
    """`words` are sorted by length, and shortlists keep their order."""

    def __init__(self, words: list[str]) -> None:
        self._words = words
        self._bags: dict[int, tuple[int, _Bits]] = {}  # by length: the first word's place, and each word's bag
        keys, first = [], 0
        for length, alike in groupby(words, len):
            letters = _letters(list(alike))
            places = np.arange(first, first + len(letters), dtype=np.uint64)
            keys.append((_deletion_hashes(letters) | places[:, None]).ravel())
            self._bags[length] = first, _bags(letters)
            first += len(letters)
        self._keys = np.sort(np.concatenate(keys))  # a hash in the high half, and its word's place in the low

    def shortlist(self, typed: str, reach: int) -> list[str]:
        places = self._sharing_a_deletion(typed) if reach == 1 else self._sharing_most_letters(typed, reach)
        return [self._words[place] for place in places]

    def _sharing_a_deletion(self, typed: str) -> list[int]:
        """Words an edit apart are equal once each has lost one letter or none."""
        hashes = _deletion_hashes(_letters([typed]))[0]
        starts, ends = self._keys.searchsorted(hashes), self._keys.searchsorted(hashes | _LOW_HALF)
        keys = np.concatenate([self._keys[start:end] for start, end in zip(starts, ends, strict=True)])
        return sorted(set((keys & _LOW_HALF).tolist()))

    def _sharing_most_letters(self, typed: str, reach: int) -> list[int]:
        """An edit adds one letter at most and drops one at most. If it changes the length, it does not do both."""
        bag = _bags(_letters([typed]))
        places: list[int] = []
        for growth in range(-reach, reach + 1):
            if len(typed) + growth in self._bags:
                first, bags = self._bags[len(typed) + growth]
                near = np.flatnonzero(_has_at_most(bags & ~bag, reach + min(growth, 0)))
                places += (first + near[_has_at_most(bag & ~bags[near], reach - max(growth, 0))]).tolist()
        return places


def _letters(words: list[str]) -> _Letters:
    return np.frombuffer("".join(words).encode("utf-32-le"), "<u4").reshape(len(words), -1)


def _deletion_hashes(letters: _Letters) -> _Bits:
    """Each word's hash without each letter in turn, and whole."""
    return (letters @ _deletion_factors(letters.shape[1])).astype(np.uint64) << _HALF


@cache
def _deletion_factors(length: int) -> NDArray[np.uint32]:
    """Column i skips letter i, and gives each later letter the factor of the one before it."""
    powers = np.array([pow(_HASH_BASE, place + 1, 2**32) for place in range(length)], np.uint32)
    return np.column_stack([np.insert(powers, skipped, 0)[:length] for skipped in range(length + 1)])


def _bags(letters: _Letters) -> _Bits:
    """A bit for each letter of a word, and another if it repeats. Letters that share a bit only lengthen shortlists."""
    bits = _ONE << letters.astype(np.uint64) % _HALF
    so_far = np.bitwise_or.accumulate(bits, axis=1)
    repeated = np.bitwise_or.reduce(bits[:, 1:] & so_far[:, :-1], axis=1)
    return np.asarray(so_far[:, -1] | repeated << _HALF)


def _has_at_most(sets: _Bits, bits: int) -> NDArray[np.bool_]:
    for _ in range(bits):
        sets = sets & (sets - _ONE)
    return np.logical_not(sets)
