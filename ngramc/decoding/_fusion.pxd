cimport cython
from libc.stdint cimport uint32_t, uint64_t, uint8_t

from .._runtime.base cimport Scratch, node_t, word_t
from .._scoring.kernel cimport Context
from .._stores.store cimport Store
from .._text.vocabulary cimport Vocabulary
from ._lexicon cimport Lexicon

cdef extern from *:
    const uint32_t NONE "0xFFFFFFFFu"

cdef enum:
    FIRST_BYTES = 1 << 15  # of a search's buffers, since growing one takes the GIL


cdef struct Label:
    const uint8_t* spelling
    const word_t* tokens
    uint32_t byte_count, token_count, letters
    bint is_blank, starts_word, stands_alone


cdef struct Hypothesis:
    double acoustic  # the natural log probability of all its alignments
    double bonus     # the weighted score of the model, beta and hotwords, for the words that have ended
    double score     # those two, and an estimate for the word that has not
    double logprob   # the model's own score
    uint64_t text    # a hash of the whole text
    uint64_t recent  # a hash of all that later scores depend on: the model's context and the unfinished word
    uint32_t last    # the last frame's label, or NONE after a blank
    uint32_t context   # its place in `Fusion.contexts`
    uint32_t emission  # its last, in `Search.emissions`
    uint32_t end       # the frame after that emission
    uint32_t letters   # in the unfinished word
    node_t prefix, hot_prefix  # the unfinished word in the two lexicons
    uint8_t has_text, is_after_space, is_new  # the last: this frame's label is a new emission


cdef struct Emission:
    # A label in a hypothesis's text. Hypotheses share the emissions that they start with.
    uint32_t previous, label, frame, previous_end


@cython.final
cdef class Alphabet:
    cdef Store store
    cdef Vocabulary vocabulary
    cdef Lexicon lexicon
    cdef Label* labels
    cdef uint32_t size
    cdef bint scores_labels
    cdef word_t space
    cdef list texts, owned


@cython.final
cdef class Fusion:
    cdef Alphabet alphabet
    cdef Lexicon hotwords
    cdef double alpha  # for a log10 probability
    cdef double beta, unknown_offset, hotword_weight, unknown_estimate
    cdef Scratch contexts, spare_contexts, emissions
    cdef size_t context_count, context_bytes

    cdef int end_word(self, Hypothesis* hypothesis) except -1 nogil
    # These two also bring `score` up to date. If the label starts a word or stands alone, call `end_word` first.
    cdef int add_label(self, Hypothesis* hypothesis, const Label* label) except -1 nogil
    cdef int end_text(self, Hypothesis* hypothesis) except -1 nogil
    # Free the contexts of all other hypotheses, if they have become many.
    cdef int keep_contexts(self, Hypothesis* beam, size_t count) except -1 nogil

    cdef inline Context* context(self, size_t index) noexcept nogil
    cdef int add_token(self, Hypothesis* hypothesis, word_t word, bint is_hot) except -1 nogil
    cdef word_t unfinished_word(self, const Hypothesis* hypothesis) except? 0 nogil
    cdef int add_letters(self, Hypothesis* hypothesis, const Label* label) except -1 nogil
    cdef inline double estimate(self, const Hypothesis* hypothesis) noexcept nogil


cdef inline uint64_t mix(uint64_t hashed, uint64_t value) noexcept nogil:
    hashed = (hashed + value + 1) * 0x9E3779B97F4A7C15ULL
    return hashed ^ hashed >> 32


cdef inline uint64_t future_of(const Hypothesis* hypothesis) noexcept nogil:
    """Equal for hypotheses to which later frames will add the same."""
    cdef uint64_t in_word = 2 * (hypothesis.letters != 0) + hypothesis.is_after_space
    return mix(mix(hypothesis.recent, <uint64_t>hypothesis.hot_prefix << 32 | hypothesis.last), in_word)
