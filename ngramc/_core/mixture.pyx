"""Add one model's share of a mixture to every n-gram of a trie that holds all of its n-grams, and more."""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t
from libc.string cimport memset

from .base cimport NO_NODE, NO_WORD, address, from_log, node_t, prefetch, to_log, word_t, writable_address
from .store cimport Match
from .trie cimport Level, Node, Trie, node_at

cdef enum:
    BATCH = 512


cdef struct Finding:
    # What the part makes of one of the union's n-grams.
    node_t node    # its own node for it, or NO_NODE
    float logprob  # stored, or backed off


def add_part(
    Trie mixed not None,
    int depth,
    size_t start,
    size_t stop,
    suffixes,
    Trie part not None,
    translation,
    predicted,
    double log_weight,
    bint is_first,
    shorter_findings,
    findings,
):
    """Add `part`'s weighted probability to the children, at `depth`, of a range of parents.

    `translation` gives the part's word for each of the union's, which is how it reads a context. It has
    probability only for the words that are `predicted`. The findings are a node and a logprob for each slot
    of a level: `shorter_findings` are the parents', and `findings`, unless None, is given the children's.
    """
    cdef Level level = mixed.level(depth)[0], above = mixed.level(depth - 1)[0]
    if not start <= stop <= above.size:
        raise IndexError("the parents are outside their level")
    cdef const Node* parents = <const Node*>above.cells
    cdef const node_t* links = <const node_t*>address(suffixes, level.size * sizeof(node_t))
    cdef const word_t* translated = <const word_t*>address(translation, mixed.levels[0].size * sizeof(word_t))
    cdef const uint8_t* is_predicted = <const uint8_t*>address(predicted, mixed.levels[0].size)
    cdef const Finding* shorter = <const Finding*>address(shorter_findings, above.size * sizeof(Finding))
    cdef Finding* out = NULL
    if findings is not None:
        out = <Finding*>writable_address(findings, level.size * sizeof(Finding))
    # Past the part's order, no context is looked into.
    cdef const Node* contexts = <const Node*>part.levels[depth - 1 if depth < part.order else 0].cells
    cdef node_t context_count = part.levels[depth - 1].size if depth < part.order else 0

    cdef Match matches[BATCH]
    cdef word_t words[BATCH]
    cdef node_t owners[BATCH]
    cdef Finding found[BATCH]
    cdef size_t first = parents[start].first_child, last = parents[stop].first_child
    cdef size_t i, size, owner = start, next_parent = start
    cdef Py_ssize_t count
    cdef node_t context
    cdef word_t word
    cdef Node* node
    with nogil:
        while first < last:
            size = min(last - first, <size_t>BATCH)
            memset(owners, 0, sizeof(owners))
            while next_parent < stop and parents[next_parent].first_child < first + size:
                owners[parents[next_parent].first_child - first] = next_parent
                prefetch(contexts + min(shorter[next_parent].node, context_count))
                next_parent += 1
            count = 0
            for i in range(size):
                prefetch(shorter + min(links[first + i], above.size))
                owner = max(owner, <size_t>owners[i])
                context, word = shorter[owner].node, node_at(&level, first + i).word
                found[i] = Finding(NO_NODE, 0)
                if (context < context_count) & (word != NO_WORD):
                    found[i].logprob, words[i] = contexts[context].backoff, translated[word]
                    matches[count].position = i
                    matches[count].begin = contexts[context].first_child
                    matches[count].end = contexts[context + 1].first_child
                    count += 1
            if count:
                count = part.extend(depth, words, matches, count)
            for i in range(size):
                found[i].logprob += shorter[min(links[first + i], above.size - 1)].logprob
            for i in range(count):
                found[matches[i].position] = Finding(matches[i].node, matches[i].logprob)
            for i in range(size):
                node = node_at(&level, first + i)
                if node.word != NO_WORD:
                    node.logprob = _log_sum(
                        -INFINITY if is_first else node.logprob,
                        log_weight + found[i].logprob if is_predicted[node.word] else -INFINITY,
                    )
                if out:
                    out[first + i] = found[i]
            first += size


cdef inline double _log_sum(double a, double b) noexcept nogil:
    """The log of a sum of probabilities. An imported model's backoffs can take that past 1, so it is capped."""
    cdef double larger = max(a, b), smaller = min(a, b)
    if smaller != -INFINITY:
        larger += to_log(1 + from_log(smaller - larger))
    return min(larger, 0.0)
