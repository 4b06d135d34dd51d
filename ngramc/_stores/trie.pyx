"""The plain layout: what training builds, and what the native file holds."""

cimport cython
from libc.stdint cimport uint64_t

from .._runtime.base cimport NO_WORD, address, lowest_bit, prefetch, strided_equal_mask, writable_address
from .store cimport BACKOFF, Fallback, Outcome, Scores, find_level, find_one, walk_levels

import numpy as np

from .._runtime.errors import COPY_AGAIN, Message

NO_SLOT = NO_WORD  # for Python: a hole's word, an absent node, or the lead slot of a sentence without <s>
NODE_LIMIT = 2**32 - 1 - 2 * END_NODES


def level_shape(size, bint is_top):
    """The shape of the uint32 array for a level of `size` slots."""
    return size + END_NODES, TOP_CELLS if is_top else NODE_CELLS


# How far a search moves, by which slots of a window hold its word and whether the word sorts after them all:
# to the first of those slots, to the next window, or out of any run.
cdef uint64_t STEPS[2 << WINDOW]
STEPS[:] = [1 << 32, WINDOW] + [lowest_bit(outcome >> 1) for outcome in range(2, 2 << WINDOW)]


cdef inline void _describe(void* levels, int depth, node_t slot, Match* match) noexcept nogil:
    # At the top level the last three fields come from the nodes that follow, and mean nothing.
    cdef const Level* level = <const Level*>levels + depth
    cdef const Node* node = node_at(level, slot)
    match.node = slot
    match.logprob = node.logprob
    match.backoff = node.backoff
    match.begin = node.first_child
    match.end = node[1].first_child


cdef inline void _prefetch_window(const Level* level, size_t slot) noexcept nogil:
    prefetch(node_at(level, slot))
    prefetch(<const char*>node_at(level, slot) + WINDOW * sizeof(uint32_t) * level.width)


cdef inline void _prefetch(void* levels, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Level* level = <const Level*>levels + depth
    cdef word_t word = words[match.position]
    if depth == 0:
        prefetch(node_at(level, word))
        prefetch(node_at(level, word + 1))
        return
    # Clamping here is what makes scoring safe on a file that was not verified.
    cdef node_t end = min(match.end, level.size)
    match.node, match.end = min(match.begin + home_of(key_of(word), end - match.begin), end), end
    _prefetch_window(level, match.node)


cdef inline Outcome _probe(void* levels, int depth, const word_t* words, Match* match) noexcept nogil:
    cdef const Level* level = <const Level*>levels + depth
    cdef word_t word = words[match.position]
    cdef size_t width = NODE_CELLS if level.width == NODE_CELLS else TOP_CELLS, slot = match.node
    cdef const uint32_t* cells = level.cells + slot * width
    cdef uint32_t equal = strided_equal_mask(cells, width, word)
    cdef uint64_t step = STEPS[2 * equal + (key_of(cells[3 * width]) < key_of(word))]
    match.node = slot + step
    cdef size_t is_possible = slot + step < match.end
    return Outcome(is_possible, is_possible & step // WINDOW)


cdef inline void _move_on(void* levels, int depth, const word_t* words, Match* match, int probes) noexcept nogil:
    _prefetch_window(<const Level*>levels + depth, match.node)


@cython.final
cdef class Trie(Store):
    def __init__(self, arrays, Fallback fallback=BACKOFF, float fallback_value=0, bint is_checked=True):
        self.arrays = tuple(arrays)
        if not 1 <= len(self.arrays) <= MAX_ORDER:
            raise ValueError(f"orders go from 1 to {MAX_ORDER}, not {len(self.arrays)}")
        for depth, array in enumerate(self.arrays):
            size = len(array) - END_NODES
            is_top = depth == len(self.arrays) - 1
            if array.dtype != np.uint32 or array.shape != level_shape(size, is_top):
                raise ValueError(f"the array of {depth + 1}-grams has the wrong shape")
            if not 0 <= size <= NODE_LIMIT:
                raise ValueError(f"the array of {depth + 1}-grams has an impossible size")
            self.levels[depth] = Level(<uint32_t*>address(array, array.nbytes), size, array.shape[1])
        self.order = len(self.arrays)
        self.fallback, self.fallback_value, self.is_checked = fallback, fallback_value, is_checked

    cdef const Level* level(self, int depth) except NULL:
        if not 0 <= depth < self.order:
            raise IndexError(f"the trie has no depth {depth}")
        return &self.levels[depth]

    cdef void prefetch_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        _prefetch(self.levels, depth, words, match)

    cdef bint find_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil:
        return find_one(self.levels, _probe, _move_on, _describe, depth, words, match)

    cdef Py_ssize_t find_many(self, int depth, const word_t* words, Match* matches, Py_ssize_t count) noexcept nogil:
        return find_level(self.levels, _prefetch, _probe, _move_on, _describe, depth, words, matches, count)

    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil:
        walk_levels(self.levels, _prefetch, _probe, _move_on, _describe, self.order, stream, count, scores)

    cdef void read(self, int depth, node_t begin, node_t end, word_t* words, float* logprobs) noexcept nogil:
        cdef const Node* node
        cdef node_t i
        for i in range(end - begin):
            node = node_at(&self.levels[depth], begin + i)
            words[i], logprobs[i] = node.word, node.logprob

    cdef void describe(self, int depth, node_t node, Match* match) noexcept nogil:
        _describe(self.levels, depth, node, match)

    def as_trie(self):
        self.check()
        return self

    def size(self, int depth):
        """The slots of a level, holes included."""
        return self.level(depth).size

    def words(self, int depth):
        return self.arrays[depth][:-END_NODES, 0]

    def logprobs(self, int depth):
        return self.arrays[depth][:-END_NODES, 1].view(np.float32)

    def backoffs(self, int depth):
        return self.arrays[depth][:-END_NODES, 2].view(np.float32)

    def first_children(self, int depth):
        """One entry more than the level has slots."""
        return self.arrays[depth][:1 - END_NODES, 3]

    def nodes(self, int depth, start=0, stop=None):
        """The slots in a range that are not holes."""
        return np.flatnonzero(self.words(depth)[start:stop] != NO_WORD).astype(np.uint32) + np.uint32(start)

    def check(self):
        if not self.is_checked:
            for depth in range(self.order):
                self.check_range(depth, 0, self.levels[depth].size)
            self.is_checked = True

    def check_range(self, int depth, size_t start, size_t stop):
        """Check that some slots hold valid word indices and that their runs lie in order within the next level."""
        cdef Level level = self.level(depth)[0]
        cdef bint is_top = depth == self.order - 1, broken = False
        cdef word_t vocabulary_size = self.levels[0].size
        cdef const Node* node
        cdef size_t i
        with nogil:
            stop = min(stop, <size_t>level.size)
            if depth == 0:
                for i in range(start, stop):
                    broken |= node_at(&level, i).word != i
            if is_top:
                for i in range(start, stop):
                    broken |= <word_t>(node_at(&level, i).word + 1U) > vocabulary_size
            else:
                broken |= node_at(&level, 0).first_child != 0
                broken |= node_at(&level, level.size).first_child != self.levels[depth + 1].size
                for i in range(start, stop):
                    node = <const Node*>level.cells + i
                    broken |= (
                        (<word_t>(node.word + 1U) > vocabulary_size)
                        | (node.first_child > node[1].first_child)
                        | ((node.word == NO_WORD) & (node.first_child != node[1].first_child))
                    )
        if broken:
            raise ValueError(Message(f"the model's {depth + 1}-grams are damaged", COPY_AGAIN))

    def node_of(self, list ngram not None):
        """As `nodes_of`, for one list of word indices."""
        cdef Match match = Match(0, 0, 0, 0, 0, 0)
        cdef word_t word
        cdef int depth
        self.level(len(ngram) - 1)
        for depth in range(len(ngram)):
            word = ngram[depth]
            if word >= self.levels[0].size or not self.find_many(depth, &word, &match, 1):
                return NO_SLOT
        return match.node

    def nodes_of(self, ngrams):
        """The node of each n-gram, given as a row of word indices; NO_SLOT where it is absent."""
        ngrams = np.ascontiguousarray(ngrams, np.uint32)
        cdef Py_ssize_t i, count = len(ngrams), length = ngrams.shape[1]
        cdef int depth
        self.level(length - 1)
        if ngrams.size >= 2**32 or (count and ngrams.max() >= self.levels[0].size):
            raise ValueError("the n-grams are too many, or have a word outside the vocabulary")
        nodes = np.full(count, NO_WORD, np.uint32)
        room = np.empty(count * sizeof(Match), np.uint8)
        cdef const word_t* words = <const word_t*>address(ngrams, 0)
        cdef node_t* found = <node_t*>writable_address(nodes, 0)
        cdef Match* matches = <Match*>writable_address(room, 0)
        with nogil:
            for i in range(count):
                matches[i].position = i * length - 1
            for depth in range(length):
                for i in range(count):
                    matches[i].position += 1
                count = self.find_many(depth, words, matches, count)
            for i in range(count):
                found[matches[i].position // length] = matches[i].node
        return nodes

    def rows(self, int depth, nodes):
        """The n-gram of each node, as a row of word indices. Fastest where the nodes ascend."""
        self.check()
        ancestors = np.array(nodes, np.uint32)
        cdef Py_ssize_t i, count = len(ancestors)
        if count and ancestors.max() >= self.level(depth).size:
            raise IndexError("a node is outside its level")
        rows = np.empty((count, depth + 1), np.uint32)
        cdef node_t* node = <node_t*>writable_address(ancestors, 0)
        cdef word_t* words = <word_t*>writable_address(rows, 0)
        cdef node_t parent
        cdef int column
        with nogil:
            for column in range(depth, -1, -1):
                parent = 0
                for i in range(count):
                    words[i * (depth + 1) + column] = node_at(&self.levels[column], node[i]).word
                    if column:
                        parent = node[i] = _parent(&self.levels[column - 1], node[i], parent)
        return rows

    def spans(self, int depth, size_t children):
        """Cut a level into (start, stop) ranges of nodes with about `children` children each."""
        cdef const Level* level = self.level(depth)
        cdef node_t total = self.level(depth + 1).size
        cuts = {_parent(level, child, 0) for child in range(children, total, children)}
        cuts = sorted(cuts | {0, level.size})
        return list(zip(cuts, cuts[1:]))


cdef inline node_t _parent(const Level* level, node_t child, node_t guess) noexcept nogil:
    cdef const Node* nodes = <const Node*>level.cells
    cdef size_t low = guess, high, middle, step = 1
    if nodes[low].first_child > child:
        low = 0
    # Gallop from the guess, which is usually right or just short.
    low += nodes[low + 1].first_child <= child
    high = low + 1
    while nodes[high].first_child <= child:
        low = high
        high = min(high + step, <size_t>level.size)
        step *= 2
    while high - low > 1:
        middle = (low + high) // 2
        if nodes[middle].first_child <= child:
            low = middle
        else:
            high = middle
    return low
