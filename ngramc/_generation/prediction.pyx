"""Next-word prediction: ranking, cumulative weights and whole distributions. Only the last walks the vocabulary."""

cimport cython
from libc.math cimport INFINITY

from .._runtime.base cimport LEAD, address, from_log, node_t, word_t, writable_address
from .._scoring.kernel cimport Context, context_after, step
from .._scoring.scorer cimport Scorer, ScratchBuffers, check_file, framing_for
from .._stores.store cimport SPAN, STUPID, Match, Store
from .._text.block cimport Block
from .._text.encoder cimport AS_CORPUS, LITERAL
from .successors cimport LONG_RUN, BackoffLevel, Entry, flattened, holds, is_possible, precedes, slots_in, sort_entries
from .table_cache cimport cached_table

import numpy as np


cdef const SortedRun* _sorted_run(Ranker self, const BackoffLevel* level) except NULL nogil:
    cdef SortedRun* run = <SortedRun*>cached_table(self.cache, level.key)
    if run:
        return run
    run = <SortedRun*>self.cache.allocate(sizeof(SortedRun) + slots_in(level) * sizeof(Entry))
    run.count = self.successors.read(level, run.entries)
    sort_entries(run.entries, run.count)
    return <const SortedRun*>self.cache.put(level.key, run)


cdef inline void _seek(
    Cursor* cursor, const Entry* entry, double offset, WordFilter allowed, word_t eos
) noexcept nogil:
    """Move to the first allowed word from `entry` on."""
    while entry < cursor.end:
        if allowed.eos if entry.word == eos else entry.word - allowed.first < allowed.count:
            cursor.entry, cursor.logprob, cursor.word = entry, offset + entry.logprob, entry.word
            return
        entry += 1
    cursor.logprob, cursor.word = -INFINITY, 0


@cython.final
cdef class Ranker:
    """Lists the words after a context, best first, by merging its levels and skipping shadowed entries."""

    def __cinit__(self, Successors successors not None):
        self.successors, self.cache = successors, TableCache(successors.key_count)

    cdef int start(self, Ranking* ranking, const BackoffLevels* levels, WordFilter allowed) except -1 nogil:
        cdef const SortedRun* run
        cdef Entry* entries
        cdef node_t count
        cdef BackoffLevel level
        cdef word_t few = min(<word_t>FEW_WORDS, self.successors.size // 8)
        cdef int i
        ranking.levels, ranking.allowed = levels, allowed
        for i in range(levels.count):
            level, entries = levels.level[i], NULL
            if level.depth == 0 and not allowed.eos and allowed.count < few:
                level.context.begin, level.context.end = allowed.first, allowed.first + allowed.count
                entries = ranking.few_words
            elif slots_in(&level) < LONG_RUN:
                entries = ranking.short_runs[i]
            if entries:
                count = self.successors.read(&level, entries)
                sort_entries(entries, count)
            else:
                run = _sorted_run(self, &level)
                entries, count = <Entry*>run.entries, run.count
            ranking.cursors[i].end = entries + count
            _seek(ranking.cursors + i, entries, level.offset, allowed, self.successors.eos)
        return 0

    cdef bint take(self, Ranking* ranking, Candidate* candidate) noexcept nogil:
        cdef const BackoffLevels* levels = ranking.levels
        cdef Cursor* cursors = ranking.cursors
        cdef Cursor* cursor
        cdef Match match
        cdef int i, best
        while levels.count:
            best = 0
            for i in range(1, levels.count):
                if precedes(cursors[i].logprob, cursors[i].word, cursors[best].logprob, cursors[best].word):
                    best = i
            cursor = cursors + best
            if cursor.logprob == -INFINITY:
                break
            candidate.logprob, candidate.word = cursor.logprob, cursor.word
            candidate.stored, candidate.level = cursor.entry.logprob, best
            _seek(cursor, cursor.entry + 1, levels.level[best].offset, ranking.allowed, self.successors.eos)
            if best == 0 or not holds(self.successors.store, levels.level + best - 1, candidate.word, &match):
                return True
        return False


cdef struct Sums:
    node_t count
    Entry* entries    # sorted
    double totals[1]  # totals[i] is the weight of the first i entries, relative to that of entries[0]


cdef node_t _read(Successors successors, const BackoffLevel* level, bint shadowed, Entry* entries) noexcept nogil:
    if shadowed:
        return successors.read_shadowed(level, entries)
    cdef node_t i, count = successors.read(level, entries)
    for i in range(count):
        if entries[i].word == successors.eos:
            entries[i] = entries[count - 1]
            return count - 1
    return count


cdef const Sums* _sums(
    CumulativeWeights self, TableCache cache, const BackoffLevel* level, bint shadowed
) except NULL nogil:
    cdef const BackoffLevel* source = level - shadowed
    cdef Sums* sums = <Sums*>cached_table(cache, source.key)
    if sums:
        return sums
    cdef size_t i, slots = slots_in(source)
    sums = <Sums*>cache.allocate(sizeof(Sums) + slots * (sizeof(double) + sizeof(Entry)))
    cdef double* totals = sums.totals
    cdef Entry* entries = <Entry*>(totals + slots + 1)
    sums.entries, sums.count = entries, _read(self.successors, level, shadowed, entries)
    sort_entries(entries, sums.count)
    totals[0] = 0
    for i in range(sums.count):
        totals[i + 1] = totals[i] + from_log((<double>entries[i].logprob - entries[0].logprob) * self.power)
    return <const Sums*>cache.put(source.key, sums)


cdef double _part_before(
    CumulativeWeights self, TableCache cache, const BackoffLevel* level, bint shadowed,
    double shift, double logprob, word_t word,
) except? -1 nogil:
    """One level's part of `CumulativeWeights.before`: over all its entries, or only the shadowed ones."""
    cdef Entry entries[LONG_RUN]
    cdef double mass = 0
    cdef node_t i, low = 0, high
    if slots_in(level - shadowed) < LONG_RUN:
        high = _read(self.successors, level, shadowed, entries)
        for i in range(high):
            if precedes(level.offset + entries[i].logprob, entries[i].word, logprob, word):
                mass += from_log((level.offset + entries[i].logprob - shift) * self.power)
        return mass
    cdef const Sums* sums = _sums(self, cache, level, shadowed)
    high = sums.count
    if high and precedes(level.offset + sums.entries[high - 1].logprob, sums.entries[high - 1].word, logprob, word):
        low = high
    while low < high:
        i = low + (high - low) // 2
        if precedes(level.offset + sums.entries[i].logprob, sums.entries[i].word, logprob, word):
            low = i + 1
        else:
            high = i
    if not low:
        return 0
    return (<const double*>sums.totals)[low] * from_log((level.offset + sums.entries[0].logprob - shift) * self.power)


@cython.final
cdef class CumulativeWeights:
    """The total weight of the best words after a context, for top_p and for normalising stupid backoff."""

    def __cinit__(self, Successors successors not None, double power):
        self.successors, self.power = successors, power
        self.whole_runs, self.shadowed_parts = TableCache(successors.key_count), TableCache(successors.key_count)

    cdef double before(self, const BackoffLevels* levels, double shift, double logprob, word_t word) except? -1 nogil:
        cdef double part, mass = 0
        cdef int i
        for i in range(levels.count):
            part = _part_before(self, self.whole_runs, levels.level + i, False, shift, logprob, word)
            if i and part:
                part -= _part_before(self, self.shadowed_parts, levels.level + i, True, shift, logprob, word)
            mass += max(part, 0.0)
        return mass


cdef void _write_level(
    Successors successors, const BackoffLevel* level, double scale, double* probabilities
) noexcept nogil:
    cdef word_t words[SPAN]
    cdef float logprobs[SPAN]
    cdef node_t i, size, begin = level.context.begin
    while begin < level.context.end:
        size = min(level.context.end - begin, <node_t>SPAN)
        successors.store.read(level.depth, begin, begin + size, words, logprobs)
        for i in range(size):
            if words[i] < successors.size:
                probabilities[words[i]] = (
                    scale * from_log(flattened(level, logprobs[i])) if is_possible(logprobs[i]) else 0
                )
        begin += size


cdef inline double _scale(const BackoffLevel* level, double total) noexcept nogil:
    # Capped, since infinity times a probability of 0 would be NaN.
    return min(from_log(level.offset) / total, 1e38)


cdef object _unigram_row(Predictor self, const BackoffLevel* level):
    row = self.unigram_rows.get(level.is_flat)
    if row is None:
        row = np.zeros(self.successors.size)
        _write_level(self.successors, level, 1, <double*>writable_address(row, 0))
        row = self.unigram_rows.setdefault(level.is_flat, row)
    return row


@cython.final
cdef class Predictor(BasePredictor):
    def __cinit__(self, Ranker ranker not None):
        self.successors, self.ranker, self.unigram_rows = ranker.successors, ranker, {}
        self.cumulative = CumulativeWeights(self.successors, 1) if self.successors.store.fallback == STUPID else None

    cdef double total(self, const BackoffLevels* levels) except? -1 nogil:
        if self.cumulative is None:
            return 1
        cdef double total = self.cumulative.before(levels, 0, -INFINITY, 0)
        total += from_log(self.successors.logprob_of(levels, self.successors.eos))
        total += from_log(self.successors.logprob_of(levels, self.successors.unk))
        return total if 0 < total < INFINITY else 1

    def distribution(self, Scorer scorer not None, sentence):
        cdef Context context
        cdef BackoffLevels levels
        scorer.read_context(self.successors.store, sentence, LITERAL, &context)
        self.successors.find_levels(&context, context.length, False, &levels)
        cdef int i, above_unigrams = levels.count
        cdef const double* unigrams = NULL
        if levels.count and levels.level[levels.count - 1].depth == 0:
            above_unigrams -= 1
            unigrams = <const double*>address(_unigram_row(self, levels.level + above_unigrams), 0)
        result = np.empty(self.successors.size) if unigrams else np.zeros(self.successors.size)
        cdef double* probabilities = <double*>writable_address(result, 0)
        cdef double scale, total
        cdef size_t word
        with nogil:
            total = self.total(&levels)
            if unigrams:
                scale = _scale(levels.level + above_unigrams, total)
                for word in range(self.successors.size):
                    probabilities[word] = scale * unigrams[word]
            for i in range(above_unigrams - 1, -1, -1):
                _write_level(self.successors, levels.level + i, _scale(levels.level + i, total), probabilities)
            probabilities[self.successors.bos] = 0
        check_file(scorer, 1)
        return result

    def among(self, Scorer scorer not None, context, size_t k, word_t first, word_t count):
        """`predict` after a context without <s>, among those word indices alone."""
        return self.predict(scorer, context, False, k, first, count, False)

    cdef list predict(self, Scorer scorer, object prompt, bint bos, size_t k, word_t first, word_t count, bint eos):
        cdef Context context
        cdef BackoffLevels levels
        cdef Ranking ranking
        cdef Candidate candidate
        cdef void* store = <void*>self.successors.store  # passed without counting a reference
        if first > self.successors.size:
            raise IndexError("the words are outside the vocabulary")
        count = min(count, self.successors.size - first)
        scorer.read_context(<Store>store, prompt, framing_for(bos, False), &context)
        self.successors.find_levels(&context, context.length, False, &levels)
        self.ranker.start(&ranking, &levels, WordFilter(first, count, eos))
        cdef double probability, total = self.total(&levels)
        cdef list best = []
        while <size_t>len(best) < k and self.ranker.take(&ranking, &candidate):
            # Worked out as in `distribution`, so that the two agree to the last bit.
            probability = _scale(levels.level + candidate.level, total) * from_log(candidate.stored)
            best.append((self.successors.vocabulary.token(candidate.word), probability))
        check_file(scorer, 1)
        return best

    def hits(self, Scorer scorer not None, Block block not None, size_t k):
        """How many of a block's tokens are the best prediction, and how many are among the best k."""
        cdef ScratchBuffers buffers = scorer.take_buffers()
        cdef Context contexts[2]
        cdef Context* context = contexts
        cdef Context* following = contexts + 1
        cdef Py_ssize_t i, at_one = 0, at_k = 0
        cdef size_t rank
        cdef word_t word
        cdef int length
        with nogil:
            buffers.encoder.run(block, AS_CORPUS)
            for i in range(buffers.encoder.word_count):
                word = buffers.encoder.words[i]
                if word >= LEAD:
                    context_after(self.successors.store, &word, 1, context)
                    continue
                rank = _rank(self, context, word, k)
                at_one += rank == 0
                at_k += rank < k
                step(self.successors.store, context, word, following, &length)
                context, following = following, context
        scorer.return_buffers(buffers)
        return at_one, at_k


cdef size_t _rank(Predictor self, const Context* context, word_t word, size_t k) except? 0 nogil:
    """A word's place among the predictions, from 0, or k if it is not among the best k."""
    cdef BackoffLevels levels
    cdef Ranking ranking
    cdef Candidate candidate
    cdef size_t rank = 0
    if word == self.successors.unk:
        return k
    self.successors.find_levels(context, context.length, False, &levels)
    self.ranker.start(&ranking, &levels, WordFilter(0, self.successors.size, True))
    while rank < k and self.ranker.take(&ranking, &candidate):
        if candidate.word == word:
            return rank
        rank += 1
    return k
