"""Everything that a model is. Training and the file formats make these, and `Model` wraps one."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ._core.stores.counts import Counts
from ._core.stores.store import Store
from ._core.stores.trie import Trie
from ._core.text.block import TextRules
from ._core.text.lexicon import IdVocabulary, Lexicon
from ._types import Words
from .smoothing import Smoothing

BOS_LOGPROB = -99.0  # ARPA's way to write "never"

# "closed": training was given a word list. "trimmed": rare words were counted as <unk>.
VocabularyKind = Literal["open", "closed", "trimmed"]


@dataclass(frozen=True, eq=False)
class Contents:
    store: Store
    lexicon: Lexicon
    rules: TextRules
    ngram_counts: tuple[int, ...]
    counts: tuple[Counts, ...] | None = None  # by depth; only with a Trie
    smoothing: Smoothing | None = None  # with the fitted parameters
    requested_smoothing: Smoothing | None = None  # what to fit again when counts are merged
    vocabulary_kind: VocabularyKind = "open"
    # Data that queries derive on first use. `dataclasses.replace` starts it afresh.
    cache: dict[str, object] = field(default_factory=dict, init=False, repr=False)

    def trie(self) -> Trie:
        """The n-grams in the plain layout, checked so that they are safe to walk."""
        self.lexicon.check()
        return self.store.as_trie()

    def nodes(self, depth: int, start: int, stop: int) -> Words:
        """The slots in a range that hold n-grams: not holes, nor ids outside the vocabulary."""
        nodes = self.trie().nodes(depth, start, stop)
        if depth == 0 and isinstance(self.lexicon, IdVocabulary):
            return np.delete(nodes, np.flatnonzero(self.lexicon.known[start:stop] == 0))
        return nodes

    def require_counts(self, purpose: str) -> tuple[Counts, ...]:
        if self.counts is None:
            raise ValueError(
                f"{purpose} needs counts, and a model that was imported, pruned, mixed or saved as compact "
                "has none; train it again from the text, or list its n-grams with entries()"
            )
        return self.counts


def silence_bos(trie: Trie, bos: int) -> None:
    """Take all probability from <s>, which a Model never predicts. Nothing else may be using the trie."""
    for depth in range(trie.order):
        ends_in_bos = np.flatnonzero(trie.words(depth) == bos)
        if not len(ends_in_bos):
            break  # a longer one would have its suffix here
        trie.logprobs(depth)[ends_in_bos] = BOS_LOGPROB
