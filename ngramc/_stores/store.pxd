from libc.stdint cimport uint32_t, uint8_t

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
    SPAN = 256  # positions scored together: the lines that they prefetch fit the first-level cache
    SPARE = 3   # entries past the end of the results that scoring may overwrite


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
    # Score up to SPAN words of a stream. A layout overrides this only so that `walk_levels` inlines its look-ups.
    cdef void score_span(self, const word_t* stream, int count, Scores scores) noexcept nogil

    # Copy a range of slots, holes included, or describe one node. Hashed stores can do neither.
    cdef void read(self, int depth, node_t begin, node_t end, word_t* words, float* logprobs) noexcept nogil
    cdef void describe(self, int depth, node_t node, Match* match) noexcept nogil


ctypedef void (*Prefetch)(void* layout, int depth, const word_t* words, Match* match) noexcept nogil
ctypedef bint (*Find)(void* layout, int depth, const word_t* words, Match* match) noexcept nogil
# An optional pass over a level's prefetched look-ups, for a layout that needs more than one read to find a word.
ctypedef void (*Refine)(void* layout, int depth, const word_t* words, Match* matches, int count) noexcept nogil


cdef inline void walk_levels(
    void* layout, Prefetch prefetch, Refine refine, Find find, int order, const word_t* stream, int count, Scores scores
) noexcept nogil:
    """The scoring kernel. It goes a level at a time, so that the cache misses of all positions overlap."""
    cdef word_t words[SPAN + 1]
    cdef Match lists[2][SPAN + 1]
    cdef Match* waiting = lists[0]
    cdef Match* following = lists[1]
    cdef Match match
    cdef size_t position, suffix
    cdef int i, depth = 0, kept, left = 0

    # Last position first, so that a word's logprob is set before its context's backoff is added to it.
    words[count] = 0
    scores.logprobs[count] = 0
    for i in range(count - 1, -1, -1):
        words[i] = stream[i] & ~LEAD
        scores.logprobs[i] = scores.lengths[i] = 0
        if stream[i] != NO_WORD:
            waiting[left].position = i
            prefetch(layout, 0, words, waiting + left)
            left += 1

    while left and depth + 1 < order:
        if refine:
            refine(layout, depth, words, waiting, left)
        kept = suffix = 0
        for i in range(left):
            match = waiting[i]
            if not find(layout, depth, words, &match):
                continue
            position = match.position
            scores.logprobs[position] = match.logprob
            scores.lengths[position] = depth + 1
            scores.logprobs[position + 1] += match.backoff
            scores.context_backoffs[position + 1] = match.backoff
            # An n-gram can be stored only if both its context and its suffix are.
            if position + 1 == suffix and match.begin != match.end:
                match.position = suffix
                prefetch(layout, depth + 1, words, &match)
                following[kept].position, following[kept].node = match.position, match.node
                following[kept].begin, following[kept].end = match.begin, match.end
                kept += 1
            suffix = position if stream[position] < LEAD else 0
        waiting, following, left = following, waiting, kept
        depth += 1

    if refine and left:
        refine(layout, depth, words, waiting, left)
    for i in range(left):
        match = waiting[i]
        if find(layout, depth, words, &match):
            scores.logprobs[match.position] = match.logprob
            scores.lengths[match.position] = depth + 1
