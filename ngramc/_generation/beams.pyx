"""Beam search."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, log
from libc.stdint cimport uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from .._runtime.base cimport NO_WORD, Scratch, node_t, reserve, to_log, word_t
from .._scoring.kernel cimport Context, context_size, step
from .._scoring.scorer cimport Scorer, check_file, framing_for
from .detokenizer cimport Detokenizer
from .prediction cimport Candidate, Predictor, Ranking, WordFilter
from .successors cimport BackoffLevels, Successors, precedes


cdef struct Path:
    # A hypothesis: its parent, followed by one word.
    double logprob
    double score     # what it is ranked by
    size_t parent    # an index in `_Search.paths`
    uint32_t length  # with </s>, if it has one
    word_t word


cdef int _compare(const void* first, const void* second) noexcept nogil:
    cdef const Path* left = <const Path*>first
    cdef const Path* right = <const Path*>second
    if left.score == right.score and left.parent != right.parent:
        return -1 if left.parent < right.parent else 1
    return -1 if precedes(left.score, left.word, right.score, right.word) else left != right


@cython.final
cdef class _Best:
    """Keeps the best `limit` of the paths that it is offered."""

    cdef Scratch scratch
    cdef Path* paths
    cdef size_t count, limit
    cdef double floor  # a path must score above this to be kept

    def __cinit__(self, size_t limit):
        self.scratch, self.limit, self.floor = Scratch(), limit, -INFINITY

    cdef int offer(self, Path path) except -1 nogil:
        self.paths = <Path*>reserve(self.scratch, (self.count + 1) * sizeof(Path))
        self.paths[self.count] = path
        self.count += 1
        if self.count == 2 * self.limit:
            self.sort()
        return 0

    cdef void sort(self) noexcept nogil:
        if self.count:
            qsort(self.paths, self.count, sizeof(Path), _compare)
        if self.count >= self.limit:
            self.count, self.floor = self.limit, self.paths[self.limit - 1].score


@cython.final
cdef class _Search:
    cdef Predictor predictor
    cdef Successors successors
    cdef size_t width, stride
    cdef double length_penalty
    cdef _Best extended, finished
    cdef Scratch path_scratch, contexts, next_contexts
    cdef Path* paths  # all that were ever in the beam
    cdef size_t first, stop  # the current beam is paths[first:stop], best first

    def __cinit__(self, Predictor predictor, size_t width, double length_penalty):
        self.predictor, self.successors = predictor, predictor.successors
        self.width, self.length_penalty = width, length_penalty
        self.stride = context_size(self.successors.store.order)
        # At most `width` extensions are </s>, so twice as many always leave a full beam.
        self.extended, self.finished = _Best(2 * width), _Best(width)
        self.path_scratch, self.contexts, self.next_contexts = Scratch(), Scratch(), Scratch()

    cdef int begin(self, const Context* prompt) except -1:
        memcpy(reserve(self.contexts, self.stride), prompt, self.stride)
        return self._keep(Path(0, 0, 0, 0, NO_WORD))

    cdef int _keep(self, Path path) except -1 nogil:
        self.paths = <Path*>reserve(self.path_scratch, (self.stop + 1) * sizeof(Path))
        self.paths[self.stop] = path
        self.stop += 1
        return 0

    cdef inline const Context* _context(self, size_t path) noexcept nogil:
        return <const Context*>(<const char*>self.contexts.data + (path - self.first) * self.stride)

    cdef double score(self, double logprob, uint32_t length) noexcept nogil:
        """Ranks as logprob / length ** length_penalty does, and cannot overflow."""
        return self.length_penalty * log(max(length, 1U)) - log(max(-logprob, 1e-300))

    cdef int finish(self, Path path) except -1 nogil:
        path.score = self.score(path.logprob, path.length)
        return self.finished.offer(path)

    cdef int _extend(self, size_t parent) except -1 nogil:
        cdef BackoffLevels levels
        cdef Ranking ranking
        cdef Candidate candidate
        cdef const Context* context = self._context(parent)
        self.successors.find_levels(context, context.length, False, &levels)
        self.predictor.ranker.start(&ranking, &levels, WordFilter(0, self.successors.size, True))
        cdef double logprob, base = self.paths[parent].logprob - to_log(self.predictor.total(&levels))
        cdef node_t taken = 0
        while taken <= self.width and self.predictor.ranker.take(&ranking, &candidate):
            logprob = base + candidate.logprob
            if logprob <= self.extended.floor:
                break
            self.extended.offer(Path(logprob, logprob, parent, self.paths[parent].length + 1, candidate.word))
            taken += 1
        return 0

    cdef int advance(self) except -1 nogil:
        """Lengthen the beam by a word, into `next_contexts`. Only the best `width` paths may end with </s>."""
        cdef size_t i, kept = 0, stop = self.stop
        cdef Path path
        cdef char* contexts
        cdef Context* following
        cdef int length
        self.extended.count, self.extended.floor = 0, -INFINITY
        for i in range(self.first, stop):
            self._extend(i)
        self.extended.sort()
        for i in range(self.extended.count):
            path = self.extended.paths[i]
            if path.word == self.successors.eos:
                if i < self.width:
                    self.finish(path)
            elif kept < self.width:
                contexts = <char*>reserve(self.next_contexts, (kept + 1) * self.stride)
                following = <Context*>(contexts + kept * self.stride)
                step(self.successors.store, self._context(path.parent), path.word, following, &length)
                self._keep(path)
                kept += 1
        self.first = stop
        self.finished.sort()
        return 0

    cdef bint can_improve(self, uint32_t max_tokens) noexcept:
        if self.first == self.stop:
            return False
        cdef Path best = self.paths[self.first]
        return self.score(best.logprob, max_tokens if self.length_penalty > 0 else best.length) > self.finished.floor

    cdef object detokenize(self, Path path, Detokenizer detokenizer):
        if path.word == self.successors.eos:
            path = self.paths[path.parent]
        cdef size_t count = path.length
        cdef word_t* words = <word_t*>reserve(self.next_contexts, count * sizeof(word_t))
        while path.length:
            words[path.length - 1] = path.word
            path = self.paths[path.parent]
        return detokenizer.detokenize(words, count)


def search(
    Predictor predictor not None,
    Detokenizer detokenizer not None,
    Scorer scorer not None,
    prompt,
    bint bos,
    uint32_t width,
    uint32_t max_tokens,
    double length_penalty,
):
    """The best `width` continuations found, each with its logprob. `width` is at least 1."""
    cdef _Search beam = _Search(predictor, width, length_penalty)
    cdef Context context
    cdef size_t i
    cdef uint32_t length = 0
    scorer.read_context(predictor.successors.store, prompt, framing_for(bos, False), &context)
    beam.begin(&context)
    while length < max_tokens and beam.can_improve(max_tokens):
        with nogil:
            beam.advance()
        beam.contexts, beam.next_contexts = beam.next_contexts, beam.contexts
        length += 1
        PyErr_CheckSignals()
    if length == max_tokens:
        for i in range(beam.first, beam.stop):
            beam.finish(beam.paths[i])
        beam.finished.sort()
    check_file(scorer, beam.stop)
    return [
        (beam.detokenize(beam.finished.paths[i], detokenizer), beam.finished.paths[i].logprob)
        for i in range(beam.finished.count)
    ]
