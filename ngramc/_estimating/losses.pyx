"""Stolcke's pruning: the relative entropy that dropping each n-gram costs. A call covers a range of parents."""

from libc.float cimport FLT_MAX
from libc.math cimport NAN

from .._counting.parents cimport parents_in
from .._runtime.base cimport (
    AHEAD,
    NO_WORD,
    Scratch,
    address,
    from_log,
    node_t,
    prefetch,
    reserve,
    to_log,
    writable_address,
)
from .._stores.trie cimport Level, Node, Trie, node_at

cdef double LEAST_MASS = 1e-12
cdef float HOLE = -1  # the loss given to an empty slot: below every real one


cdef struct Estimates:
    double own      # p(w|h)
    double lower    # p(w|h'), with h' the context less its first word
    double log_gain  # log(own / lower)


def measure_losses(Trie trie not None, int depth, size_t start, size_t stop, suffixes, histories, joints, losses):
    """Fill `losses` with the rise in log10 perplexity if each child alone were dropped.

    With m and m' the mass left after h and h', the backoff b = m / m' becomes b* = (m + p) / (m' + p'), and

        loss = P(h) * (p * log(p / (b* * p')) + m * log(b / b*))

    `histories` holds P(h) for the parents. `joints`, unless None, is given P(h) * p for the children.
    """
    cdef Level level = trie.level(depth)[0]
    cdef const Node* parents = parents_in(trie, depth, start, stop)
    cdef node_t parent_count = trie.levels[depth - 1].size
    cdef const node_t* links = <const node_t*>address(suffixes, level.size * sizeof(node_t))
    cdef const float* history = <const float*>address(histories, parent_count * sizeof(float))
    cdef float* loss = <float*>writable_address(losses, level.size * sizeof(float))
    cdef float* joint = NULL
    if joints is not None:
        joint = <float*>writable_address(joints, level.size * sizeof(float))
    cdef Scratch scratch = Scratch()
    cdef size_t parent, first, size, i
    cdef double left, lower_left, backoff, lower_logprob, value
    cdef const Node* node
    cdef Estimates* children
    with nogil:
        for parent in range(start, stop):
            first = parents[parent].first_child
            size = parents[parent + 1].first_child - first
            if not size:
                continue
            children = <Estimates*>reserve(scratch, size * sizeof(Estimates))
            left = lower_left = 1
            for i in range(size):
                prefetch(parents + min(links[min(first + i + AHEAD, <size_t>level.size - 1)], parent_count))
                node = node_at(&level, first + i)
                if node.word != NO_WORD:
                    lower_logprob = parents[min(links[first + i], parent_count)].logprob
                    children[i] = Estimates(
                        from_log(node.logprob), from_log(lower_logprob), node.logprob - lower_logprob
                    )
                    left -= children[i].own
                    lower_left -= children[i].lower
            left, lower_left = max(left, LEAST_MASS), max(lower_left, LEAST_MASS)
            backoff = to_log(left / lower_left)
            for i in range(size):
                if node_at(&level, first + i).word == NO_WORD:
                    loss[first + i] = HOLE
                    continue
                value = history[parent] * _divergence(children + i, left, lower_left, backoff)
                loss[first + i] = min(value, <double>FLT_MAX) if value > 0 else 0
                if joint:
                    joint[first + i] = history[parent] * children[i].own


cdef inline double _divergence(const Estimates* child, double left, double lower_left, double backoff) noexcept nogil:
    cdef double new_backoff = to_log((left + child.own) / (lower_left + child.lower))
    cdef double own_term = child.own * (child.log_gain - new_backoff) if child.own > 0 else 0
    return own_term + left * (backoff - new_backoff)


def propagate_losses(Trie trie not None, int depth, size_t start, size_t stop, suffixes, losses, shorter_losses):
    """Raise the loss of each child's context and suffix to at least its own, so that neither is pruned before it."""
    cdef node_t size = trie.level(depth).size
    cdef const Node* parents = parents_in(trie, depth, start, stop)
    cdef node_t parent_count = trie.levels[depth - 1].size
    cdef const node_t* links = <const node_t*>address(suffixes, size * sizeof(node_t))
    cdef const float* loss = <const float*>address(losses, size * sizeof(float))
    cdef float* shorter = <float*>writable_address(shorter_losses, parent_count * sizeof(float))
    cdef size_t parent, child, link
    with nogil:
        for parent in range(start, stop):
            for child in range(parents[parent].first_child, parents[parent + 1].first_child):
                prefetch(shorter + min(links[min(child + AHEAD, <size_t>size - 1)], parent_count))
                link = min(links[child], parent_count - 1)
                shorter[link] = max(shorter[link], loss[child])
                shorter[parent] = max(shorter[parent], loss[child])


def drop_below(Trie trie not None, int depth, size_t start, size_t stop, losses, double least):
    """Give a logprob of NaN to the children whose loss is less than `least`."""
    cdef Level level = trie.level(depth)[0]
    cdef const Node* parents = parents_in(trie, depth, start, stop)
    cdef const float* loss = <const float*>address(losses, level.size * sizeof(float))
    cdef float options[2]
    cdef size_t child
    options[1] = NAN
    with nogil:
        for child in range(parents[start].first_child, parents[stop].first_child):
            options[0] = node_at(&level, child).logprob
            node_at(&level, child).logprob = options[loss[child] < least]
