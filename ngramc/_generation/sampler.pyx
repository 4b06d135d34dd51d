"""Exact sampling, by rejection.

An entry of any backoff level is proposed in proportion to its weight, probability ** (1 / temperature). It is
rejected if it is shadowed (see successors.pxd) or outside top_p's nucleus, so what is accepted follows the true
distribution. In an interpolated model a shadowed entry weighs less than the one that shadows it, so few are
rejected. After many rejections, and for top_k, the words are listed best first instead.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .._runtime.base cimport MAX_ORDER, NO_WORD, address, from_log, node_t, prefetch, word_t
from .._scoring.kernel cimport Context, context_size
from .._scoring.scorer cimport Scorer, check_file, framing_for
from .._stores.store cimport Match, Store
from .alias_tables cimport AliasEntry, AliasTable, AliasTables, alias_at, alias_word
from .detokenizer cimport Detokenizer
from .prediction cimport Candidate, CumulativeWeights, Ranker, Ranking, WordFilter
from .single_calls cimport BaseSampler
from .successors cimport (
    LONG_RUN,
    BackoffLevel,
    BackoffLevels,
    Entry,
    Successors,
    key_of_run,
    precedes,
    prefetch_word,
    slots_in,
)
from .table_cache cimport TableCache, cached_table, resized

cdef enum:
    INTERLEAVED = 16  # samples under way together, so that their cache misses overlap
    MOST_REJECTIONS = 64
    ROUNDS_BETWEEN_SIGNALS = 512
    SHORT_SAMPLE = 1024  # tokens, up to which releasing the GIL costs more than it gains

# Temperatures beyond these change no weight that float logprobs can give, and would lose precision.
cdef double MIN_TEMPERATURE = 1e-9, MAX_TEMPERATURE = 1e30
cdef double NEGLIGIBLE = 1e-17  # adds nothing to a double near 1
cdef double PRECISE = 1e-6  # a difference of sums below this fraction of them may be mostly rounding error


cdef struct Choice:
    double total  # cumulative weight, this choice included
    word_t word   # NO_WORD for a draw from the level's alias table
    int level


cdef struct SampleState:
    # One sample under way.
    uint64_t random           # the generator's state
    uint64_t alias_bits       # pick the next alias entry; drawn early so that it can be prefetched
    uint32_t sample           # its number in the job
    uint32_t length
    int rejections            # since the last accepted word
    int choice_count
    int level                 # that proposed `word`; 0 if nothing can shadow it
    bint is_settled           # `word` cannot be rejected
    word_t word               # the proposal; NO_WORD if nothing can follow
    const AliasEntry* alias   # to take `word` from, or NULL
    double shift              # subtracted from logprobs, so that the largest choice has weight 1
    double eos_logprob
    double nucleus            # the weight that top_p keeps
    int prefetched            # how many depths of `following` have their look-up started
    Match shadow              # the look-up that tells whether `word` is shadowed
    Context* context          # its `words` are not kept up: only hashed stores need them
    Context* following        # the context after `word`
    const AliasTable* alias_tables[MAX_ORDER]
    BackoffLevels levels
    Context contexts[2]
    Choice choices[MAX_ORDER * LONG_RUN]


cdef struct Drawn:
    uint32_t sample
    word_t word


cdef struct Job:
    Context prompt
    uint64_t seed
    uint64_t first  # the number of its first sample in the whole batch
    uint32_t count
    uint8_t* stop_flag
    SampleState* states
    size_t* ends    # each sample's length, and later where it ends
    Drawn* drawn    # every word, in the order drawn
    size_t drawn_count, drawn_capacity
    Choice* listed
    size_t listed_capacity


cdef inline uint64_t _mix(uint64_t bits) noexcept nogil:
    # SplitMix64 (Steele, Lea and Flood, 2014).
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline uint64_t _random_bits(SampleState* state) noexcept nogil:
    state.random += 0x9E3779B97F4A7C15ULL
    return _mix(state.random)


cdef inline double _weight(double logprob) noexcept nogil:
    """10 ** logprob, for 0 or less, to 8 digits: more than a stored logprob has, and quicker than the C library."""
    cdef double scale, exponent = max(logprob * 3.3219280948873623, -1000.0)
    cdef long long whole = <long long>(exponent - 0.5)
    cdef double x = (exponent - whole) * 0.6931471805599453, square = x * x
    cdef uint64_t bits = <uint64_t>(whole + 1023) << 52
    memcpy(&scale, &bits, sizeof(scale))
    # Taylor's series for e ** x, in two halves that need not wait for each other.
    cdef double low = 1 + x + square * (1.0 / 2 + x * (1.0 / 6))
    cdef double high = 1.0 / 24 + x * (1.0 / 120) + square * (1.0 / 720 + x * (1.0 / 5040))
    return scale * (low + square * square * high)


cdef inline const Choice* _pick(SampleState* state, const Choice* choices, size_t count) noexcept nogil:
    cdef double point = <long long>(_random_bits(state) >> 11) * (1.0 / 9007199254740992.0) * choices[count - 1].total
    cdef size_t half
    while count > 1:
        half = count // 2
        choices += half * (choices[half - 1].total <= point)
        count -= half
    return choices


@cython.final
cdef class TemperatureTables:
    """The tables for one temperature."""

    cdef double power
    cdef AliasTables alias_tables
    cdef CumulativeWeights cumulative

    def __cinit__(self, Successors successors not None, double temperature):
        self.power = 1 / min(max(temperature, MIN_TEMPERATURE), MAX_TEMPERATURE)
        self.alias_tables = AliasTables(successors, self.power)
        self.cumulative = CumulativeWeights(successors, self.power)


@cython.final
cdef class Sampler(BaseSampler):
    """Samples with one set of options. Threads can share it."""

    cdef Successors successors
    cdef Ranker ranker
    cdef AliasTables alias_tables
    cdef CumulativeWeights cumulative
    cdef Detokenizer detokenizer
    cdef TableCache cache  # to prefetch from: the ranker's if `always_lists`, else the alias tables'
    cdef uint32_t max_tokens, min_tokens, top_k
    cdef double power, top_p
    cdef bint seen_only, always_lists

    def __cinit__(
        self, Ranker ranker not None, TemperatureTables tables not None, Detokenizer detokenizer not None,
        options, bint seen_only,
    ):
        self.successors, self.ranker = ranker.successors, ranker
        self.detokenizer, self.seen_only = detokenizer, seen_only
        self.power, self.alias_tables, self.cumulative = tables.power, tables.alias_tables, tables.cumulative
        self.max_tokens, self.min_tokens, self.top_p = options.max_tokens, options.min_tokens, options.top_p
        self.top_k = min(options.top_k or self.successors.size, self.successors.size) if options.temperature else 1
        self.always_lists = self.top_k < self.successors.size
        self.cache = ranker.cache if self.always_lists else self.alias_tables.cache

    def sample(
        self, Scorer scorer not None, prompt, bint bos, uint64_t seed, uint64_t first, uint32_t count, stop_flag=None
    ):
        """`count` samples, numbered from `first`. Seed and number fix each. Stops early if `stop_flag[0]` is set."""
        return self._samples(scorer, prompt, bos, seed, first, count, stop_flag)

    cdef object sample_one(self, Scorer scorer, object prompt, bint bos, uint64_t seed):
        return self._samples(scorer, prompt, bos, seed, 0, 1, None)[0]

    cdef list _samples(self, Scorer scorer, prompt, bint bos, uint64_t seed, uint64_t first, uint32_t count, stop_flag):
        cdef Job job
        cdef void* store = <void*>self.successors.store  # passed without counting a reference
        scorer.read_context(<Store>store, prompt, framing_for(bos, False), &job.prompt)
        job.seed, job.first, job.count = seed, first, count
        job.stop_flag = NULL if stop_flag is None else <uint8_t*>address(stop_flag, 1)
        job.states, job.ends, job.drawn, job.listed = NULL, NULL, NULL, NULL
        job.drawn_count = job.drawn_capacity = job.listed_capacity = 0
        try:
            job.states = <SampleState*>resized(NULL, min(count, <uint32_t>INTERLEAVED) * sizeof(SampleState))
            job.ends = <size_t*>resized(NULL, count * sizeof(size_t))
            if count == 1 and self.max_tokens <= SHORT_SAMPLE:
                self._run(&job)
            else:
                with nogil:
                    self._run(&job)
            check_file(scorer, job.drawn_count)
            return self._detokenize(&job)
        finally:
            free(job.states)
            free(job.ends)
            free(job.drawn)
            free(job.listed)

    cdef list _detokenize(self, Job* job):
        cdef size_t i, length, start = 0
        cdef word_t* words = <word_t*>resized(NULL, job.drawn_count * sizeof(word_t))
        for i in range(job.count):
            length, job.ends[i] = job.ends[i], start
            start += length
        for i in range(job.drawn_count):
            words[job.ends[job.drawn[i].sample]] = job.drawn[i].word
            job.ends[job.drawn[i].sample] += 1
        cdef list samples = []
        try:
            for i in range(job.count):
                start = job.ends[i - 1] if i else 0
                samples.append(self.detokenizer.detokenize(words + start, job.ends[i] - start))
            return samples
        finally:
            free(words)

    cdef int _run(self, Job* job) except -1 nogil:
        """Each round proposes a word for every sample under way. Each loop prefetches what the next one reads."""
        cdef SampleState* states[INTERLEAVED]
        cdef uint32_t i, begun, rounds = 0, busy = min(job.count, <uint32_t>INTERLEAVED) if self.max_tokens else 0
        for i in range(job.count):
            job.ends[i] = 0
        for i in range(busy):
            states[i] = job.states + i
            self._begin(job, states[i], i)
        begun = busy
        while busy:
            for i in range(busy):
                if not states[i].rejections:
                    self._prefetch_tables(states[i], job.count == 1)
            for i in range(busy):
                self._propose(job, states[i])
            for i in range(busy):
                self._prefetch_lookups(states[i])
            if job.count == 1:
                self._prefetch_successors(states[0])
            for i in range(busy, 0, -1):
                if self._advance(job, states[i - 1]):
                    continue
                if begun < job.count:
                    self._begin(job, states[i - 1], begun)
                    begun += 1
                else:
                    busy -= 1
                    states[i - 1] = states[busy]
            rounds += 1
            if job.stop_flag and job.stop_flag[0]:
                break
            if rounds % ROUNDS_BETWEEN_SIGNALS == 0:
                with gil:
                    PyErr_CheckSignals()
        return 0

    cdef void _begin(self, const Job* job, SampleState* state, uint32_t sample) noexcept nogil:
        state.random = _mix(_mix(job.seed + 0x9E3779B97F4A7C15ULL) + job.first + sample)
        state.sample, state.length, state.alias_bits = sample, 0, _random_bits(state)
        state.context, state.following = state.contexts, state.contexts + 1
        memcpy(state.context, &job.prompt, context_size(self.successors.store.order))
        self._enter_context(state)

    cdef inline void _enter_context(self, SampleState* state) noexcept nogil:
        cdef const BackoffLevel* level
        cdef word_t any_word = 0
        cdef int i
        state.rejections = 0
        self.successors.find_levels(state.context, state.context.length, self.seen_only, &state.levels)
        for i in range(state.levels.count):
            level = state.levels.level + i
            if slots_in(level) >= LONG_RUN:
                prefetch(self.cache.tables + level.key)
            else:
                prefetch_word(self.successors.store, level, &any_word, &state.shadow)

    cdef inline void _prefetch_table(
        self, size_t key, node_t slots, const SampleState* state, bint is_alone
    ) noexcept nogil:
        cdef const void* table = cached_table(self.cache, key)
        if table:
            prefetch(table)
            if is_alone and not self.always_lists:
                prefetch(alias_at(<const AliasTable*>table, slots, state.alias_bits))

    cdef inline void _prefetch_tables(self, const SampleState* state, bint is_alone) noexcept nogil:
        cdef int i
        for i in range(state.levels.count):
            if slots_in(state.levels.level + i) >= LONG_RUN:
                self._prefetch_table(state.levels.level[i].key, slots_in(state.levels.level + i), state, is_alone)
        if is_alone and not self.always_lists:
            self._prefetch_proposals(state)

    cdef inline void _prefetch_proposals(self, const SampleState* state) noexcept nogil:
        """While the first level's table loads, prefetch for the word that each later level would propose."""
        cdef const BackoffLevel* level
        cdef const AliasTable* table
        cdef Match match
        cdef word_t word
        cdef int i
        for i in range(state.levels.count - 1, 0, -1):
            level = state.levels.level + i
            table = <const AliasTable*>cached_table(self.cache, level.key) if slots_in(level) >= LONG_RUN else NULL
            if table and table.count:
                word = alias_word(alias_at(table, table.count, state.alias_bits), state.alias_bits)
                prefetch_word(self.successors.store, state.levels.level + state.levels.count - 1, &word, &match)
                prefetch_word(self.successors.store, level if level.depth else level - 1, &word, &match)

    cdef inline int _propose(self, Job* job, SampleState* state) except -1 nogil:
        cdef int length
        if not (state.rejections or self.always_lists):
            length = state.context.length
            self._gather_choices(state)
            while length and not state.choice_count:
                length -= 1
                self.successors.find_levels(state.context, length, self.seen_only, &state.levels)
                self._gather_choices(state)
        state.alias, state.level = NULL, 0
        state.is_settled = self.always_lists or not state.choice_count or state.rejections == MOST_REJECTIONS
        if state.is_settled:
            return self._draw_by_listing(job, state)
        cdef const Choice* choice = _pick(state, state.choices, state.choice_count)
        state.word, state.level = choice.word, choice.level
        if choice.word == NO_WORD:
            state.alias = alias_at(
                state.alias_tables[choice.level], state.alias_tables[choice.level].count, state.alias_bits
            )
            prefetch(state.alias)
        return 0

    cdef inline int _gather_choices(self, SampleState* state) except -1 nogil:
        """One choice for each word of a short run, one for each long run's whole alias table, and one for </s>."""
        cdef Entry entries[LONG_RUN]
        cdef Choice* choice = state.choices
        cdef const BackoffLevel* level
        cdef const AliasTable* table
        cdef double shift = -INFINITY, total = 0, eos_logprob = -INFINITY
        cdef node_t j, count
        cdef int i, eos_level = 0
        # `choice.total` holds a logprob at first: weights need `shift`, the largest of them.
        for i in range(state.levels.count - 1, -1, -1):
            level = state.levels.level + i
            if slots_in(level) < LONG_RUN:
                count = self.successors.read(level, entries)
                for j in range(count):
                    choice.total, choice.word, choice.level = level.offset + entries[j].logprob, entries[j].word, i
                    if choice.word == self.successors.eos:
                        eos_logprob, eos_level = choice.total, i
                    else:
                        shift = max(shift, choice.total)
                        choice += 1
                continue
            table = <const AliasTable*>cached_table(self.alias_tables.cache, level.key)
            if not table:
                table = self.alias_tables.build(level)
            state.alias_tables[i] = table
            choice.total, choice.word, choice.level = level.offset + table.logprob, NO_WORD, i
            shift = max(shift, choice.total)
            choice += table.count != 0
            if table.eos_logprob > -INFINITY:
                eos_logprob, eos_level = level.offset + table.eos_logprob, i
        state.eos_logprob = eos_logprob if state.length >= self.min_tokens else -INFINITY
        if state.eos_logprob > -INFINITY:
            choice.total, choice.word, choice.level = eos_logprob, self.successors.eos, eos_level
            shift = max(shift, eos_logprob)
            choice += 1
        state.choice_count = choice - state.choices

        for i in range(state.choice_count):
            total += _weight((state.choices[i].total - shift) * self.power)
            state.choices[i].total = total
        state.shift, state.nucleus = shift, INFINITY
        if self.top_p < 1 and state.choice_count:
            if state.eos_logprob > -INFINITY:
                # An earlier level may hold </s> with probability 0.
                state.eos_logprob = self.successors.logprob_of(&state.levels, self.successors.eos)
            state.nucleus = self.top_p * self._weight_before(state, -INFINITY, 0)
            if not state.nucleus > self.top_p * total * PRECISE:
                state.nucleus, state.rejections = INFINITY, MOST_REJECTIONS
        return 0

    cdef double _weight_before(self, const SampleState* state, double logprob, word_t word) except? -1 nogil:
        cdef double weight = self.cumulative.before(&state.levels, state.shift, logprob, word)
        if precedes(state.eos_logprob, self.successors.eos, logprob, word):
            weight += from_log((state.eos_logprob - state.shift) * self.power)
        return weight

    cdef inline void _prefetch_lookups(self, SampleState* state) noexcept nogil:
        cdef Match* matches = state.following.matches
        cdef int depth
        if state.alias:
            state.word = alias_word(state.alias, state.alias_bits)
            state.alias_bits = _random_bits(state)
        if state.word == NO_WORD:
            return
        state.prefetched = min(state.context.length + 1, self.successors.store.order - 1)
        if state.level:
            prefetch_word(self.successors.store, state.levels.level + state.level - 1, &state.word, &state.shadow)
            state.prefetched = min(state.prefetched, state.levels.level[state.level - 1].depth)
        for depth in range(state.prefetched):
            if depth:
                matches[depth] = state.context.matches[depth - 1]
            matches[depth].position = 0
            self.successors.store.prefetch_ngram(depth, &state.word, matches + depth)

    cdef inline void _prefetch_successors(self, const SampleState* state) noexcept nogil:
        """A single sample has no others to overlap with, so prefetch the bigrams that follow the proposed word."""
        cdef Match match
        if state.word == NO_WORD or self.successors.store.order == 1:
            return
        self.successors.store.describe(0, state.word, &match)
        if not match.begin < match.end <= self.successors.slots[1]:
            return
        if match.end - match.begin >= LONG_RUN:
            self._prefetch_table(key_of_run(self.successors, 1, match.begin), match.end - match.begin, state, True)
        else:
            match.position = 0
            self.successors.store.prefetch_ngram(1, &state.word, &match)

    cdef inline int _is_rejected(self, SampleState* state) except -1 nogil:
        if state.is_settled:
            return False
        if state.level and self.successors.store.find_ngram(
            state.levels.level[state.level - 1].depth, &state.word, &state.shadow
        ):
            return True
        if self.top_p == 1:
            return False
        cdef double logprob = self.successors.logprob_of(&state.levels, state.word)
        return self._weight_before(state, logprob, state.word) >= state.nucleus

    cdef inline int _advance(self, Job* job, SampleState* state) except -1 nogil:
        """Take or reject the proposed word. Returns whether the sample goes on."""
        if self._is_rejected(state):
            state.rejections += 1
            return True
        if state.word == NO_WORD or state.word == self.successors.eos:
            return False
        if job.drawn_count == job.drawn_capacity:
            job.drawn_capacity = 2 * job.drawn_capacity + 64
            job.drawn = <Drawn*>resized(job.drawn, job.drawn_capacity * sizeof(Drawn))
        job.drawn[job.drawn_count].sample, job.drawn[job.drawn_count].word = state.sample, state.word
        job.drawn_count += 1
        state.length += 1
        job.ends[state.sample] = state.length
        if state.length == self.max_tokens:
            return False
        # Unlike the kernel's `step`, this needs no score, so it skips the top level and the known misses.
        cdef Match* matches = state.following.matches
        cdef int depth = 0
        while depth < state.prefetched and self.successors.store.find_ngram(depth, &state.word, matches + depth):
            depth += 1
        state.following.length = depth
        state.following.history = min(state.context.history + 1, self.successors.store.order - 1)
        state.context, state.following = state.following, state.context
        self._enter_context(state)
        return True

    cdef int _draw_by_listing(self, Job* job, SampleState* state) except -1 nogil:
        """Draw without rejection, from a list. If the context leaves nothing to draw, use a shorter one."""
        cdef int length = state.context.length
        cdef size_t count = self._list(job, state, INFINITY if self.always_lists else state.nucleus)
        while not count and length:
            length -= 1
            self.successors.find_levels(state.context, length, self.seen_only, &state.levels)
            count = self._list(job, state, INFINITY)
        state.word = _pick(state, job.listed, count).word if count else NO_WORD
        return 0

    cdef Py_ssize_t _list(self, Job* job, SampleState* state, double nucleus) except -1 nogil:
        """List the words that may be drawn, best first, and return how many. `nucleus` is infinite if unknown."""
        cdef Ranking ranking
        cdef Candidate candidate
        cdef bint knows_nucleus = nucleus < INFINITY
        cdef double weight, total = 0, shift = state.shift if knows_nucleus else 0
        cdef size_t count = 0
        self.ranker.start(&ranking, &state.levels, WordFilter(0, self.successors.size, state.length >= self.min_tokens))
        while count < self.top_k and total < nucleus and self.ranker.take(&ranking, &candidate):
            if not count and not knows_nucleus:
                shift = candidate.logprob
            weight = from_log((candidate.logprob - shift) * self.power)
            if weight * self.successors.size < total * NEGLIGIBLE:
                break
            if count == job.listed_capacity:
                job.listed_capacity = 2 * job.listed_capacity + 64
                job.listed = <Choice*>resized(job.listed, job.listed_capacity * sizeof(Choice))
            total += weight
            job.listed[count].total, job.listed[count].word = total, candidate.word
            count += 1
        if self.top_p < 1 and not knows_nucleus:
            while count > 1 and job.listed[count - 2].total >= self.top_p * total:
                count -= 1
        return count
