"""Exact sampling, by rejection.

A proposal is any word of any tier, by its weight there. It is rejected if the tier before shadows it, or if it
lies outside top_p's nucleus. What is left follows the true distribution. In an interpolated model a shadowed
word weighs less than the one that shadows it, so few are rejected. After many rejections, and for top_k, the
words are listed best first instead.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ..base cimport MAX_ORDER, NO_WORD, address, from_log, node_t, prefetch, word_t
from ..scoring.kernel cimport Context, context_size
from .masses cimport Masses
from .ranking cimport Candidate, Ranker, Ranking, Wanted
from ..scoring.scorer cimport Scorer, framing_for
from .shelf cimport Shelf, resized, shelved
from .spelling cimport Speller
from ..stores.store cimport Match
from .tiers cimport LONG_RUN, Entry, Runs, Tier, Tiers, aim_at, key_of_run, precedes, slots_in
from .urns cimport Ticket, Urn, Urns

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
    word_t word   # NO_WORD for a draw from the tier's urn
    int tier


cdef struct Lane:
    # One sample under way.
    uint64_t random
    uint64_t spot        # random bits that pick the next ticket, from whichever urn
    uint32_t sample
    uint32_t length
    int rejections
    int choice_count
    int tier             # that proposed `word`; 0 if nothing can shadow it
    bint is_settled      # `word` cannot be rejected
    word_t word          # NO_WORD if nothing can follow
    const Ticket* ticket  # to take `word` from, or NULL
    double unit          # the logprob that weighs 1
    double eos_logprob
    double nucleus       # the weight that top_p keeps
    int reach            # levels in which the look-ups for `following` are aimed
    Match shadow         # the look-up in the tier before `tier`
    Context* context     # without its `words`, which only stores that cannot be listed need
    Context* following
    const Urn* urns[MAX_ORDER]
    Tiers tiers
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


cdef inline const Ticket* _ticket_at(const Urn* urn, node_t slots, uint64_t spot) noexcept nogil:
    return &urn.tickets[0] + <size_t>((spot >> 30) * slots >> 34)


cdef inline word_t _word_on(const Ticket* ticket, uint64_t spot) noexcept nogil:
    return ticket.words[<uint32_t>(spot << 2) >= ticket.threshold]  # the bits that `_ticket_at` leaves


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
    cdef Urns urns
    cdef Masses masses

    def __cinit__(self, Runs runs not None, double temperature):
        self.power = 1 / min(max(temperature, COLDEST), HOTTEST)
        self.urns, self.masses = Urns(runs, self.power), Masses(runs, self.power)


@cython.final
cdef class Sampler:
    """One way of sampling. Threads share it."""

    cdef Runs runs
    cdef Ranker ranker
    cdef Urns urns
    cdef Masses masses
    cdef Speller speller
    cdef Shelf shelf  # the one that each token reads
    cdef uint32_t max_tokens, min_tokens, top_k
    cdef double power, top_p
    cdef bint seen_only, always_lists

    def __cinit__(
        self, Ranker ranker not None, Tempered tempered not None, Speller speller not None, options, bint seen_only
    ):
        self.runs, self.ranker, self.speller, self.seen_only = ranker.runs, ranker, speller, seen_only
        self.power, self.urns, self.masses = tempered.power, tempered.urns, tempered.masses
        self.max_tokens, self.min_tokens, self.top_p = options.max_tokens, options.min_tokens, options.top_p
        self.top_k = min(options.top_k or self.runs.size, self.runs.size) if options.temperature else 1
        self.always_lists = self.top_k < self.runs.size
        self.shelf = ranker.shelf if self.always_lists else self.urns.shelf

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
            return self._spell(&job)
        finally:
            free(job.lanes)
            free(job.ends)
            free(job.drawn)
            free(job.listed)

    cdef list _spell(self, Job* job):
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
                samples.append(self.speller.spell(words + start, job.ends[i] - start))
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
                self._aim(lanes[i])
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
        memcpy(lane.context, &job.prompt, context_size(self.runs.store.order))
        self._enter_context(lane)

    cdef inline void _enter_context(self, Lane* lane) noexcept nogil:
        cdef const Tier* tier
        cdef word_t any_word = 0
        cdef int i
        lane.rejections = 0
        self.runs.lay_out(lane.context, lane.context.length, self.seen_only, &lane.tiers)
        for i in range(lane.tiers.count):
            tier = lane.tiers.tier + i
            if slots_in(tier) >= LONG_RUN:
                prefetch(self.shelf.tables + tier.key)
            else:
                aim_at(self.runs.store, tier, &any_word, &lane.shadow)

    cdef inline void _prefetch_table(self, size_t key, node_t slots, const Lane* lane, bint is_alone) noexcept nogil:
        cdef const void* table = shelved(self.shelf, key)
        if table:
            prefetch(table)
            if is_alone and not self.always_lists:
                prefetch(_ticket_at(<const Urn*>table, slots, lane.spot))

    cdef inline void _prefetch_tables(self, const Lane* lane, bint is_alone) noexcept nogil:
        cdef int i
        for i in range(lane.tiers.count):
            if slots_in(lane.tiers.tier + i) >= LONG_RUN:
                self._prefetch_table(lane.tiers.tier[i].key, slots_in(lane.tiers.tier + i), lane, is_alone)
        if is_alone and not self.always_lists:
            self._guess(lane)

    cdef inline void _guess(self, const Lane* lane) noexcept nogil:
        """While the first tier is on its way, start the look-ups of what each later one would propose."""
        cdef const Tier* tier
        cdef const Urn* urn
        cdef Match match
        cdef word_t word
        cdef int i
        for i in range(lane.tiers.count - 1, 0, -1):
            tier = lane.tiers.tier + i
            urn = <const Urn*>shelved(self.shelf, tier.key) if slots_in(tier) >= LONG_RUN else NULL
            if urn and not urn.is_empty:
                word = _word_on(_ticket_at(urn, slots_in(tier), lane.spot), lane.spot)
                aim_at(self.runs.store, lane.tiers.tier + lane.tiers.count - 1, &word, &match)
                aim_at(self.runs.store, tier if tier.depth else tier - 1, &word, &match)

    cdef inline int _propose(self, Job* job, Lane* lane) except -1 nogil:
        cdef int length
        if not (lane.rejections or self.always_lists):
            length = lane.context.length
            self._weigh(lane)
            while length and not lane.choice_count:
                length -= 1
                self.runs.lay_out(lane.context, length, self.seen_only, &lane.tiers)
                self._weigh(lane)
        lane.ticket, lane.tier = NULL, 0
        lane.is_settled = self.always_lists or not lane.choice_count or lane.rejections == MOST_REJECTIONS
        if lane.is_settled:
            return self._draw_by_listing(job, lane)
        cdef const Choice* choice = _pick(lane, lane.choices, lane.choice_count)
        lane.word, lane.tier = choice.word, choice.tier
        if choice.word == NO_WORD:
            lane.ticket = _ticket_at(lane.urns[choice.tier], slots_in(lane.tiers.tier + choice.tier), lane.spot)
            prefetch(lane.ticket)
        return 0

    cdef inline int _weigh(self, Lane* lane) except -1 nogil:
        """Gather the choices: each word of the short runs, each long run's urn, and </s>."""
        cdef Entry entries[LONG_RUN]
        cdef Choice* choice = lane.choices
        cdef const Tier* tier
        cdef const Urn* urn
        cdef double unit = -INFINITY, total = 0, eos_logprob = -INFINITY
        cdef node_t j, count
        cdef int i, eos_tier = 0
        # Until the largest is known, `total` holds a logprob.
        for i in range(lane.tiers.count - 1, -1, -1):
            tier = lane.tiers.tier + i
            if slots_in(tier) < LONG_RUN:
                count = self.runs.read(tier, entries)
                for j in range(count):
                    choice.total, choice.word, choice.tier = tier.offset + entries[j].logprob, entries[j].word, i
                    if choice.word == self.runs.eos:
                        eos_logprob, eos_tier = choice.total, i
                    else:
                        unit = max(unit, choice.total)
                        choice += 1
                continue
            urn = <const Urn*>shelved(self.urns.shelf, tier.key)
            if not urn:
                urn = self.urns.build(tier)
            lane.urns[i] = urn
            choice.total, choice.word, choice.tier = tier.offset + urn.logprob, NO_WORD, i
            unit = max(unit, choice.total)
            choice += not urn.is_empty
            if urn.eos_logprob > -INFINITY:
                eos_logprob, eos_tier = tier.offset + urn.eos_logprob, i
        lane.eos_logprob = eos_logprob if lane.length >= self.min_tokens else -INFINITY
        if lane.eos_logprob > -INFINITY:
            choice.total, choice.word, choice.tier = eos_logprob, self.runs.eos, eos_tier
            unit = max(unit, eos_logprob)
            choice += 1
        lane.choice_count = choice - lane.choices

        for i in range(lane.choice_count):
            total += _weight((lane.choices[i].total - unit) * self.power)
            lane.choices[i].total = total
        lane.unit, lane.nucleus = unit, INFINITY
        if self.top_p < 1 and lane.choice_count:
            if lane.eos_logprob > -INFINITY:
                lane.eos_logprob = self.runs.logprob_of(&lane.tiers, self.runs.eos)  # it may be shadowed by -inf
            lane.nucleus = self.top_p * self._weight_before(lane, -INFINITY, 0)
            if not lane.nucleus > self.top_p * total * PRECISE:
                lane.nucleus, lane.rejections = INFINITY, MOST_REJECTIONS
        return 0

    cdef double _weight_before(self, const Lane* lane, double logprob, word_t word) except? -1 nogil:
        cdef double weight = self.masses.before(&lane.tiers, lane.unit, logprob, word)
        if precedes(lane.eos_logprob, self.runs.eos, logprob, word):
            weight += from_log((lane.eos_logprob - lane.unit) * self.power)
        return weight

    cdef inline void _aim(self, Lane* lane) noexcept nogil:
        cdef Match* matches = lane.following.matches
        cdef int depth
        if lane.ticket:
            lane.word = _word_on(lane.ticket, lane.spot)
            lane.spot = _random_bits(lane)
        if lane.word == NO_WORD:
            return
        lane.reach = min(lane.context.length + 1, self.runs.store.order - 1)
        if lane.tier:
            aim_at(self.runs.store, lane.tiers.tier + lane.tier - 1, &lane.word, &lane.shadow)
            lane.reach = min(lane.reach, lane.tiers.tier[lane.tier - 1].depth)
        for depth in range(lane.reach):
            if depth:
                matches[depth] = lane.context.matches[depth - 1]
            matches[depth].position = 0
            self.runs.store.aim(depth, &lane.word, matches + depth)

    cdef inline void _look_ahead(self, const Lane* lane) noexcept nogil:
        """A lone sample has no other work while it waits, so it fetches the proposed word's own run meanwhile."""
        cdef Match match
        if lane.word == NO_WORD or self.runs.store.order == 1:
            return
        self.runs.store.fetch(0, lane.word, &match)
        if match.end - match.begin >= LONG_RUN:
            self._prefetch_table(key_of_run(self.runs, 1, match.begin), match.end - match.begin, lane, True)
        elif match.begin < match.end:
            match.position = 0
            self.runs.store.aim(1, &lane.word, &match)

    cdef inline int _is_rejected(self, Lane* lane) except -1 nogil:
        if lane.is_settled:
            return False
        if lane.tier and self.runs.store.resolve(lane.tiers.tier[lane.tier - 1].depth, &lane.word, &lane.shadow):
            return True
        if self.top_p == 1:
            return False
        return self._weight_before(lane, self.runs.logprob_of(&lane.tiers, lane.word), lane.word) >= lane.nucleus

    cdef inline int _advance(self, Job* job, Lane* lane) except -1 nogil:
        """Take or reject the proposed word. Returns whether the sample goes on."""
        if self._is_rejected(lane):
            lane.rejections += 1
            return True
        if lane.word == NO_WORD or lane.word == self.runs.eos:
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
        while depth < lane.reach and self.runs.store.resolve(depth, &lane.word, matches + depth):
            depth += 1
        lane.following.length = depth
        lane.following.history = min(lane.context.history + 1, self.runs.store.order - 1)
        lane.context, lane.following = lane.following, lane.context
        self._enter_context(lane)
        return True

    cdef int _draw_by_listing(self, Job* job, Lane* lane) except -1 nogil:
        """Where a context leaves nothing to draw, a shorter one is used."""
        cdef int length = lane.context.length
        cdef size_t count = self._list(job, lane, INFINITY if self.always_lists else lane.nucleus)
        while not count and length:
            length -= 1
            self.runs.lay_out(lane.context, length, self.seen_only, &lane.tiers)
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
        self.ranker.start(&ranking, &lane.tiers, Wanted(0, self.runs.size, lane.length >= self.min_tokens))
        while count < self.top_k and total < nucleus and self.ranker.take(&ranking, &candidate):
            if not count and not knows_nucleus:
                unit = candidate.logprob
            weight = from_log((candidate.logprob - unit) * self.power)
            if weight * self.runs.size < total * NEGLIGIBLE:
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
