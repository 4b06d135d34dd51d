from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memmove

from .._runtime.base cimport LEAD, NO_WORD, node_t, word_t

# Terms for every layout:
#   word       in code, a word index: a token's position in the vocabulary
#   depth      an n-gram's order less one. A level is all the n-grams of one depth, and a node is a slot in it.
#   run        the adjacent slots that hold one context's children: "a b" and "a c" are the run of "a"
#   hole       an unused slot in a run, whose word is NO_WORD
#   lead slot  the entry that opens each sentence in a stream of words, as context only: [LEAD | <s>, a, b, </s>].
#              It is NO_WORD for a sentence without <s>.


cdef struct Match:
    # An n-gram that a store holds.
    uint32_t position  # of its last word, in the stream being scored
    node_t node
    node_t begin       # the run of its children, in the next level; meaningless at the top order
    node_t end
    float logprob
    float backoff      # meaningless at the top order


cpdef enum Fallback:
    # What a word scores when the n-gram with its whole context is absent.
    BACKOFF   # the longest match, times the weights of the longer contexts: as in ARPA
    STUPID    # the longest match, times a fixed factor for each word of context dropped
    ADDITIVE  # the context's own "backoff", or a fixed value if the context is absent too


cdef enum:
    SPAN = 512       # positions scored together
    SPARE = 3        # entries past the end of the results that scoring may overwrite
    SHORT_SPAN = 64  # below this, the time goes to the delay of each read, so each is started as early as can be
    IN_FLIGHT = 32   # look-ups prefetched and not yet probed
    BURST = 8        # look-ups prefetched together, so that their page-table walks overlap too


cdef struct Scores:
    # By position. What is written for a lead slot means nothing.
    float* logprobs            # by ARPA's rule
    uint8_t* lengths           # of the longest match
    float* context_backoffs    # of the longest context


cdef class Store:
    # Every prefix and every suffix of a stored n-gram is stored.
    cdef readonly int order
    cdef readonly Fallback fallback
    cdef readonly float fallback_value

    # A look-up has two halves, so that many can wait for memory together. `match` starts as a context (none
    # at depth 0) with the position of the word to follow it. `prefetch_ngram` starts the reads, and may keep
    # its own state in `node`, `begin` and `end`. `find_ngram` says whether the level holds the longer n-gram,
    # and if so makes `match` describe it.
    cdef void prefetch_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil
    cdef bint find_ngram(self, int depth, const word_t* words, Match* match) noexcept nogil
    # Many look-ups in one level, each with the `node` of its n-gram's suffix if the layout needs that. Those that
    # are found move to the front, in order; returns how many.
    cdef Py_ssize_t find_many(self, int depth, const word_t* words, Match* matches, Py_ssize_t count) noexcept nogil
    # Score up to SPAN words of a stream. A layout passes its look-up's steps to `walk_levels`, which inlines them.
    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil

    # Copy a range of slots, holes included, or describe one node. Hashed stores can do neither.
    cdef void read(self, int depth, node_t begin, node_t end, word_t* words, float* logprobs) noexcept nogil
    cdef void describe(self, int depth, node_t node, Match* match) noexcept nogil


cdef struct Outcome:
    # Of comparing one window of slots. Each is 0 or 1, and computed without branches: no predictor could guess them.
    size_t is_possible    # the n-gram is in the window, or may be outside it
    size_t is_unfinished  # it is not in the window, but is still possible


# The steps of a look-up, whose state is the `node`, `begin` and `end` of `match`.
#   Prefetch  is as `Store.prefetch_ngram`. In the kernel, `node` starts as that of the n-gram's suffix.
#   Probe     compares one window of slots, and changes only `node`: to the n-gram's, if it is there.
#   MoveOn    follows an unfinished Probe. It chooses the next window, and prefetches it.
#   Describe  is as `Store.describe`, and must accept node 0. A unigram needs no Probe: its node is its word.
ctypedef void (*Prefetch)(void* layout, int depth, const word_t* words, Match* match) noexcept nogil
ctypedef Outcome (*Probe)(void* layout, int depth, const word_t* words, Match* match) noexcept nogil
ctypedef void (*MoveOn)(void* layout, int depth, const word_t* words, Match* match, int probes) noexcept nogil
ctypedef void (*Describe)(void* layout, int depth, node_t node, Match* match) noexcept nogil


cdef inline bint find_one(
    void* layout, Probe probe, MoveOn move_on, Describe describe, int depth, const word_t* words, Match* match
) noexcept nogil:
    """`Store.find_ngram`, from a layout's steps."""
    if depth == 0:
        describe(layout, 0, words[match.position], match)
        return True
    cdef Outcome outcome = probe(layout, depth, words, match)
    cdef int probes = 1
    while outcome.is_unfinished:
        move_on(layout, depth, words, match, probes)
        outcome = probe(layout, depth, words, match)
        probes += 1
    if outcome.is_possible:
        describe(layout, depth, match.node, match)
    return outcome.is_possible


cdef inline Py_ssize_t find_level(
    void* layout, Prefetch prefetch, Probe probe, MoveOn move_on, Describe describe,
    int depth, const word_t* words, Match* matches, Py_ssize_t count,
) noexcept nogil:
    """`Store.find_many`, from a layout's steps."""
    cdef Py_ssize_t i, start = 0, kept = 0
    cdef Match* hit
    cdef Match* end
    while start < count:
        hit, end = matches + start, matches + min(start + SPAN, count)
        start += SPAN
        if depth:
            end = _search_level(layout, prefetch, probe, move_on, depth, words, hit, end, True, NO_WORD)
        else:
            for i in range(end - hit):
                prefetch(layout, 0, words, hit + i)
                hit[i].node = words[hit[i].position]
        while hit < end:
            matches[kept].position = hit.position
            describe(layout, depth, hit.node, matches + kept)
            kept += hit.position != NO_WORD
            hit += 1
    return kept


# The scoring kernel goes a level at a time, so that the cache misses of all positions overlap. No pass branches on
# what it finds: it always writes the next entry of a list, and then adds 0 or 1 to the list's length.

cdef inline void walk_levels(
    void* layout, Prefetch prefetch, Probe probe, MoveOn move_on, Describe describe,
    int order, const word_t* stream, int count, Scores scores,
) noexcept nogil:
    cdef word_t words[SPAN]
    cdef Match lookups[SPAN + 1]
    cdef Match* lookup = lookups
    cdef Match* hit
    cdef Match* hits_end = lookups
    cdef Match found = Match(0, 0, 0, 0, 0, 0)
    cdef size_t position, suffix = 0
    cdef node_t suffix_node = 0
    cdef size_t is_long = count // SHORT_SPAN
    cdef int depth

    for position in range(<size_t>count):
        words[position] = stream[position] & ~LEAD if stream[position] != NO_WORD else 0
        found.position = position
        prefetch(layout, 0, words, &found)

    # Every list has the last position first, so that a word's logprob is set before a backoff is added to it.
    scores.logprobs[count] = scores.logprobs[count + 2] = 0
    position = count
    while position:
        position -= 1
        if stream[position] == NO_WORD:
            scores.logprobs[position] = scores.lengths[position] = suffix = 0
            continue
        describe(layout, 0, words[position], &found)
        _set_score(scores, position, 0, &found)
        if order > 1:
            lookup.node, suffix_node = suffix_node, words[position]
            lookup = _extend(layout, prefetch, 0, words, position, suffix, &found, scores, lookup, is_long)
        suffix = position if stream[position] < LEAD else 0

    for depth in range(1, order):
        if lookup == lookups:
            return
        hits_end = _search_level(layout, prefetch, probe, move_on, depth, words, lookups, lookup, is_long, count + 1)
        if depth + 1 == order:
            break
        hit, lookup, suffix = lookups, lookups, 0
        while hit < hits_end:
            position = hit.position
            describe(layout, depth, hit.node, &found)
            _set_score(scores, position, depth, &found)
            lookup.node, suffix_node = suffix_node, hit.node
            lookup = _extend(layout, prefetch, depth, words, position, suffix, &found, scores, lookup, is_long)
            suffix = position
            hit += 1

    hit = lookups
    while hit < hits_end:
        describe(layout, order - 1, hit.node, &found)
        _set_score(scores, hit.position, order - 1, &found)
        hit += 1


cdef inline void _set_score(Scores scores, size_t position, int depth, const Match* found) noexcept nogil:
    scores.logprobs[position] = found.logprob
    scores.lengths[position] = depth + 1


cdef inline Match* _extend(
    void* layout, Prefetch prefetch, int depth, const word_t* words, size_t position, size_t suffix,
    const Match* context, Scores scores, Match* lookup, size_t is_long,
) noexcept nogil:
    """Take an n-gram as the next word's context: add its backoff, and list the look-up of the longer n-gram."""
    scores.logprobs[position + 1] += context.backoff
    scores.context_backoffs[position + 1] = context.backoff
    lookup.position, lookup.begin, lookup.end = position + 1, context.begin, context.end
    # An n-gram can be stored only if both its context and its suffix are.
    cdef size_t is_candidate = (position + 1 == suffix) & (context.begin != context.end)
    if is_candidate > is_long:  # with `and`, GCC would branch on the unpredictable half first
        prefetch(layout, depth + 1, words, lookup)
    return lookup + is_candidate


cdef inline Match* _search_level(
    void* layout, Prefetch prefetch, Probe probe, MoveOn move_on, int depth, const word_t* words,
    Match* lookups, Match* end, size_t is_long, uint32_t spare_position,
) noexcept nogil:
    """Make a list of look-ups. Those that succeed move to its front, in order; returns where they end."""
    cdef Match* retries[SPAN + 1]
    cdef Match* lookup = lookups
    cdef Match* hit = lookups
    cdef Match* ahead = lookups if is_long else end
    cdef Match* stop
    cdef Match match
    cdef Outcome outcome
    cdef size_t i, kept, left = 0
    cdef int probes = 1
    while lookup < end:
        while ahead < min(end, lookup + IN_FLIGHT):
            prefetch(layout, depth, words, ahead)
            ahead += 1
        stop = min(end, lookup + BURST) if ahead < end else end
        while lookup < stop:
            match = lookup[0]
            outcome = probe(layout, depth, words, &match)
            memmove(hit, lookup, 4 * sizeof(node_t))  # the position and the state
            hit.node, retries[left] = match.node, hit
            hit += outcome.is_possible
            left += outcome.is_unfinished
            lookup += 1

    # An unfinished look-up has kept a place among the hits. If it fails, its scores go to a spare position.
    while left:
        for i in range(left):
            move_on(layout, depth, words, retries[i], probes)
        kept = 0
        for i in range(left):
            lookup = retries[kept] = retries[i]
            outcome = probe(layout, depth, words, lookup)
            lookup.node *= outcome.is_possible
            lookup.position += (spare_position - lookup.position) * (1 - outcome.is_possible)
            kept += outcome.is_unfinished
        left = kept
        probes += 1
    return hit
