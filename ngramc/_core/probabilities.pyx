"""Turn one level's counts into logprobs, and the level above's backoffs, for any discounter."""

from libc.math cimport NAN

from .base cimport AHEAD, NO_WORD, Scratch, address, count_t, from_log, node_t, prefetch, reserve, to_log
from .counts cimport Counts, count_at
from .discounters cimport Discounter
from .trie cimport Level, Node, Trie, node_at

cpdef enum Leftover:
    # Where a context's leftover share goes.
    INTERPOLATED  # to every word, in proportion to the order below
    RESERVED      # into the backoff field, for `fit_backoffs` to give to the unseen words
    UNIFORM       # to the unseen words alike
    DISCARDED

cdef enum:
    BLOCK = 2048


def assign_probabilities(
    Trie trie not None,
    int depth,
    size_t start,
    size_t stop,
    Counts counts not None,
    Discounter discounter not None,
    Leftover rule,
    suffixes,
    double vocabulary_size,
    Counts raw_counts not None,
    count_t threshold,
):
    """Estimate the children, at `depth`, of a range of parents.

    A child whose raw count is at most `threshold` is pruned: its logprob is NaN, and its share is left over.
    """
    cdef Level level = trie.level(depth)[0], above = trie.level(depth - 1)[0]
    if not start <= stop <= above.size or not counts.size == raw_counts.size == level.size:
        raise ValueError("the parents or the counts do not match the trie")
    cdef Node* parents = <Node*>above.cells
    cdef const node_t* links = NULL
    if rule == INTERPOLATED:
        links = <const node_t*>address(suffixes, level.size * sizeof(node_t))
    cdef Scratch scratch = Scratch()
    cdef size_t last, first, size, i, parent, begin, end, kept
    cdef double leftover, weight, last_weight = 1
    cdef float backoff = 0
    cdef double* shares
    cdef double* lower
    cdef Node* node
    with nogil:
        while start < stop:
            first, last = parents[start].first_child, start + 1
            while last < stop and parents[last + 1].first_child - first <= BLOCK:
                last += 1
            size = parents[last].first_child - first
            shares = <double*>reserve(scratch, 2 * size * sizeof(double))
            lower = shares + size
            for i in range(size):
                shares[i] = <long long>count_at(counts, first + i)
            if links:
                for i in range(size):
                    prefetch(parents + links[min(first + i + AHEAD, <size_t>level.size - 1)])
                    lower[i] = from_log(parents[min(links[first + i], above.size)].logprob)

            for parent in range(start, last):
                begin, end = parents[parent].first_child - first, parents[parent + 1].first_child - first
                leftover = discounter.share(shares + begin, end - begin) if end > begin else 1
                if threshold:
                    leftover = _prune(shares, begin, end, raw_counts, first, threshold, leftover)
                weight = leftover
                if links:
                    for i in range(begin, end):
                        shares[i] += leftover * lower[i]
                elif rule == UNIFORM:
                    kept = 0
                    for i in range(begin, end):
                        kept += shares[i] > 0
                    weight = leftover / (vocabulary_size - kept) if vocabulary_size > kept else 1
                elif rule == DISCARDED:
                    weight = 1
                if weight != last_weight:
                    last_weight, backoff = weight, to_log(weight)
                parents[parent].backoff = backoff

            for i in range(size):
                node = node_at(&level, first + i)
                node.logprob = to_log(1 if node.word == NO_WORD else shares[i])
            start = last


cdef inline double _prune(
    double* shares, size_t begin, size_t end, Counts raw_counts, size_t first, count_t threshold, double leftover
) noexcept nogil:
    cdef size_t i
    cdef bint any_kept = False
    for i in range(begin, end):
        if count_at(raw_counts, first + i) <= threshold:
            leftover += shares[i]
            shares[i] = NAN
        else:
            any_kept = True
    return leftover if any_kept else 1
