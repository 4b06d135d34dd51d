"""Turn counts into logprobs and backoffs, a level at a time, and fit backoffs so that each context sums to 1."""

from libc.math cimport NAN, isnan
from libc.stdint cimport int64_t, uint8_t, uint32_t

from .._counting.parents cimport parents_in
from .._runtime.base cimport (
    AHEAD,
    NO_WORD,
    Scratch,
    address,
    count_t,
    from_log,
    node_t,
    prefetch,
    reserve,
    to_log,
    writable_address,
)
from .._stores.counts cimport Counts, count_at
from .._stores.trie cimport Level, Node, Trie, node_at

import numpy as np

cpdef enum Leftover:
    # Where the probability mass that discounting frees in a context goes.
    INTERPOLATED  # to every word, in proportion to the order below
    RESERVED      # into the backoff field, for `fit_backoffs` to give to the unseen words
    UNIFORM       # to the unseen words alike
    DISCARDED

cdef enum:
    BLOCK = 1024
    TABLE_SIZE = 256

cdef double CARRIED[2]  # looked up, since a branch would be mispredicted
CARRIED[:] = [0, 1]


cdef struct Formula:  # the fields of discounting.Discounting, which gives the formula
    double discounts[TABLE_SIZE]
    double weight, per_type, constant, least_leftover


cdef struct Sums:
    # Over a run of children. Most runs are tiny, so a block keeps running sums and each context takes a
    # difference, which spares a loop with an unpredictable length. The two doubles start afresh in each run
    # instead, so that their rounding does not depend on how the work was cut up.
    int64_t total
    double discounts
    double pruned  # of the discounted counts
    uint32_t types
    uint32_t kept


cdef struct DiscountedCount:
    Sums before        # over the block's earlier children
    double discounted  # NaN if pruned
    uint32_t parent    # set in a first child, else 0: a running maximum gives each child's


cdef struct ContextWeights:
    double unit      # the probability of one unit of discounted count
    double leftover  # the mass freed by discounting and pruning


cdef Formula _formula(discounting) except *:
    cdef Formula formula
    formula.discounts = discounting.table()
    formula.weight, formula.per_type = discounting.weight, discounting.per_type
    formula.constant, formula.least_leftover = discounting.constant, discounting.least_leftover
    return formula


cdef inline double _add(const Formula* formula, count_t count, bint is_pruned, Sums* sums) noexcept nogil:
    """Add a count to the sums, and return it discounted."""
    cdef double discount = formula.discounts[min(count, <count_t>(TABLE_SIZE - 1))]
    sums.total += count
    sums.discounts += discount
    sums.types += count != 0
    if is_pruned:
        sums.pruned += <int64_t>count - discount
        return NAN
    sums.kept += count != 0
    return <int64_t>count - discount


cdef inline ContextWeights _weights_for(
    const Formula* formula, const Sums* before, const Sums* after, double unlisted
) noexcept nogil:
    cdef double total = after.total - before.total, discounts = after.discounts
    cdef double added = formula.per_type * (after.types - before.types) + formula.constant + unlisted
    added += (formula.least_leftover > 0) & (discounts + unlisted < formula.least_leftover * total)
    cdef double unit = 1 / (total + added + (total == 0))
    cdef double taken = discounts + after.pruned
    cdef double leftover = (added + (1 - formula.weight) * total + formula.weight * taken) * unit
    cdef double options[2]
    options[0], options[1] = 1, max(leftover, 0.0)
    return ContextWeights(formula.weight * unit, options[after.kept != before.kept])


def unigram_shares(Counts counts not None, discounting, kept):
    """Each word's discounted probability, and the mass that is left over, which includes that of the words not kept."""
    cdef Formula formula = _formula(discounting)
    cdef Sums none = Sums(0, 0, 0, 0, 0), sums = none
    cdef size_t word
    shares = np.empty(counts.size, np.float64)
    cdef double* share = <double*>writable_address(shares, 0)
    cdef const uint8_t* is_kept = <const uint8_t*>address(kept, counts.size)
    for word in range(counts.size):
        share[word] = _add(&formula, count_at(counts, word), not is_kept[word], &sums)
    cdef ContextWeights weights = _weights_for(&formula, &none, &sums, 0)
    return np.where(kept, shares * weights.unit, 0), weights.leftover


def context_share(Counts counts not None, size_t begin, size_t end, count_t count, discounting, double unlisted):
    """The formula's terms for one count among a context's `counts[begin:end]`: discount, divisor, share, leftover."""
    cdef Formula formula = _formula(discounting)
    cdef Sums none = Sums(0, 0, 0, 0, 0), sums = none, own = none
    cdef size_t node
    for node in range(begin, min(end, counts.size)):
        _add(&formula, count_at(counts, node), False, &sums)
    cdef double discounted = _add(&formula, count, False, &own)
    cdef ContextWeights weights = _weights_for(&formula, &none, &sums, unlisted)
    formula.weight = 1
    divisor = 1 / _weights_for(&formula, &none, &sums, unlisted).unit - (sums.total == 0)
    return own.discounts, divisor, discounted * weights.unit, weights.leftover


def assign_probabilities(
    Trie trie not None,
    int depth,
    size_t start,
    size_t stop,
    Counts counts not None,
    discounting,
    Leftover rule,
    suffixes,
    double vocabulary_size,
    Counts raw_counts not None,
    count_t threshold,
    Counts unlisted,
):
    """Estimate the children, at `depth`, of a range of parents.

    A child whose raw count is at most `threshold` is pruned: its logprob is NaN, and its mass is left over.
    `unlisted`, unless None, says how often each parent was followed by a word that is not among its children.
    """
    cdef Level level = trie.level(depth)[0], above = trie.level(depth - 1)[0]
    cdef bint has_cutoff = unlisted is not None
    if not counts.size == raw_counts.size == level.size or (has_cutoff and unlisted.size != above.size):
        raise ValueError("the counts do not match the trie")
    cdef Formula formula = _formula(discounting)
    cdef Node* parents = parents_in(trie, depth, start, stop)
    cdef const node_t* links = NULL
    if rule == INTERPOLATED:
        links = <const node_t*>address(suffixes, level.size * sizeof(node_t))
    cdef Scratch scratch = Scratch()
    cdef ContextWeights weights[BLOCK]
    cdef size_t parent_count, first, size, i
    cdef uint32_t parent
    cdef double carried, weight, probability, rest = 0
    cdef Sums sums
    cdef DiscountedCount* children
    cdef DiscountedCount* begin
    cdef DiscountedCount* end
    cdef Node* node
    with nogil:
        while start < stop:
            first, parent_count = parents[start].first_child, min(stop - start, <size_t>BLOCK)
            while parent_count > 1 and parents[start + parent_count].first_child - first > 2 * BLOCK:
                parent_count //= 2
            size = parents[start + parent_count].first_child - first
            children = <DiscountedCount*>reserve(scratch, (size + 1) * sizeof(DiscountedCount))

            for i in range(size):
                children[i].parent = 0
            for parent in range(parent_count):  # the next parent overwrites this if the run is empty
                children[parents[start + parent].first_child - first].parent = parent

            sums = Sums(0, 0, 0, 0, 0)
            for i in range(size):
                children[i].before = sums
                carried = CARRIED[children[i].parent == 0]
                sums.discounts, sums.pruned = sums.discounts * carried, sums.pruned * carried
                children[i].discounted = _add(
                    &formula,
                    count_at(counts, first + i),
                    threshold and count_at(raw_counts, first + i) <= threshold,
                    &sums,
                )
            children[size].before = sums

            for parent in range(parent_count):
                node = parents + start + parent
                begin, end = children + (node.first_child - first), children + (node[1].first_child - first)
                if has_cutoff:  # where every word is listed, none is left to take the rest
                    rest = count_at(unlisted, start + parent) * (end.before.kept - begin.before.kept < vocabulary_size)
                weights[parent] = _weights_for(&formula, &begin.before, &end.before, rest)
                weight = 1 if rule == DISCARDED else weights[parent].leftover
                if rule == UNIFORM:
                    weight /= max(vocabulary_size - (end.before.kept - begin.before.kept), 1.0)
                node.backoff = to_log(weight)

            parent = 0
            for i in range(size):
                parent = max(parent, children[i].parent)
                probability = children[i].discounted * weights[parent].unit
                if links:
                    prefetch(parents + min(links[min(first + i + AHEAD, <size_t>level.size - 1)], above.size))
                    node = parents + min(links[first + i], above.size)
                    probability += weights[parent].leftover * from_log(node.logprob)
                children[i].discounted = probability
            for i in range(size):
                node = node_at(&level, first + i)
                children[size].discounted = 1
                node.logprob = to_log(children[size if node.word == NO_WORD else i].discounted)
            start += parent_count


cdef double LEAST_MASS = 1e-12
cdef double ROUNDING = 1e-7  # the error in a sum of probabilities stored as float32 logs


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
    """Set the backoffs of a range of parents from their children at `depth`, skipping pruned (NaN) ones.

    The weight is the mass left for unseen words over their mass one order down. That can be a difference
    of nearly equal sums, so each context's `excess`, its rounded total less 1, is carried upwards. With no
    `parent_suffixes`, `shorter_excess` has one entry. If `reserved`, the mass left is in the backoff field.
    """
    cdef Level level = trie.level(depth)[0], above = trie.level(depth - 1)[0]
    cdef Node* parents = parents_in(trie, depth, start, stop)
    cdef const node_t* links = <const node_t*>address(suffixes, level.size * sizeof(node_t))
    cdef const node_t* parent_links = NULL
    cdef size_t shorter_size = len(shorter_excess)
    if len(parent_suffixes):
        parent_links = <const node_t*>address(parent_suffixes, above.size * sizeof(node_t))
    cdef const float* shorter = <const float*>address(shorter_excess, max(shorter_size, <size_t>1) * sizeof(float))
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
                    # The children sum to 1 or more, by rounding or in an imported model. The unseen words keep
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
