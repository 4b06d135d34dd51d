"""Exact sampling, by rejection.

A proposal is any word of any level, by its weight there. It is rejected if the level before shadows it, or if it
lies outside top_p's nucleus. What is left follows the true distribution. In an interpolated model a shadowed
word weighs less than the one that shadows it, so few are rejected. After many rejections, and for top_k, the
words are listed best first instead.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .._runtime.base cimport MAX_ORDER, NO_WORD, address, from_log, node_t, prefetch, to_log, word_t
from .._scoring.kernel cimport Context, context_size
from .._scoring.scorer cimport Scorer, framing_for
from .._stores.store cimport Match
from .detokenizer cimport Detokenizer
from .prediction cimport Candidate, Masses, Ranker, Ranking, Wanted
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


cdef struct AliasEntry:
    uint32_t threshold  # 32 random bits give words[1] if they are at least this
    word_t words[2]


cdef struct AliasTable:
    # A long run's words, markers apart, to be drawn by picking any alias.
    double logprob     # of one word that would weigh as much as them all
    float eos_logprob  # -inf if the run lacks it
    bint is_empty
    AliasEntry aliases[1]  # one for each slot of the run, so that a alias is found without reading the above


cdef void _deal(AliasEntry* aliases, double* shares, node_t* waiting, node_t count) noexcept nogil:
    """Top up each alias whose share is under 1 from one whose share is over."""
    cdef node_t i, light, heavy, lights = 0, first_heavy = count
    for i in range(count):
        if shares[i] < 1:
            waiting[lights] = i
            lights += 1
        else:
            first_heavy -= 1
            waiting[first_heavy] = i
    while lights and first_heavy < count:
        lights -= 1
        light, heavy = waiting[lights], waiting[first_heavy]
        aliases[light].threshold = <uint32_t>(shares[light] * 4294967296.0)
        aliases[light].words[1] = aliases[heavy].words[0]
        shares[heavy] -= 1 - shares[light]
        if shares[heavy] < 1:
            first_heavy += 1
            waiting[lights] = heavy
            lights += 1


@cython.final
cdef class AliasTables:
    """Draw a word from a long run with one read of memory: Walker's alias method, built as Vose does."""

    cdef Successors successors
    cdef double power  # a word weighs its probability to this power
    cdef TableCache cache

    def __cinit__(self, Successors successors not None, double power):
        self.successors, self.power, self.cache = successors, power, TableCache(successors.key_count)

    cdef const AliasTable* build(self, const BackoffLevel* level) except NULL nogil:
        cdef size_t slots = slots_in(level)
        cdef AliasTable* table = <AliasTable*>self.cache.allocate(sizeof(AliasTable) + slots * sizeof(AliasEntry))
        cdef double* shares = <double*>resized(NULL, slots * (sizeof(double) + sizeof(Entry) + sizeof(node_t)))
        cdef Entry* entries = <Entry*>(shares + slots)
        cdef AliasEntry* aliases = table.aliases
        cdef node_t i, count = 0, read = self.successors.read(level, entries)
        cdef double peak = -INFINITY, total = 0
        table.eos_logprob = -INFINITY
        for i in range(read):
            if entries[i].word == self.successors.eos:
                table.eos_logprob = entries[i].logprob
            else:
                peak = max(peak, <double>entries[i].logprob)
                entries[count] = entries[i]
                count += 1
        for i in range(count):
            shares[i] = from_log((entries[i].logprob - peak) * self.power)
            total += shares[i]
        table.is_empty, table.logprob = count == 0, peak + to_log(total) / self.power
        for i in range(slots if count else 0):
            shares[i] = shares[i] * (slots / total) if i < count else 0
            aliases[i].threshold = 0
            aliases[i].words[0] = aliases[i].words[1] = entries[i if i < count else 0].word
        _deal(aliases, shares, <node_t*>(entries + slots), slots if count else 0)
        free(shares)
        return <const AliasTable*>self.cache.put(level.key, table)


cdef enum:
    LANES = 16  # samples under way together, so that their cache misses overlap
    MOST_REJECTIONS = 64
    ROUNDS_BETWEEN_SIGNALS = 512
    SHORT_SAMPLE = 1024  # tokens, for which handing the GIL over is not worth it

# Temperatures beyond these change no weight that float logprobs can give, and would lose precision.
cdef double COLDEST = 1e-9, HOTTEST = 1e30
cdef double NEGLIGIBLE = 1e-17  # adds nothing to a double near 1
cdef double PRECISE = 1e-6  # a difference of sums is trusted down to this share of them


cdef struct Choice:
    double total  # the weight of the choices up to this one
    word_t word   # NO_WORD for a draw from the level's table
    int level


cdef struct Lane:
    # One sample under way.
    uint64_t random
    uint64_t spot        # random bits that pick the next alias, from whichever table
    uint32_t sample
    uint32_t length
    int rejections
    int choice_count
    int level             # that proposed `word`; 0 if nothing can shadow it
    bint is_settled      # `word` cannot be rejected
    word_t word          # NO_WORD if nothing can follow
    const AliasEntry* alias  # to take `word` from, or NULL
    double unit          # the logprob that weighs 1
    double eos_logprob
    double nucleus       # the weight that top_p keeps
    int reach            # levels in which the look-ups for `following` are prefetched
    Match shadow         # the look-up in the level before `level`
    Context* context     # without its `words`, which only stores that cannot be listed need
    Context* following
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
    Lane* lanes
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


cdef inline uint64_t _random_bits(Lane* lane) noexcept nogil:
    lane.random += 0x9E3779B97F4A7C15ULL
    return _mix(lane.random)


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


cdef inline const AliasEntry* _alias_at(const AliasTable* table, node_t slots, uint64_t spot) noexcept nogil:
    return &table.aliases[0] + <size_t>((spot >> 30) * slots >> 34)


cdef inline word_t _word_on(const AliasEntry* alias, uint64_t spot) noexcept nogil:
    return alias.words[<uint32_t>(spot << 2) >= alias.threshold]  # the bits that `_alias_at` leaves


cdef inline const Choice* _pick(Lane* lane, const Choice* choices, size_t count) noexcept nogil:
    cdef double point = <long long>(_random_bits(lane) >> 11) * (1.0 / 9007199254740992.0) * choices[count - 1].total
    cdef size_t half
    while count > 1:
        half = count // 2
        choices += half * (choices[half - 1].total <= point)
        count -= half
    return choices


@cython.final
cdef class Tempered:
    """The tables for one temperature."""

    cdef double power
    cdef AliasTables alias_tables
    cdef Masses masses

    def __cinit__(self, Successors successors not None, double temperature):
        self.power = 1 / min(max(temperature, COLDEST), HOTTEST)
        self.alias_tables, self.masses = AliasTables(successors, self.power), Masses(successors, self.power)


@cython.final
cdef class Sampler:
    """One way of sampling. Threads share it."""

    cdef Successors successors
    cdef Ranker ranker
    cdef AliasTables alias_tables
    cdef Masses masses
    cdef Detokenizer detokenizer
    cdef TableCache cache  # the one that each token reads
    cdef uint32_t max_tokens, min_tokens, top_k
    cdef double power, top_p
    cdef bint seen_only, always_lists

    def __cinit__(
        self, Ranker ranker not None, Tempered tempered not None, Detokenizer detokenizer not None, options, bint seen_only
    ):
        self.successors, self.ranker, self.detokenizer, self.seen_only = ranker.successors, ranker, detokenizer, seen_only
        self.power, self.alias_tables, self.masses = tempered.power, tempered.alias_tables, tempered.masses
        self.max_tokens, self.min_tokens, self.top_p = options.max_tokens, options.min_tokens, options.top_p
        self.top_k = min(options.top_k or self.successors.size, self.successors.size) if options.temperature else 1
        self.always_lists = self.top_k < self.successors.size
        self.cache = ranker.cache if self.always_lists else self.alias_tables.cache

    def sample(
        self, Scorer scorer not None, prompt, bint bos, uint64_t seed, uint64_t first, uint32_t count, stop_flag=None
    ):
        """Samples `first` to `first + count` of a seed's endless batch. Gives up if `stop_flag[0]` is set."""
        cdef Job job
        scorer.read_context(prompt, framing_for(bos, False), &job.prompt)
        job.seed, job.first, job.count = seed, first, count
        job.stop_flag = NULL if stop_flag is None else <uint8_t*>address(stop_flag, 1)
        job.lanes, job.ends, job.drawn, job.listed = NULL, NULL, NULL, NULL
        job.drawn_count = job.drawn_capacity = job.listed_capacity = 0
        try:
            job.lanes = <Lane*>resized(NULL, min(count, <uint32_t>LANES) * sizeof(Lane))
            job.ends = <size_t*>resized(NULL, count * sizeof(size_t))
            if count == 1 and self.max_tokens <= SHORT_SAMPLE:
                self._run(&job)
            else:
                with nogil:
                    self._run(&job)
            return self._detokenize(&job)
        finally:
            free(job.lanes)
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
        """Each round proposes a word in every lane. Each of its loops prefetches what the next one reads."""
        cdef Lane* lanes[LANES]
        cdef uint32_t i, begun, rounds = 0, busy = min(job.count, <uint32_t>LANES) if self.max_tokens else 0
        for i in range(job.count):
            job.ends[i] = 0
        for i in range(busy):
            lanes[i] = job.lanes + i
            self._begin(job, lanes[i], i)
        begun = busy
        while busy:
            for i in range(busy):
                if not lanes[i].rejections:
                    self._prefetch_tables(lanes[i], job.count == 1)
            for i in range(busy):
                self._propose(job, lanes[i])
            for i in range(busy):
                self._prefetch_lookups(lanes[i])
            if job.count == 1:
                self._look_ahead(lanes[0])
            for i in range(busy, 0, -1):
                if self._advance(job, lanes[i - 1]):
                    continue
                if begun < job.count:
                    self._begin(job, lanes[i - 1], begun)
                    begun += 1
                else:
                    busy -= 1
                    lanes[i - 1] = lanes[busy]
            rounds += 1
            if job.stop_flag and job.stop_flag[0]:
                break
            if rounds % ROUNDS_BETWEEN_SIGNALS == 0:
                with gil:
                    PyErr_CheckSignals()
        return 0

    cdef void _begin(self, const Job* job, Lane* lane, uint32_t sample) noexcept nogil:
        lane.random = _mix(_mix(job.seed + 0x9E3779B97F4A7C15ULL) + job.first + sample)
        lane.sample, lane.length, lane.spot = sample, 0, _random_bits(lane)
        lane.context, lane.following = lane.contexts, lane.contexts + 1
        memcpy(lane.context, &job.prompt, context_size(self.successors.store.order))
        self._enter_context(lane)

    cdef inline void _enter_context(self, Lane* lane) noexcept nogil:
        cdef const BackoffLevel* level
        cdef word_t any_word = 0
        cdef int i
        lane.rejections = 0
        self.successors.lay_out(lane.context, lane.context.length, self.seen_only, &lane.levels)
        for i in range(lane.levels.count):
            level = lane.levels.level + i
            if slots_in(level) >= LONG_RUN:
                prefetch(self.cache.tables + level.key)
            else:
                prefetch_word(self.successors.store, level, &any_word, &lane.shadow)

    cdef inline void _prefetch_table(self, size_t key, node_t slots, const Lane* lane, bint is_alone) noexcept nogil:
        cdef const void* table = cached_table(self.cache, key)
        if table:
            prefetch(table)
            if is_alone and not self.always_lists:
                prefetch(_alias_at(<const AliasTable*>table, slots, lane.spot))

    cdef inline void _prefetch_tables(self, const Lane* lane, bint is_alone) noexcept nogil:
        cdef int i
        for i in range(lane.levels.count):
            if slots_in(lane.levels.level + i) >= LONG_RUN:
                self._prefetch_table(lane.levels.level[i].key, slots_in(lane.levels.level + i), lane, is_alone)
        if is_alone and not self.always_lists:
            self._guess(lane)

    cdef inline void _guess(self, const Lane* lane) noexcept nogil:
        """While the first level is on its way, start the look-ups of what each later one would propose."""
        cdef const BackoffLevel* level
        cdef const AliasTable* table
        cdef Match match
        cdef word_t word
        cdef int i
        for i in range(lane.levels.count - 1, 0, -1):
            level = lane.levels.level + i
            table = <const AliasTable*>cached_table(self.cache, level.key) if slots_in(level) >= LONG_RUN else NULL
            if table and not table.is_empty:
                word = _word_on(_alias_at(table, slots_in(level), lane.spot), lane.spot)
                prefetch_word(self.successors.store, lane.levels.level + lane.levels.count - 1, &word, &match)
                prefetch_word(self.successors.store, level if level.depth else level - 1, &word, &match)

    cdef inline int _propose(self, Job* job, Lane* lane) except -1 nogil:
        cdef int length
        if not (lane.rejections or self.always_lists):
            length = lane.context.length
            self._gather_choices(lane)
            while length and not lane.choice_count:
                length -= 1
                self.successors.lay_out(lane.context, length, self.seen_only, &lane.levels)
                self._gather_choices(lane)
        lane.alias, lane.level = NULL, 0
        lane.is_settled = self.always_lists or not lane.choice_count or lane.rejections == MOST_REJECTIONS
        if lane.is_settled:
            return self._draw_by_listing(job, lane)
        cdef const Choice* choice = _pick(lane, lane.choices, lane.choice_count)
        lane.word, lane.level = choice.word, choice.level
        if choice.word == NO_WORD:
            lane.alias = _alias_at(lane.alias_tables[choice.level], slots_in(lane.levels.level + choice.level), lane.spot)
            prefetch(lane.alias)
        return 0

    cdef inline int _gather_choices(self, Lane* lane) except -1 nogil:
        """Gather the choices: each word of the short runs, each long run's table, and </s>."""
        cdef Entry entries[LONG_RUN]
        cdef Choice* choice = lane.choices
        cdef const BackoffLevel* level
        cdef const AliasTable* table
        cdef double unit = -INFINITY, total = 0, eos_logprob = -INFINITY
        cdef node_t j, count
        cdef int i, eos_level = 0
        # Until the largest is known, `total` holds a logprob.
        for i in range(lane.levels.count - 1, -1, -1):
            level = lane.levels.level + i
            if slots_in(level) < LONG_RUN:
                count = self.successors.read(level, entries)
                for j in range(count):
                    choice.total, choice.word, choice.level = level.offset + entries[j].logprob, entries[j].word, i
                    if choice.word == self.successors.eos:
                        eos_logprob, eos_level = choice.total, i
                    else:
                        unit = max(unit, choice.total)
                        choice += 1
                continue
            table = <const AliasTable*>cached_table(self.alias_tables.cache, level.key)
            if not table:
                table = self.alias_tables.build(level)
            lane.alias_tables[i] = table
            choice.total, choice.word, choice.level = level.offset + table.logprob, NO_WORD, i
            unit = max(unit, choice.total)
            choice += not table.is_empty
            if table.eos_logprob > -INFINITY:
                eos_logprob, eos_level = level.offset + table.eos_logprob, i
        lane.eos_logprob = eos_logprob if lane.length >= self.min_tokens else -INFINITY
        if lane.eos_logprob > -INFINITY:
            choice.total, choice.word, choice.level = eos_logprob, self.successors.eos, eos_level
            unit = max(unit, eos_logprob)
            choice += 1
        lane.choice_count = choice - lane.choices

        for i in range(lane.choice_count):
            total += _weight((lane.choices[i].total - unit) * self.power)
            lane.choices[i].total = total
        lane.unit, lane.nucleus = unit, INFINITY
        if self.top_p < 1 and lane.choice_count:
            if lane.eos_logprob > -INFINITY:
                lane.eos_logprob = self.successors.logprob_of(&lane.levels, self.successors.eos)  # it may be shadowed by -inf
            lane.nucleus = self.top_p * self._weight_before(lane, -INFINITY, 0)
            if not lane.nucleus > self.top_p * total * PRECISE:
                lane.nucleus, lane.rejections = INFINITY, MOST_REJECTIONS
        return 0

    cdef double _weight_before(self, const Lane* lane, double logprob, word_t word) except? -1 nogil:
        cdef double weight = self.masses.before(&lane.levels, lane.unit, logprob, word)
        if precedes(lane.eos_logprob, self.successors.eos, logprob, word):
            weight += from_log((lane.eos_logprob - lane.unit) * self.power)
        return weight

    cdef inline void _prefetch_lookups(self, Lane* lane) noexcept nogil:
        cdef Match* matches = lane.following.matches
        cdef int depth
        if lane.alias:
            lane.word = _word_on(lane.alias, lane.spot)
            lane.spot = _random_bits(lane)
        if lane.word == NO_WORD:
            return
        lane.reach = min(lane.context.length + 1, self.successors.store.order - 1)
        if lane.level:
            prefetch_word(self.successors.store, lane.levels.level + lane.level - 1, &lane.word, &lane.shadow)
            lane.reach = min(lane.reach, lane.levels.level[lane.level - 1].depth)
        for depth in range(lane.reach):
            if depth:
                matches[depth] = lane.context.matches[depth - 1]
            matches[depth].position = 0
            self.successors.store.prefetch_ngram(depth, &lane.word, matches + depth)

    cdef inline void _look_ahead(self, const Lane* lane) noexcept nogil:
        """A lone sample has no other work while it waits, so it fetches the proposed word's own run meanwhile."""
        cdef Match match
        if lane.word == NO_WORD or self.successors.store.order == 1:
            return
        self.successors.store.fetch(0, lane.word, &match)
        if match.end - match.begin >= LONG_RUN:
            self._prefetch_table(key_of_run(self.successors, 1, match.begin), match.end - match.begin, lane, True)
        elif match.begin < match.end:
            match.position = 0
            self.successors.store.prefetch_ngram(1, &lane.word, &match)

    cdef inline int _is_rejected(self, Lane* lane) except -1 nogil:
        if lane.is_settled:
            return False
        if lane.level and self.successors.store.find_ngram(lane.levels.level[lane.level - 1].depth, &lane.word, &lane.shadow):
            return True
        if self.top_p == 1:
            return False
        return self._weight_before(lane, self.successors.logprob_of(&lane.levels, lane.word), lane.word) >= lane.nucleus

    cdef inline int _advance(self, Job* job, Lane* lane) except -1 nogil:
        """Take or reject the proposed word. Returns whether the sample goes on."""
        if self._is_rejected(lane):
            lane.rejections += 1
            return True
        if lane.word == NO_WORD or lane.word == self.successors.eos:
            return False
        if job.drawn_count == job.drawn_capacity:
            job.drawn_capacity = 2 * job.drawn_capacity + 64
            job.drawn = <Drawn*>resized(job.drawn, job.drawn_capacity * sizeof(Drawn))
        job.drawn[job.drawn_count].sample, job.drawn[job.drawn_count].word = lane.sample, lane.word
        job.drawn_count += 1
        lane.length += 1
        job.ends[lane.sample] = lane.length
        if lane.length == self.max_tokens:
            return False
        # Unlike the kernel's `step`, this needs no score, so it skips the top level and the known misses.
        cdef Match* matches = lane.following.matches
        cdef int depth = 0
        while depth < lane.reach and self.successors.store.find_ngram(depth, &lane.word, matches + depth):
            depth += 1
        lane.following.length = depth
        lane.following.history = min(lane.context.history + 1, self.successors.store.order - 1)
        lane.context, lane.following = lane.following, lane.context
        self._enter_context(lane)
        return True

    cdef int _draw_by_listing(self, Job* job, Lane* lane) except -1 nogil:
        """Where a context leaves nothing to draw, a shorter one is used."""
        cdef int length = lane.context.length
        cdef size_t count = self._list(job, lane, INFINITY if self.always_lists else lane.nucleus)
        while not count and length:
            length -= 1
            self.successors.lay_out(lane.context, length, self.seen_only, &lane.levels)
            count = self._list(job, lane, INFINITY)
        lane.word = _pick(lane, job.listed, count).word if count else NO_WORD
        return 0

    cdef Py_ssize_t _list(self, Job* job, Lane* lane, double nucleus) except -1 nogil:
        """List the words that may be drawn, best first, and return how many. `nucleus` is infinite if unknown."""
        cdef Ranking ranking
        cdef Candidate candidate
        cdef bint knows_nucleus = nucleus < INFINITY
        cdef double weight, total = 0, unit = lane.unit if knows_nucleus else 0
        cdef size_t count = 0
        self.ranker.start(&ranking, &lane.levels, Wanted(0, self.successors.size, lane.length >= self.min_tokens))
        while count < self.top_k and total < nucleus and self.ranker.take(&ranking, &candidate):
            if not count and not knows_nucleus:
                unit = candidate.logprob
            weight = from_log((candidate.logprob - unit) * self.power)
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
