"""Set backoff weights so that every context sums to 1."""

from libc.math cimport isnan

from ..base cimport AHEAD, NO_WORD, address, from_log, node_t, prefetch, to_log, writable_address
from ..stores.trie cimport Level, Node, Trie, node_at

cdef double LEAST_MASS = 1e-12
cdef double ROUNDING = 1e-7  # of a sum of probabilities whose logs have 32 bits


def fit_backoffs(
    Trie trie not None,
    int depth,
    size_t start,
    size_t stop,
    suffixes,
    parent_suffixes,
    shorter_excess,
    excess,
    bint reserved,
):
    """Fit a range of parents to their children at `depth`, passing over those whose logprob is NaN.

    The weight is the mass left for unseen words over their mass one order down. That can be a difference
    of nearly equal sums, so each context's `excess`, its rounded total less 1, is carried upwards. At
    depth 1, `shorter_excess` has one entry. If `reserved`, the mass left is in the backoff field.
    """
    cdef Level level = trie.level(depth)[0], above = trie.level(depth - 1)[0]
    if not start <= stop <= above.size:
        raise IndexError("the parents are outside their level")
    cdef Node* parents = <Node*>above.cells
    cdef const node_t* links = <const node_t*>address(suffixes, level.size * sizeof(node_t))
    cdef const node_t* parent_links = NULL
    cdef size_t shorter_size = 1
    if depth > 1:
        parent_links = <const node_t*>address(parent_suffixes, above.size * sizeof(node_t))
        shorter_size = trie.levels[depth - 2].size
    cdef const float* shorter = <const float*>address(shorter_excess, shorter_size * sizeof(float))
    cdef float* out = <float*>writable_address(excess, above.size * sizeof(float))
    cdef size_t parent, child
    cdef double own, lower, left, lower_left, total
    cdef float inherited
    cdef Node* node
    with nogil:
        for parent in range(start, stop):
            inherited = shorter[0]
            if parent_links:
                prefetch(shorter + min(<size_t>parent_links[min(parent + AHEAD, stop - 1)], shorter_size))
                inherited = shorter[min(<size_t>parent_links[parent], shorter_size - 1)]
            own = lower = 0
            for child in range(parents[parent].first_child, parents[parent + 1].first_child):
                prefetch(parents + min(links[min(child + AHEAD, <size_t>level.size - 1)], above.size))
                node = node_at(&level, child)
                if node.word != NO_WORD and not isnan(node.logprob):
                    own += from_log(node.logprob)
                    lower += from_log(parents[min(links[child], above.size)].logprob)
            if own == 0 and lower == 0:
                parents[parent].backoff, out[parent] = 0, inherited
                continue
            lower_left = 1.0 + inherited - lower
            if lower_left < LEAST_MASS:  # no word is left to back off to
                parents[parent].backoff, lower_left = 0, 0
                own = _rescale(&level, parents[parent].first_child, parents[parent + 1].first_child, own)
            else:
                left = from_log(parents[parent].backoff) if reserved else 1 - own
                if left < LEAST_MASS and not reserved:
                    # The children claim it all, by rounding or in an imported model. The unseen words keep
                    # the mass that they had, up to the size of the error, and the whole is scaled to 1.
                    left = min(from_log(parents[parent].backoff) * lower_left, max(own - 1, ROUNDING))
                    total = own + left
                    left = max(left / total, LEAST_MASS)
                    own = _rescale(&level, parents[parent].first_child, parents[parent + 1].first_child, total)
                parents[parent].backoff = to_log(left / lower_left)
            out[parent] = own + from_log(parents[parent].backoff) * lower_left - 1


cdef double _rescale(const Level* level, size_t begin, size_t end, double total) noexcept nogil:
    """Divide the children's probabilities by `total`. Returns their rounded sum."""
    cdef double rescaled = 0
    cdef size_t child
    cdef Node* node
    for child in range(begin, end):
        node = node_at(level, child)
        if node.word != NO_WORD and not isnan(node.logprob) and total > 0:
            node.logprob = min(node.logprob - to_log(total), 0.0)
            rescaled += from_log(node.logprob)
    return rescaled
