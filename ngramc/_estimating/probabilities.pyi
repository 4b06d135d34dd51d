from enum import IntEnum

from .._runtime.types import Array, Floats, Indices
from .._stores.counts import Counts
from .._stores.trie import Trie
from .discounting import Discounting

class Leftover(IntEnum):
    INTERPOLATED = 0
    RESERVED = 1
    UNIFORM = 2
    DISCARDED = 3

def unigram_shares(counts: Counts, discounting: Discounting, kept: Array) -> tuple[Floats, float]: ...
def context_share(
    counts: Counts, begin: int, end: int, count: int, discounting: Discounting, unlisted: float
) -> tuple[float, float, float, float]: ...
def assign_probabilities(
    trie: Trie,
    depth: int,
    start: int,
    stop: int,
    counts: Counts,
    discounting: Discounting,
    rule: Leftover,
    suffixes: Indices | None,
    vocabulary_size: float,
    raw_counts: Counts,
    threshold: int,
    unlisted: Counts | None,
) -> None: ...
def fit_backoffs(
    trie: Trie,
    depth: int,
    start: int,
    stop: int,
    suffixes: Indices,
    parent_suffixes: Indices,
    shorter_excess: Array,
    excess: Array,
    reserved: bool,
) -> None: ...
