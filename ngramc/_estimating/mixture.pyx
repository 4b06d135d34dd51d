"""Linear interpolation: add one model (a "part") at a time to a trie that holds the n-grams of them all."""

from libc.math cimport INFINITY, M_LN10, M_LN2, exp2f, log2f
from libc.string cimport memset

from .._counting.parents cimport mark_runs, parents_in
from .._runtime.base cimport NO_NODE, NO_WORD, address, node_t, prefetch, word_t, writable_address
from .._stores.store cimport Match
from .._stores.trie cimport Level, Node, Trie, node_at

cdef enum:
    BATCH = 512


cdef struct PartMatch:
    # The part's score for one of the mixture's n-grams.
    node_t node    # in the part's trie, or NO_NODE
    float logprob  # stored, or backed off


cdef struct MixedNGram:
    node_t slot
    node_t context  # the context's node in the part's trie
    PartMatch found


def add_component(
    Trie mixed not None,
    int depth,
    size_t start,
    size_t stop,
    suffixes,
    Trie part not None,
    translation,
    log_weights,
    bint is_first,
    shorter_matches,
    part_matches,
):
    """Add `part`'s weighted probability to the children, at `depth`, of a range of parents.

    For each word of the mixture, `translation` gives the part's word index, and `log_weights` its weight,
    or -inf if it cannot predict that word. `shorter_matches` holds a PartMatch for each slot of the parents'
    level, and `part_matches`, unless None, is given the children's. The first part overwrites the logprobs.
    """
    cdef Level level = mixed.level(depth)[0], above = mixed.level(depth - 1)[0]
    cdef const Node* parents = parents_in(mixed, depth, start, stop)
    cdef const node_t* links = <const node_t*>address(suffixes, level.size * sizeof(node_t))
    cdef const word_t* translated = <const word_t*>address(translation, mixed.levels[0].size * sizeof(word_t))
    cdef const double* log_weight = <const double*>address(log_weights, mixed.levels[0].size * sizeof(double))
    cdef const PartMatch* shorter = <const PartMatch*>address(shorter_matches, above.size * sizeof(PartMatch))
    cdef PartMatch* out = NULL
    if part_matches is not None:
        out = <PartMatch*>writable_address(part_matches, level.size * sizeof(PartMatch))
    cdef Node no_contexts[2]
    memset(no_contexts, 0, sizeof(no_contexts))
    cdef const Node* contexts = no_contexts
    cdef node_t context_count = 0
    if depth < part.order:
        contexts, context_count = <const Node*>part.levels[depth - 1].cells, part.levels[depth - 1].size

    cdef Match matches[BATCH]
    cdef word_t words[BATCH]
    cdef node_t marks[BATCH]
    cdef MixedNGram children[BATCH]
    cdef size_t first = parents[start].first_child, last = parents[stop].first_child
    cdef size_t i, size, child_count, parent = start, marked, unmarked = start
    cdef Py_ssize_t count
    cdef const Node* context
    cdef PartMatch suffix
    cdef bint has_context
    cdef Node* node
    with nogil:
        while first < last:
            # Flat loops without branches: whether the part has an n-gram is unpredictable.
            size = min(last - first, <size_t>BATCH)
            marked = unmarked
            unmarked = mark_runs(parents, marked, stop, first, size, marks)
            for i in range(marked, unmarked):
                prefetch(contexts + min(shorter[i].node, context_count))
            child_count = 0
            for i in range(size):
                prefetch(shorter + min(links[first + i], above.size))
                parent = max(parent, <size_t>marks[i])
                children[child_count].slot, children[child_count].context = first + i, shorter[parent].node
                child_count += node_at(&level, first + i).word != NO_WORD
            count = 0
            for i in range(child_count):
                suffix = shorter[links[children[i].slot]]
                has_context = children[i].context < context_count
                context = contexts + min(children[i].context, context_count)  # if none, padding with backoff 0
                children[i].found = PartMatch(NO_NODE, suffix.logprob + context.backoff)
                words[i] = translated[node_at(&level, children[i].slot).word]
                matches[count].position = i
                matches[count].begin, matches[count].end = context.first_child, context[1].first_child
                count += has_context & (suffix.node != NO_NODE) & (context.first_child != context[1].first_child)
            if count:
                count = part.find_many(depth, words, matches, count)
            for i in range(count):
                children[matches[i].position].found = PartMatch(matches[i].node, matches[i].logprob)
            for i in range(child_count):
                node = node_at(&level, children[i].slot)
                node.logprob = _log_sum(
                    -INFINITY if is_first else node.logprob, log_weight[node.word] + children[i].found.logprob
                )
                if out:
                    out[children[i].slot] = children[i].found
            first += size


cdef inline double _log_sum(double a, double b) noexcept nogil:
    """The log of a sum of probabilities. An imported model's backoffs can take that past 1, so it is capped."""
    cdef double larger = max(a, b), smaller = min(a, b)
    if smaller != -INFINITY:
        larger += log2f(1 + exp2f((smaller - larger) * (M_LN10 / M_LN2))) * (M_LN2 / M_LN10)
    return min(larger, 0.0)
