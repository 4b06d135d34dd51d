"""The n-grams that one user has typed. Unlike a `Model`, it grows a word at a time."""

from bisect import bisect_left, insort
from collections.abc import Mapping

Context = tuple[str, ...]

_SHORTLIST = 8


class Followers:
    """The words that followed one context."""

    __slots__ = ("_shortlists", "_sorted", "counts", "total")

    def __init__(self, counts: Mapping[str, int] | None = None) -> None:
        self.counts = dict(counts or {})
        self.total = sum(self.counts.values())
        self._sorted = sorted(self.counts)
        # The commonest words for each prefix that was asked for and that many words have. `add` keeps them current.
        self._shortlists: dict[str, list[str]] = {}

    def add(self, word: str) -> None:
        if word not in self.counts:
            insort(self._sorted, word)
        self.counts[word] = self.counts.get(word, 0) + 1
        self.total += 1
        for length in range(len(word) + 1 if self._shortlists else 0):
            if (best := self._shortlists.get(word[:length])) and self.counts[word] >= self.counts[best[-1]]:
                best[:] = self._best(sorted({*best, word}), _SHORTLIST)

    def commonest(self, prefix: str, k: int) -> list[str]:
        """The `k` commonest words that start with `prefix`, with equals in alphabetical order."""
        if k > _SHORTLIST or (best := self._shortlists.get(prefix)) is None:
            words = self._sorted[bisect_left(self._sorted, prefix) : bisect_left(self._sorted, prefix + "\U0010ffff")]
            best = self._best(words, max(k, _SHORTLIST))
            if len(words) > _SHORTLIST:
                self._shortlists[prefix] = best[:_SHORTLIST]
        return best[:k]

    def _best(self, words: list[str], k: int) -> list[str]:
        return sorted(words, key=self.counts.__getitem__, reverse=True)[:k]
