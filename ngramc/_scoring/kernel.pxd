from libc.stdint cimport uint8_t

from .._runtime.base cimport MAX_ORDER, word_t
from .._stores.store cimport Match, Store


cdef enum:
    STEPS = 128


cdef struct Context:
    # As much of a history as can affect the next word's score, like KenLM's State.
    int length   # of the longest suffix that matters
    int history  # words seen, up to order - 1; stays 0 in a BACKOFF store, which does not need it
    word_t words[MAX_ORDER]   # that suffix
    Match matches[MAX_ORDER]  # of its last word, last two words...; only `order` entries need be allocated


# Score every word of a stream. Outputs at lead slots are meaningless. Both arrays need SPARE extra entries.
cdef void score_stream(
    Store store, const word_t* words, Py_ssize_t count, float* logprobs, uint8_t* lengths
) noexcept nogil

# Score one word, giving the length of its match and the context that follows. `after` must not be `before`.
cdef float step(Store store, const Context* before, word_t word, Context* after, int* length) noexcept nogil

# As `step`, for up to STEPS contexts, each with its own word. It goes a level at a time, so that their reads overlap.
# Every context must be allocated for the store's order.
cdef void step_many(
    Store store, const Context** before, const word_t* words, int count, Context** after, double* logprobs
) noexcept nogil

# The context at the end of one sentence of a stream, lead slot included.
cdef void context_after(Store store, const word_t* words, Py_ssize_t count, Context* context) noexcept nogil


cdef inline size_t context_size(int order) noexcept nogil:
    return sizeof(Context) - (MAX_ORDER - order) * sizeof(Match)
