from enum import IntEnum

from ..._types import Floats, Words
from ..stores.counts import Counts
from ..stores.trie import Trie
from .discounting import Discounting

class Leftover(IntEnum):
    INTERPOLATED = 0
    RESERVED = 1
    UNIFORM = 2
    DISCARDED = 3

def unigram_shares(counts: Counts, discounting: Discounting) -> tuple[Floats, float]: ...
def assign_probabilities(
    trie: Trie,
    depth: int,
    start: int,
    stop: int,
    counts: Counts,
    discounting: Discounting,
    rule: Leftover,
    suffixes: Words | None,
    vocabulary_size: float,
    raw_counts: Counts,
    threshold: int,
) -> None: ...
