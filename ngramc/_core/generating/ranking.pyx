"""The words that may follow a context, best first, found without walking the vocabulary."""

cimport cython
from libc.math cimport INFINITY

from .shelf cimport shelved
from ..stores.store cimport Match
from .tiers cimport Tier, holds, precedes, slots_in, sort_entries


cdef const SortedRun* _sorted_run(Ranker self, const Tier* tier) except NULL nogil:
    cdef SortedRun* run = <SortedRun*>shelved(self.shelf, tier.key)
    if run:
        return run
    run = <SortedRun*>self.shelf.allocate(sizeof(SortedRun) + slots_in(tier) * sizeof(Entry))
    run.count = self.runs.read(tier, run.entries)
    sort_entries(run.entries, run.count)
    return <const SortedRun*>self.shelf.put(tier.key, run)


cdef inline void _settle(Cursor* cursor, const Entry* entry, double offset, Wanted wanted, word_t eos) noexcept nogil:
    """Move to the first wanted word from `entry` on."""
    while entry < cursor.end:
        if wanted.eos if entry.word == eos else entry.word - wanted.first < wanted.count:
            cursor.entry, cursor.logprob, cursor.word = entry, offset + entry.logprob, entry.word
            return
        entry += 1
    cursor.logprob, cursor.word = -INFINITY, 0


@cython.final
cdef class Ranker:
    def __cinit__(self, Runs runs not None):
        self.runs, self.shelf = runs, Shelf(runs.key_count)

    cdef int start(self, Ranking* ranking, const Tiers* tiers, Wanted wanted) except -1 nogil:
        cdef const SortedRun* run
        cdef Entry* entries
        cdef node_t count
        cdef Tier tier
        cdef int i
        ranking.tiers, ranking.wanted = tiers, wanted
        for i in range(tiers.count):
            tier, entries = tiers.tier[i], NULL
            if tier.depth == 0 and not wanted.eos and wanted.count < min(<word_t>FEW_WORDS, self.runs.size // 8):
                tier.context.begin, tier.context.end = wanted.first, wanted.first + wanted.count
                entries = ranking.few_words
            elif slots_in(&tier) < LONG_RUN:
                entries = ranking.short_runs[i]
            if entries:
                count = self.runs.read(&tier, entries)
                sort_entries(entries, count)
            else:
                run = _sorted_run(self, &tier)
                entries, count = <Entry*>run.entries, run.count
            ranking.cursors[i].end = entries + count
            _settle(ranking.cursors + i, entries, tier.offset, wanted, self.runs.eos)
        return 0

    cdef bint take(self, Ranking* ranking, Candidate* candidate) noexcept nogil:
        cdef const Tiers* tiers = ranking.tiers
        cdef Cursor* cursors = ranking.cursors
        cdef Cursor* cursor
        cdef Match match
        cdef int i, best
        while tiers.count:
            best = 0
            for i in range(1, tiers.count):
                if precedes(cursors[i].logprob, cursors[i].word, cursors[best].logprob, cursors[best].word):
                    best = i
            cursor = cursors + best
            if cursor.logprob == -INFINITY:
                break
            candidate.logprob, candidate.word = cursor.logprob, cursor.word
            candidate.stored, candidate.tier = cursor.entry.logprob, best
            _settle(cursor, cursor.entry + 1, tiers.tier[best].offset, ranking.wanted, self.runs.eos)
            if best == 0 or not holds(self.runs.store, tiers.tier + best - 1, candidate.word, &match):
                return True
        return False
