"""Everything that a model is. Training and the file formats make these, and `Model` wraps one."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .._runtime.errors import Message, Remedy, Wording
from .._runtime.types import Indices
from .._runtime.workspace import Workspace
from .._text.block import TextRules
from .._text.id_vocabularies import IdVocabulary
from .._text.vocabulary import Vocabulary
from ..smoothing import Smoothing
from .counts import Counts
from .store import Store
from .trie import Trie, level_shape

BOS_LOGPROB = -99.0  # ARPA's way to write "never"
_TASK_NODES = 1 << 19

# "closed": training was given a word list. "trimmed": rare words were counted as <unk>.
VocabularyKind = Literal["open", "closed", "trimmed"]


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """The n-grams, the words, the rules for text, and how they were made."""

    store: Store
    vocabulary: Vocabulary
    rules: TextRules
    ngram_counts: tuple[int, ...]
    counts: tuple[Counts, ...] | None = None  # by depth; only with a Trie
    smoothing: Smoothing | None = None  # with the fitted parameters
    requested_smoothing: Smoothing | None = None  # what to fit again when counts are merged
    vocabulary_kind: VocabularyKind = "open"
    has_cutoff: bool = False  # the counts are from a table that leaves n-grams out, as published ones do the rare
    # Data that queries derive on first use. `dataclasses.replace` starts it afresh.
    cache: dict[str, object] = field(default_factory=dict, init=False)

    @classmethod
    def without_ngrams(cls, order: int, vocabulary: Vocabulary, rules: TextRules, kind: VocabularyKind) -> "Contents":
        """The rest of a model whose n-grams are not in memory."""
        trie = Trie([np.zeros(level_shape(0, depth == order - 1), np.uint32) for depth in range(order)])
        return cls(trie, vocabulary, rules, (0,) * order, vocabulary_kind=kind)

    def trie(self) -> Trie:
        """The n-grams in the plain layout, checked so that they are safe to walk."""
        self.vocabulary.check()
        return self.store.as_trie()

    def nodes(self, depth: int, start: int, stop: int) -> Indices:
        """The slots in a range that hold n-grams: not holes, nor ids outside the vocabulary."""
        nodes = self.trie().nodes(depth, start, stop)
        if depth == 0 and isinstance(self.vocabulary, IdVocabulary):
            return np.delete(nodes, np.flatnonzero(self.vocabulary.known[start:stop] == 0))
        return nodes

    def require_counts(self, purpose: str | Wording) -> tuple[Counts, ...]:
        if self.counts is None:
            cause = " needs counts, and a model that was imported, pruned, mixed or saved as compact has none"
            remedy = Remedy("; train it again from the text", Wording(", or list its n-grams with entries()"))
            raise ValueError(Message(purpose, cause, remedy))
        return self.counts


def writable_copy(trie: Trie, workspace: Workspace) -> Trie:
    """A private copy, for work that writes into a trie."""
    copies = [workspace.allocate(array.shape, np.uint32) for array in trie.arrays]
    tasks = [
        (copy[start : start + _TASK_NODES], array[start : start + _TASK_NODES])
        for copy, array in zip(copies, trie.arrays, strict=True)
        for start in range(0, len(array), _TASK_NODES)
    ]
    workspace.run(lambda task: np.copyto(*task), tasks, sum(map(len, copies)))
    return Trie(copies)


def silence_bos(trie: Trie, bos: int) -> None:
    """Take all probability from <s>, which a Model never predicts. Nothing else may be using the trie."""
    for depth in range(trie.order):
        ends_in_bos = np.flatnonzero(trie.words(depth) == bos)
        if not len(ends_in_bos):
            break  # a longer one would have its suffix here
        trie.logprobs(depth)[ends_in_bos] = BOS_LOGPROB
