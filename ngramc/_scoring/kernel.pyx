"""Score word indices, a stream or one word at a time, for every estimator and every kind of store."""

from libc.string cimport memcpy

from .._runtime.base cimport LEAD, MAX_ORDER, NO_WORD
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
    cdef word_t words[2 * MAX_ORDER]
    cdef Match* matches = after.matches
    cdef Match guess
    cdef int depth, found = 0, last = before.length
    _append(store, before, word, words)
    for depth in range(last + 1):
        if depth:
            matches[depth] = before.matches[depth - 1]
        matches[depth].position = last
        store.prefetch_ngram(depth, words, matches + depth)
    while found <= last and store.find_ngram(found, words, matches + found):
        found += 1
    length[0] = found
    cdef float logprob = _finish_step(store, before, words, found, after)
    # Prefetch for the next call. Its word is unknown, but most nodes have few children, so any word lands near it.
    for depth in range(after.length):
        guess = after.matches[depth]
        guess.position = 0
        store.prefetch_ngram(depth + 1, after.words, &guess)
    return logprob


cdef void step_many(
    Store store, const Context** before, const word_t* words, int count, Context** after, double* logprobs
) noexcept nogil:
    cdef word_t rows[(STEPS + 1) * MAX_ORDER]  # each context's words, and then its new one
    cdef Match lookups[STEPS]
    cdef int found[STEPS]
    cdef Match* hit
    cdef size_t i, listed, hits, left = count, depth = 0
    for i in range(<size_t>count):
        _append(store, before[i], words[i], rows + i * MAX_ORDER)
        lookups[i].position = i * MAX_ORDER + before[i].length
    while left:
        hits, left = store.find_many(depth, rows, lookups, left), 0
        for listed in range(hits):
            hit = lookups + listed
            i = hit.position // MAX_ORDER
            after[i].matches[depth], found[i] = hit[0], depth + 1
            lookups[left].position, lookups[left].node = hit.position, hit.node
            lookups[left].begin, lookups[left].end = before[i].matches[depth].begin, before[i].matches[depth].end
            left += depth < before[i].length
        depth += 1
    for i in range(<size_t>count):
        logprobs[i] = _finish_step(store, before[i], rows + i * MAX_ORDER, found[i], after[i])


# Words are copied `order - 1` at a time, however many matter, because a length that varies would be mispredicted.

cdef inline void _append(Store store, const Context* before, word_t word, word_t* words) noexcept nogil:
    memcpy(words, before.words, (store.order - 1) * sizeof(word_t))
    words[before.length] = word


cdef inline float _finish_step(
    Store store, const Context* before, const word_t* words, int found, Context* after
) noexcept nogil:
    """The last word's score, from the `found` matches in `after`, which then becomes the context that follows."""
    cdef const Match* matches = after.matches
    cdef int depth, last = before.length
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
    memcpy(after.words, words + last + 1 - found, (store.order - 1) * sizeof(word_t))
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
