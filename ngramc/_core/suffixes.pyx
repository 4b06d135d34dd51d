"""Link each n-gram to its suffix: the n-gram without its first word."""

from .base cimport AHEAD, NO_NODE, NO_WORD, address, node_t, prefetch, word_t, writable_address
from .store cimport Match
from .trie cimport Level, Node, Trie, node_at

cdef enum:
    BATCH = 1024


def link_suffixes(Trie trie not None, int depth, size_t start, size_t stop, parent_suffixes, suffixes):
    """Fill `suffixes` for the children, at `depth`, of a range of parents. Returns how many have none.

    The suffix of a child is the child of its parent's suffix. A hole's is NO_NODE.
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
    cdef Match matches[BATCH]
    cdef word_t words[BATCH]
    cdef size_t first = parent[start].first_child, used = 0, missing = 0
    cdef Py_ssize_t count = 0
    cdef node_t begin, end
    with nogil:
        for i in range(start, stop):
            prefetch(contexts + links[min(i + AHEAD, stop - 1)] + 1)
            prefetch(contexts + links[min(i + AHEAD, stop - 1)])
            begin = end = 0
            if links[i] != NO_NODE:
                begin, end = contexts[links[i]].first_child, contexts[links[i] + 1].first_child
            for child in range(parent[i].first_child, parent[i + 1].first_child):
                out[child] = NO_NODE
                words[used] = node_at(&level, child).word
                matches[count].position, matches[count].begin, matches[count].end = used, begin, end
                count += words[used] != NO_WORD
                used += 1
                if used == BATCH:
                    missing += _resolve(trie, depth - 1, words, matches, count, out + first)
                    first += BATCH
                    used = count = 0
        missing += _resolve(trie, depth - 1, words, matches, count, out + first)
    return missing


cdef inline size_t _resolve(
    Trie trie, int depth, const word_t* words, Match* matches, Py_ssize_t count, node_t* out
) noexcept nogil:
    cdef Py_ssize_t i, found = trie.extend(depth, words, matches, count)
    for i in range(found):
        out[matches[i].position] = matches[i].node
    return count - found
