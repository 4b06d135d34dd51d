"""Choose between each typed word and its candidates, by the model's score of the words around it."""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free, malloc

from .._runtime.base cimport LEAD, MAX_ORDER, NO_WORD, word_t
from .._scoring.kernel cimport Context, context_after, step
from .._scoring.scorer cimport Scorer, check_file
from .._stores.store cimport Store

cdef double NAME_BONUS = 1.5  # log10 of how much likelier a capital within a sentence makes it that a word is meant
cdef double trust = 0.8  # the weight of the models' scores, which overstate their evidence against what is rare
TRUST = trust
cdef double LOG_HALF = -0.30103
cdef double BEAM = 3.5   # a candidate that falls this far behind the typed word is given up
cdef double SLACK = 0.4  # about the most that a candidate gains once the model's context has moved past it


@cython.final
cdef class Piece:
    """A token of typed text. Each candidate is a word index, its slip's log10 chance, and a spelling."""

    cdef word_t word
    cdef list candidates
    cdef readonly Py_ssize_t start, end  # of its letters, in its chunk
    cdef double prior                    # log10 of the odds that it is meant, before its context is seen
    cdef bint may_be_name

    def __cinit__(
        self, word_t word, list candidates=None, Py_ssize_t start=0, Py_ssize_t end=0, double prior=0,
        bint may_be_name=False,
    ):
        self.word, self.candidates, self.start, self.end = word, candidates, start, end
        self.prior, self.may_be_name = prior, may_be_name


@cython.final
cdef class Line:
    """`chunks` holds, for each run of characters between spaces, its pieces and whether it ends a sentence."""

    cdef Scorer scorer
    cdef Store store
    cdef word_t* words  # a stream, with a lead slot for each sentence and one at the end
    cdef list places    # for each of `words`, None or its piece, its chunk's number and its prior

    def __cinit__(self, Scorer scorer not None, list chunks not None, bint bos):
        cdef tuple pieces
        cdef Piece piece
        cdef bint ends, in_sentence = False
        cdef Py_ssize_t number = 0, size = 2
        cdef Context context, after
        cdef int length
        for pieces, _ in chunks:
            size += len(pieces) + 1
        self.scorer, self.store, self.places = scorer, scorer._store, []
        self.words = <word_t*>malloc(size * sizeof(word_t))
        if not self.words:
            raise MemoryError
        self._append(LEAD | scorer._vocabulary.bos if bos else NO_WORD, None)
        for pieces, ends in chunks:
            for piece in pieces:
                prior = piece.prior + NAME_BONUS * (in_sentence and piece.may_be_name)
                self._append(piece.word, (piece, number, prior) if piece.candidates else None)
            number, in_sentence = number + 1, not ends
            if ends:  # a model trained on a sentence a line has never seen what follows a full stop
                self._context_before(len(self.places), &context)
                if step(self.store, &context, scorer._vocabulary.eos, &after, &length) > LOG_HALF:
                    self._append(LEAD | scorer._vocabulary.bos, None)
        self.words[len(self.places)] = NO_WORD

    def __dealloc__(self):
        free(self.words)

    cdef int _append(self, word_t word, tuple place) except -1:
        self.words[len(self.places)] = word
        self.places.append(place)
        return 0

    cdef void _context_before(self, Py_ssize_t place, Context* context) noexcept:
        cdef word_t window[MAX_ORDER + 1]
        cdef Py_ssize_t i, start = place - 1
        while not self.words[start] & LEAD and start > place - self.store.order:
            start -= 1
        for i in range(start, place):
            window[i - start] = self.words[i]
        if not window[0] & LEAD:
            window[0] = NO_WORD
        context_after(self.store, window, place - start, context)

    cdef double _total(
        self, const Context* before, Py_ssize_t place, word_t word, double total, double* sums, double least
    ) noexcept:
        """`total` plus the scores that `word` affects at `place`, or -inf once that cannot reach `least`.

        With no `least`, the running totals are written to `sums`. Otherwise they are those to keep up with.
        """
        cdef Context contexts[2]
        cdef int i, length
        for i in range(self.store.order):
            total += trust * step(self.store, before, word, &contexts[i & 1], &length)
            before, word = &contexts[i & 1], self.words[place + i + 1]
            if least == -INFINITY:
                sums[i] = total
            elif total <= least or total < sums[i] - (SLACK if before.length <= i else BEAM):
                return -INFINITY
            if word & LEAD:
                break
        return total

    cdef tuple _proposal(self, Py_ssize_t place):
        """If a candidate beats the word at `place`: the gain in log10 probability, the place and the candidate."""
        cdef double sums[MAX_ORDER]
        cdef Context before
        cdef tuple candidate, chosen = None, entry = self.places[place]
        self._context_before(place, &before)
        cdef double own = self._total(&before, place, self.words[place], entry[2], sums, -INFINITY)
        cdef double total, best = max(own, -1e30)
        for candidate in (<Piece>entry[0]).candidates:
            if <double>candidate[1] > best:
                total = self._total(&before, place, candidate[0], candidate[1], sums, best)
                if total > best:
                    best, chosen = total, candidate
        return None if chosen is None else (best - own, place, chosen)

    def corrections(self):
        """A chunk's number, a piece and its new spelling for each correction, the last in the line first.

        The surest are made first, and their neighbours are scored again in the new context.
        """
        cdef Py_ssize_t place, size = len(self.places), reach = self.store.order - 1
        cdef list made = [], proposals
        undecided = range(size)
        while undecided:
            proposals = [self._proposal(place) for place in undecided if self.places[place] is not None]
            undecided = set()
            for _, place, candidate in sorted(filter(None, proposals), reverse=True):
                if place not in undecided:
                    piece, number, _ = self.places[place]
                    made.append((place, number, piece, candidate[2]))
                    self.words[place], self.places[place] = candidate[0], None
                    undecided.update(range(max(place - reach, 0), min(place + reach + 1, size)))
        check_file(self.scorer, size)
        return [each[1:] for each in sorted(made, reverse=True)]

    def next_logprobs(self, list words not None):
        """The log10 probability of each of these word indices after the line."""
        cdef Context before, after
        cdef int length
        self._context_before(len(self.places), &before)
        logprobs = [step(self.store, &before, word, &after, &length) for word in words]
        check_file(self.scorer, len(words))
        return logprobs
