"""What a table of counts leaves out.

Published tables drop the n-grams below a cut-off. With "owl" 1000 and "owl hoots" 50, the other 950 times
"owl" was followed by words that are not listed.
"""

from collections.abc import Sequence

import numpy as np

from .._runtime.types import Array, Indices
from .._stores.counts import Counts
from .._stores.trie import Trie
from .._text.vocabulary import Vocabulary


def right_sums(trie: Trie, depth: int, longer: Counts) -> Array:
    """For each n-gram at `depth`, the total count of those that add a word on its right."""
    bounds = trie.first_children(depth)
    return longer.sums(bounds[:-1], bounds[1:])


def left_sums(trie: Trie, depth: int, longer: Counts, suffixes: Indices) -> Array:
    """For each n-gram at `depth`, the total count of those that add a word on its left."""
    sums, nodes = np.zeros(trie.size(depth), np.uint64), trie.nodes(depth + 1)
    np.add.at(sums, suffixes[nodes], longer.take(nodes))
    return sums


def shortfall(counts: Array, listed: Array) -> Array:
    """How much of each count the listed extensions do not account for."""
    values: Array = np.maximum(counts, listed) - listed
    return values


def unlisted_followers(trie: Trie, depth: int, counts: Sequence[Counts], eos: int) -> Array:
    """How often each n-gram at `depth` was followed by a word that is not listed after it."""
    missing = shortfall(counts[depth].to_array(), right_sums(trie, depth, counts[depth + 1]))
    missing[trie.words(depth) == eos] = 0
    return missing


def has_cutoff(trie: Trie, counts: Sequence[Counts], vocabulary: Vocabulary, is_uniform: bool) -> bool:
    """Whether n-grams were left out. `is_uniform` says that the table gave one order, or all of them in full.

    A complete table of sentences without markers also falls short, at each sentence's ends. It is told apart
    by listing n-grams that were seen once.
    """
    if is_uniform and not counts[0].at(vocabulary.eos) and (counts[-1].small == 1).any():
        return False
    return any(unlisted_followers(trie, depth, counts, vocabulary.eos).any() for depth in range(len(counts) - 1))
