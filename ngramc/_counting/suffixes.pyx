"""Link each n-gram to its suffix: the n-gram without its first word."""

from libc.string cimport memset

from .._runtime.base cimport NO_WORD, address, node_t, prefetch, word_t, writable_address
from .._stores.store cimport Match
from .._stores.trie cimport WINDOW, Level, Node, Trie, node_at

cdef enum:
    BATCH = 512


def link_suffixes(
    Trie trie not None, int depth, size_t start, size_t stop, parent_suffixes, suffixes, bint is_closed
):
    """Fill `suffixes` for the children, at `depth`, of a range of parents. Returns how many have none.

    The suffix of "a b c" is found as the child "c" of "b", its parent's suffix. A hole gets NO_NODE.
    `is_closed` promises that every suffix is in the trie.
    """
    cdef Level level = trie.level(depth)[0], parents = trie.level(depth - 1)[0]
    cdef node_t* out = <node_t*>writable_address(suffixes, level.size * sizeof(node_t))
    cdef const Node* parent = <const Node*>parents.cells
    cdef size_t i, child
    if not start <= stop <= parents.size:
        raise IndexError("the parents are outside their level")
    if depth == 1:
        with nogil:
            for child in range(parent[start].first_child, parent[stop].first_child):
                out[child] = node_at(&level, child).word
        return 0

    cdef const node_t* links = <const node_t*>address(parent_suffixes, parents.size * sizeof(node_t))
    cdef const Node* contexts = <const Node*>trie.levels[depth - 2].cells
    cdef node_t context_count = trie.levels[depth - 2].size
    cdef Match matches[BATCH]
    cdef word_t words[BATCH]
    cdef node_t parent_starting_at[BATCH + 1]
    cdef size_t first = parent[start].first_child, last = parent[stop].first_child, missing = 0
    cdef size_t size, parent_index = start, next_parent = start, link, offset
    cdef Py_ssize_t count
    cdef node_t begin, end
    cdef bint same_words
    with nogil:
        while first < last:
            # A flat loop over children avoids a mispredicted branch for each short run.
            size = min(last - first, <size_t>BATCH)
            memset(parent_starting_at, 0, sizeof(parent_starting_at))
            while next_parent < stop and parent[next_parent].first_child < first + size:
                parent_starting_at[parent[next_parent].first_child - first] = next_parent
                link = min(links[next_parent], context_count)
                prefetch(&contexts[link].first_child)
                prefetch(&contexts[link + 1].first_child)
                next_parent += 1
            count = 0
            for i in range(size):
                parent_index = max(parent_index, <size_t>parent_starting_at[i])
                link = min(links[parent_index], context_count)
                begin, end = contexts[link].first_child, contexts[link + 1].first_child
                words[i] = node_at(&level, first + i).word
                # If every suffix exists, short runs of equal length hold the same words: no search.
                offset = first + i - parent[parent_index].first_child
                same_words = (
                    is_closed & (end - begin <= WINDOW)
                    & (end - begin == parent[parent_index + 1].first_child - parent[parent_index].first_child)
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
