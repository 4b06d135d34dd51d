"""Score word indices, a stream or one word at a time, for every estimator and every kind of store."""

from libc.string cimport memcpy

from .._runtime.base cimport LEAD, NO_WORD
from .._stores.store cimport BACKOFF, SPAN, SPARE, STUPID, Scores


cdef inline float _fall_back(
    Store store, float logprob, int length, int history, int context_length, float context_backoff
) noexcept nogil:
    """Correct a backed-off score for stupid backoff and additive smoothing, which ARPA's rule does not describe."""
    if length > history:
        return logprob
    if store.fallback == STUPID:
        return logprob + store.fallback_value * (history + 1 - length)
    return context_backoff if context_length >= history else store.fallback_value


cdef void score_stream(
    Store store, const word_t* words, Py_ssize_t count, float* logprobs, uint8_t* lengths
) noexcept nogil:
    cdef float span_logprobs[SPAN + SPARE]
    cdef uint8_t span_lengths[SPAN + SPARE]
    cdef Py_ssize_t done = min(count, <Py_ssize_t>SPAN), overlap = store.order - 1, size
    _score_span(store, words, done, logprobs, lengths)
    while done < count:
        size = min(count - done, SPAN - overlap)
        _score_span(store, words + done - overlap, overlap + size, span_logprobs, span_lengths)
        memcpy(logprobs + done, span_logprobs + overlap, size * sizeof(float))
        memcpy(lengths + done, span_lengths + overlap, size)
        done += size


cdef inline void _score_span(
    Store store, const word_t* words, int count, float* logprobs, uint8_t* lengths
) noexcept nogil:
    cdef float context_backoffs[SPAN + SPARE]
    cdef int i, history = 0
    store.score_span(words, count, Scores(logprobs, lengths, &context_backoffs[0]))
    if store.fallback == BACKOFF:
        return
    for i in range(count):
        if i and words[i] < LEAD:
            logprobs[i] = _fall_back(store, logprobs[i], lengths[i], history, lengths[i - 1], context_backoffs[i])
        history = min((history if words[i] < LEAD else 0) + (words[i] != NO_WORD), store.order - 1)


cdef float step(Store store, const Context* before, word_t word, Context* after, int* length) noexcept nogil:
    cdef Match guess
    cdef int depth
    start_step(store, before, word, after)
    cdef float logprob = finish_step(store, before, after, length)
    # Prefetch for the next call. Its word is unknown, but most nodes have few children, so any word lands near it.
    for depth in range(after.length):
        guess = after.matches[depth]
        guess.position = 0
        store.prefetch_ngram(depth + 1, after.words, &guess)
    return logprob


cdef void start_step(Store store, const Context* before, word_t word, Context* after) noexcept nogil:
    cdef word_t* words = after.words
    cdef Match* matches = after.matches
    cdef int depth, last = before.length
    for depth in range(last):
        words[depth] = before.words[depth]
    words[last] = word
    matches[0].position = last
    store.prefetch_ngram(0, words, matches)
    for depth in range(1, last + 1):
        matches[depth] = before.matches[depth - 1]
        matches[depth].position = last
        store.prefetch_ngram(depth, words, matches + depth)


cdef float finish_step(Store store, const Context* before, Context* after, int* length) noexcept nogil:
    cdef word_t* words = after.words
    cdef Match* matches = after.matches
    cdef int depth, found = 1, last = before.length
    store.find_ngram(0, words, matches)
    while found <= last and store.find_ngram(found, words, matches + found):
        found += 1
    length[0] = found
    cdef float logprob = matches[found - 1].logprob
    for depth in range(found - 1, last):
        logprob += before.matches[depth].backoff

    after.history = 0
    if store.fallback != BACKOFF:
        after.history = min(before.history + 1, store.order - 1)
        logprob = _fall_back(
            store, logprob, found, before.history, last, before.matches[last - 1].backoff if last else 0
        )

    # Forget words that cannot matter, so that more states compare equal.
    found = min(found, store.order - 1)
    while found and matches[found - 1].begin == matches[found - 1].end and matches[found - 1].backoff == 0:
        found -= 1
    after.length = found
    for depth in range(found):
        words[depth] = words[last + 1 - found + depth]
    return logprob


cdef void context_after(Store store, const word_t* words, Py_ssize_t count, Context* context) noexcept nogil:
    cdef Context before
    cdef Py_ssize_t position
    cdef int length
    context.length = context.history = 0
    for position in range(max(count - store.order + 1, 0), count):
        if words[position] != NO_WORD:
            memcpy(&before, context, context_size(store.order))
            step(store, &before, words[position] & ~LEAD, context, &length)
