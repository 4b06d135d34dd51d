"""Link each n-gram to its suffix: the n-gram without its first word."""

from .._runtime.base cimport NO_WORD, address, node_t, prefetch, word_t, writable_address
from .._stores.store cimport Match
from .._stores.trie cimport WINDOW, Level, Node, Trie, node_at
from .parents cimport mark_runs, parents_in

cdef enum:
    BATCH = 512


def link_suffixes(
    Trie trie not None, int depth, size_t start, size_t stop, parent_suffixes, suffixes, bint is_closed
):
    """Fill `suffixes` for the children, at `depth`, of a range of parents. Returns how many have none.

    The suffix of "a b c" is found as the child "c" of "b", its parent's suffix. A hole gets NO_NODE.
    `is_closed` promises that every suffix is in the trie.
    """
    cdef Level level = trie.level(depth)[0]
    cdef const Node* parents = parents_in(trie, depth, start, stop)
    cdef node_t* out = <node_t*>writable_address(suffixes, level.size * sizeof(node_t))
    cdef size_t i, child
    if depth == 1:
        with nogil:
            for child in range(parents[start].first_child, parents[stop].first_child):
                out[child] = node_at(&level, child).word
        return 0

    cdef const node_t* links = <const node_t*>address(parent_suffixes, trie.levels[depth - 1].size * sizeof(node_t))
    cdef const Node* contexts = <const Node*>trie.levels[depth - 2].cells
    cdef node_t context_count = trie.levels[depth - 2].size
    cdef Match matches[BATCH]
    cdef word_t words[BATCH]
    cdef node_t marks[BATCH]
    cdef size_t first = parents[start].first_child, last = parents[stop].first_child, missing = 0
    cdef size_t size, parent = start, marked, unmarked = start, link, offset
    cdef Py_ssize_t count
    cdef node_t begin, end
    cdef bint same_words
    with nogil:
        while first < last:
            size = min(last - first, <size_t>BATCH)
            marked = unmarked
            unmarked = mark_runs(parents, marked, stop, first, size, marks)
            for i in range(marked, unmarked):
                link = min(links[i], context_count)
                prefetch(&contexts[link].first_child)
                prefetch(&contexts[link + 1].first_child)
            count = 0
            for i in range(size):
                parent = max(parent, <size_t>marks[i])
                link = min(links[parent], context_count)
                begin, end = contexts[link].first_child, contexts[link + 1].first_child
                words[i] = node_at(&level, first + i).word
                # If every suffix exists, short runs of equal length hold the same words: no search.
                offset = first + i - parents[parent].first_child
                same_words = (
                    is_closed & (end - begin <= WINDOW)
                    & (end - begin == parents[parent + 1].first_child - parents[parent].first_child)
                )
                out[first + i] = (begin + offset) | -<node_t>(not same_words)
                matches[count].position, matches[count].begin, matches[count].end = i, begin, end
                count += (words[i] != NO_WORD) & (not same_words)
            missing += count
            count = trie.find_many(depth - 1, words, matches, count)
            missing -= count
            for i in range(count):
                out[first + matches[i].position] = matches[i].node
            first += size
    return missing
