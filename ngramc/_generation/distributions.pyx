"""Whole distributions for many contexts, as rows of float32 in any order of columns."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .._runtime.base cimport NO_WORD, address, from_log, node_t, to_log, word_t, writable_address
from .._runtime.sorting cimport key_in, sort_items
from .._scoring.kernel cimport Context
from .._scoring.scorer cimport Scorer, State
from .._stores.store cimport SPAN, Match
from .._text.encoder cimport LITERAL
from .prediction cimport Predictor
from .successors cimport LONG_RUN, BackoffLevel, BackoffLevels, Successors, flattened, holds, is_possible, slots_in
from .table_cache cimport TableCache, cached_table, resized

import numpy as np

from .._runtime.workers import Workers

cdef enum:
    DENSE = 8  # a run with a slot for one in this many columns is quicker to write from a whole row
    VALUES_A_TASK = 1 << 20
    MOST_ROWS_A_TASK = 1024


cdef struct Row:
    float* values
    float* base  # to add the values to, or NULL
    float weight, floor


@cython.final
cdef class Distributions:
    """`words` has the word index of each column. Only <unk> and </s> may have several."""

    cdef Predictor predictor
    cdef Successors successors
    cdef bint is_log
    cdef size_t width
    cdef const uint32_t[::1] columns  # by word index: its first, or NO_WORD
    cdef const uint32_t[::1] unk_columns, eos_columns
    cdef const float[:, ::1] unigram_rows  # by `BackoffLevel.is_flat`
    # Long runs without holes and by column, which makes them several times as fast to write. A table is a count,
    # then items that have the column in the high half and the value in the low.
    cdef TableCache runs
    cdef TableCache dense_rows

    def __cinit__(self, Predictor predictor not None, words, bint log):
        self.predictor, self.successors, self.is_log, self.width = predictor, predictor.successors, log, len(words)
        self.runs, self.dense_rows = TableCache(self.successors.key_count), TableCache(self.successors.key_count)
        columns = np.full(self.successors.size, NO_WORD, np.uint32)
        columns[words[::-1]] = np.arange(self.width)[::-1]
        self.columns = columns
        self.unk_columns = np.flatnonzero(words == self.successors.unk).astype(np.uint32)
        self.eos_columns = np.flatnonzero(words == self.successors.eos).astype(np.uint32)

        rows = np.full((2, self.width), -INFINITY if log else 0, np.float32)
        cdef BackoffLevel level
        level.depth, level.context.begin, level.context.end = 0, 0, self.successors.size
        for is_flat in range(2):
            level.is_flat = level.key = is_flat
            self.write_level(Row(<float*>writable_address(rows[is_flat], 0), NULL, 1, -INFINITY), &level, 0)
        self.unigram_rows = np.ascontiguousarray(rows[:, columns[words]])

    def rows(self, scorer, contexts, threads, base=None, weight=1, floor=-INFINITY):
        """A row for each context: of probabilities, or of base + weight * max(log10 probability, floor)."""
        out = np.empty((len(contexts), self.width), np.float32)
        step = min(VALUES_A_TASK // self.width + 1, MOST_ROWS_A_TASK)

        def write(first):
            part = slice(first, first + step)
            self._write(scorer, contexts[part], out[part], None if base is None else base[part], weight, floor)

        with Workers(threads) as workers:
            workers.run(write, range(0, len(contexts), step), out.size // 32)
        scorer._check_file()
        return out

    def _write(self, Scorer scorer not None, contexts, out, base, float weight, float floor):
        cdef size_t i, count = len(contexts), size = count * self.width * sizeof(float)
        cdef Row row = Row(<float*>writable_address(out, size), NULL, weight, floor)
        if base is not None:
            row.base = <float*>address(base, size)
        memory = np.empty(count * sizeof(BackoffLevels), np.uint8)
        cdef BackoffLevels* levels = <BackoffLevels*>writable_address(memory, 0)
        cdef Context context
        for i in range(count):
            given = contexts[i]
            if isinstance(given, State):
                scorer.find_context(self.successors.store, scorer.own_state(<State>given), &context)
            else:
                scorer.read_context(self.successors.store, given, LITERAL, &context)
            self.successors.find_levels(&context, context.length, False, levels + i)
        with nogil:
            for i in range(count):
                self.write_row(row, levels + i)
                row.values += self.width
                if row.base:
                    row.base += self.width

    cdef int write_row(self, Row row, const BackoffLevels* levels) except -1 nogil:
        """Scale the unigrams, then overwrite the words that each longer context lists."""
        cdef double shift = -to_log(self.predictor.total(levels))
        cdef int i, above_unigrams = levels.count
        cdef double offset = -INFINITY
        cdef bint is_flat = False
        if levels.count and levels.level[levels.count - 1].depth == 0:
            above_unigrams -= 1
            offset, is_flat = levels.level[above_unigrams].offset + shift, levels.level[above_unigrams].is_flat
        cdef const float* unigrams = &self.unigram_rows[is_flat, 0]
        cdef int left = above_unigrams
        if 0 < left < levels.count and slots_in(levels.level + left - 1) >= self.width // DENSE + LONG_RUN:
            left -= 1
            unigrams, offset = self.dense_row(levels.level + left, unigrams), levels.level[left].offset + shift
        self.write_dense(row, unigrams, offset)
        for i in range(left - 1, -1, -1):
            self.write_level(row, levels.level + i, levels.level[i].offset + shift)
        if above_unigrams:
            self.repeat(row, levels, above_unigrams, shift, self.successors.unk, self.unk_columns)
            self.repeat(row, levels, above_unigrams, shift, self.successors.eos, self.eos_columns)
        return 0

    cdef void write_dense(self, Row row, const float* values, double offset) noexcept nogil:
        cdef float change = self.change(offset)
        cdef bint is_log = self.is_log
        cdef size_t column
        for column in range(self.width):
            _put(row, is_log, column, values[column], change)

    cdef const float* dense_row(self, const BackoffLevel* level, const float* unigrams) except NULL nogil:
        """The whole distribution of the last level above the unigrams, without that level's offset."""
        cdef Row row = Row(<float*>cached_table(self.dense_rows, level.key), NULL, 1, -INFINITY)
        if row.values:
            return row.values
        row.values = <float*>self.dense_rows.allocate(self.width * sizeof(float))
        self.write_dense(row, unigrams, level[1].offset - level.offset)
        self.write_level(row, level, 0)
        return <const float*>self.dense_rows.put(level.key, row.values)

    cdef void repeat(
        self, Row row, const BackoffLevels* levels, int above_unigrams, double shift, word_t word,
        const uint32_t[::1] columns,
    ) noexcept nogil:
        """Give a marker's other columns their value, if it is not the unigram's."""
        cdef Match match
        cdef Py_ssize_t i
        if columns.shape[0] < 2 or not holds(self.successors.store, levels.level + above_unigrams - 1, word, &match):
            return
        cdef float change = self.change(self.successors.logprob_of(levels, word) + shift)
        for i in range(columns.shape[0]):
            _put(row, self.is_log, columns[i], not self.is_log, change)

    cdef inline float change(self, double offset) noexcept nogil:
        # Capped, since infinity times a probability of 0 would be NaN.
        return offset if self.is_log else min(from_log(offset), 1e38)

    cdef int write_level(self, Row row, const BackoffLevel* level, double offset) except -1 nogil:
        cdef uint64_t short_run[LONG_RUN + 1]
        cdef const uint64_t* run = short_run
        if slots_in(level) < LONG_RUN:
            self.read(level, short_run)
        else:
            run = self.long_run(level)
        cdef float value, change = self.change(offset)
        cdef bint is_log = self.is_log
        cdef uint32_t bits
        cdef size_t i
        for i in range(1, run[0] + 1):
            bits = <uint32_t>run[i]
            memcpy(&value, &bits, sizeof(value))
            _put(row, is_log, key_in(run[i]), value, change)
        return 0

    cdef const uint64_t* long_run(self, const BackoffLevel* level) except NULL nogil:
        cdef uint64_t* run = <uint64_t*>cached_table(self.runs, level.key)
        if run:
            return run
        run = <uint64_t*>self.runs.allocate((slots_in(level) + <size_t>1) * sizeof(uint64_t))
        self.read(level, run)
        cdef uint64_t* spare = <uint64_t*>resized(NULL, run[0] * sizeof(uint64_t))
        sort_items(run + 1, spare, run[0])
        free(spare)
        return <const uint64_t*>self.runs.put(level.key, run)

    cdef void read(self, const BackoffLevel* level, uint64_t* run) noexcept nogil:
        cdef word_t words[SPAN]
        cdef float logprobs[SPAN]
        cdef node_t i, size, begin = level.context.begin
        cdef uint32_t bits
        cdef float value
        run[0] = 0
        while begin < level.context.end:
            size = min(level.context.end - begin, <node_t>SPAN)
            self.successors.store.read(level.depth, begin, begin + size, words, logprobs)
            for i in range(size):
                if words[i] < self.successors.size and words[i] != self.successors.bos:
                    value = self.change(flattened(level, logprobs[i]) if is_possible(logprobs[i]) else -INFINITY)
                    memcpy(&bits, &value, sizeof(bits))
                    run[run[0] + 1] = <uint64_t>self.columns[words[i]] << 32 | bits
                    run[0] += self.columns[words[i]] != NO_WORD
            begin += size


cdef inline void _put(Row row, bint is_log, size_t column, float value, float change) noexcept nogil:
    if not is_log:
        row.values[column] = value * change
    elif row.base:
        row.values[column] = row.base[column] + row.weight * max(value + change, row.floor)
    else:
        row.values[column] = row.weight * max(value + change, row.floor)
