"""Scoring, for every estimator and every layout."""

from libc.string cimport memcpy

from .base cimport LEAD, NO_WORD
from .store cimport BACKOFF, STUPID

cdef enum:
    SPAN = 512  # positions scored together: their working set fits the first-level cache


cdef inline float _fall_back(
    Store store, float logprob, int length, int history, int context_length, float context_backoff
) noexcept nogil:
    """Correct a backed-off score for the estimators that ARPA's rule does not describe."""
    if length > history:
        return logprob
    if store.fallback == STUPID:
        return logprob + store.fallback_value * (history + 1 - length)
    return context_backoff if context_length >= history else store.fallback_value


cdef void score_stream(
    Store store, const word_t* words, Py_ssize_t count, float* logprobs, uint8_t* lengths
) noexcept nogil:
    cdef float span_logprobs[SPAN + 1]
    cdef uint8_t span_lengths[SPAN + 1]
    cdef Py_ssize_t done = 0, overlap, size
    while done < count:
        overlap = min(done, <Py_ssize_t>store.order - 1)
        size = min(count - done, SPAN - overlap)
        _score_span(store, words + done - overlap, overlap + size, span_logprobs, span_lengths)
        memcpy(logprobs + done, span_logprobs + overlap, size * sizeof(float))
        memcpy(lengths + done, span_lengths + overlap, size)
        done += size


cdef void _score_span(
    Store store, const word_t* stream, int count, float* logprobs, uint8_t* lengths
) noexcept nogil:
    # A level at a time, not a word at a time, so that the cache misses of all positions overlap.
    cdef word_t words[SPAN + 1]
    cdef uint8_t is_scored[SPAN + 1]
    cdef float context_backoffs[SPAN + 1]
    cdef Match matches[SPAN]
    cdef Match match
    cdef Py_ssize_t i, position, kept, found = 0
    cdef int length = 1, history = 0, order = store.order

    # Last position first: a word then has its match before its context's backoff is added.
    for position in range(count - 1, -1, -1):
        words[position] = stream[position] & ~LEAD
        is_scored[position] = stream[position] < LEAD
        lengths[position] = 0
        logprobs[position] = 0
        matches[found].position = position
        found += stream[position] != NO_WORD
    is_scored[count] = lengths[count] = 0
    logprobs[count] = 0

    found = store.extend(0, words, matches, found)
    while found and length < order:
        kept = 0
        for i in range(found):
            match = matches[i]
            position = match.position
            logprobs[position] = match.logprob
            lengths[position] = length
            logprobs[position + 1] += match.backoff
            context_backoffs[position + 1] = match.backoff
            # An n-gram can be stored only if both its context and its suffix are.
            matches[kept].position = position + 1
            matches[kept].node, matches[kept].begin, matches[kept].end = match.node, match.begin, match.end
            kept += (lengths[position + 1] == length) & is_scored[position + 1] & (match.begin != match.end)
        found = store.extend(length, words, matches, kept)
        length += 1
    for i in range(found):
        logprobs[matches[i].position] = matches[i].logprob
        lengths[matches[i].position] = length

    if store.fallback != BACKOFF:
        for position in range(count):
            if position and is_scored[position]:
                logprobs[position] = _fall_back(
                    store, logprobs[position], lengths[position], history, lengths[position - 1],
                    context_backoffs[position],
                )
            history = min((history if is_scored[position] else 0) + (stream[position] != NO_WORD), order - 1)


cdef float step(Store store, const Context* before, word_t word, Context* after, int* length) noexcept nogil:
    cdef word_t words[MAX_ORDER]
    cdef Match* matches = after.matches
    cdef int depth, found = 1, last = before.length
    for depth in range(last):
        words[depth] = before.words[depth]
    words[last] = word
    matches[0].position = last
    for depth in range(1, last + 1):
        matches[depth] = before.matches[depth - 1]
        matches[depth].position = last
        store.hint(depth, words, matches + depth)

    store.extend(0, words, matches, 1)
    while found <= last and store.extend(found, words, matches + found, 1):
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
        after.words[depth] = words[last + 1 - found + depth]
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
