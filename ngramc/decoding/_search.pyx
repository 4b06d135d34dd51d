"""CTC prefix beam search (Hannun et al. 2014, arXiv:1408.2873), with a language model's score added.

A hypothesis is a text and the last frame's label, which decides whether that label again is a new letter. Each frame
extends every hypothesis by every likely label, adds up the results that are the same, and keeps the best.
"""

cimport cython
from libc.math cimport INFINITY, exp, expf, log, log1p, nextafterf
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .._runtime.base cimport Scratch, reserve
from .._runtime.sorting cimport sort_items
from ._fusion cimport FIRST_BYTES, NONE, Alphabet, Emission, Fusion, Hypothesis, Label, future_of, mix

cdef enum:
    NEGLIGIBLE = -20  # a label this far below a frame's best adds nothing to its softmax
    PADDING = -100    # what transformers fills a batch's unused frames with


cdef struct Slot:
    uint64_t key
    uint32_t value


cdef bint _is_constant(const float* row, size_t size) noexcept nogil:
    cdef size_t i
    for i in range(size):
        if row[i] != row[0]:
            return False
    return True


cdef inline uint32_t _descending(float loss) noexcept nogil:
    """A sort key for how far a score is below the best: the bits of a float that is not negative ascend with it."""
    cdef uint32_t bits
    memcpy(&bits, &loss, sizeof(bits))
    return bits


@cython.final
cdef class Search:
    """The search through one utterance, for one thread at a time."""

    cdef Alphabet alphabet
    cdef Fusion fusion
    cdef double least_label, margin
    cdef size_t width, variants
    cdef Scratch beam, candidates, emissions, likely, slots, order
    cdef size_t beam_count, candidate_count, emission_count, mask
    cdef double best  # among the candidates
    cdef uint32_t frame

    def __cinit__(self, Alphabet alphabet not None, options, hotwords, size_t width, size_t variants):
        """`variants` is how many hypotheses to keep of those that differ only in words the model has forgotten."""
        self.alphabet, self.width, self.variants = alphabet, max(width, 1), max(variants, 1)
        self.least_label, self.margin = options.token_min_logp, -options.beam_prune_logp
        self.beam, self.candidates, self.emissions = Scratch(), Scratch(), Scratch()
        self.likely, self.slots, self.order = Scratch(), Scratch(), Scratch()
        for scratch in (self.beam, self.candidates, self.emissions, self.slots, self.order):
            reserve(scratch, FIRST_BYTES)
        reserve(self.likely, alphabet.size * sizeof(uint32_t))
        self.fusion = Fusion(alphabet, options, hotwords, self.emissions)
        cdef Hypothesis* start = <Hypothesis*>self.beam.data
        memset(start, 0, sizeof(Hypothesis))
        start.last = start.emission = start.recent = NONE
        self.beam_count = 1

    cdef int start_candidates(self, size_t most) except -1 nogil:
        self.mask = 7
        while self.mask < 2 * most:
            self.mask = 2 * self.mask + 1
        reserve(self.candidates, most * sizeof(Hypothesis))
        memset(reserve(self.slots, (self.mask + 1) * sizeof(Slot)), 0, (self.mask + 1) * sizeof(Slot))
        self.candidate_count, self.best = 0, -INFINITY
        return 0

    cdef inline Slot* slot(self, uint64_t key) noexcept nogil:
        """The key's place in a hash table whose values start at 0."""
        cdef Slot* slots = <Slot*>self.slots.data
        cdef size_t at = key & self.mask
        while slots[at].value and slots[at].key != key:
            at = at + 1 & self.mask
        slots[at].key = key
        return slots + at

    cdef inline void offer(self, Hypothesis* hypothesis, uint64_t key) noexcept nogil:
        """Make it a candidate, or add its probability to that of the candidate with the same key."""
        cdef Slot* slot = self.slot(key)
        cdef Hypothesis* kept = <Hypothesis*>self.candidates.data
        cdef double gain, difference
        if slot.value:
            kept += slot.value - 1
            difference = kept.score - hypothesis.score
            if difference < 0:
                kept[0], difference = hypothesis[0], -difference  # the likelier alignment gives the timestamps
            gain = log1p(exp(-difference))
            kept.acoustic += gain
            kept.score += gain
        else:
            kept += self.candidate_count
            kept[0] = hypothesis[0]
            self.candidate_count += 1
            slot.value = self.candidate_count
        self.best = max(self.best, kept.score)

    cdef int extend(self, const Hypothesis* parent, const float* row, double total, size_t likely) except -1 nogil:
        cdef Hypothesis child, ended  # the parent with its word ended, which many labels may need
        cdef bint has_ended = False
        cdef const Label* label
        cdef uint32_t index
        cdef size_t i
        for i in range(likely):
            index = (<uint32_t*>self.likely.data)[i]
            label = self.alphabet.labels + index
            child = parent[0]
            if label.is_blank:
                child.last = NONE
            elif index == parent.last:
                child.end = self.frame + 1
            else:
                if label.starts_word or label.stands_alone:
                    if not has_ended:
                        ended, has_ended = parent[0], True
                        self.fusion.end_word(&ended)
                    child = ended
                child.last, child.is_new = index, True
                self.fusion.add_label(&child, label)
            child.acoustic += row[index] - total
            child.score += row[index] - total
            if child.score >= self.best - self.margin:
                self.offer(&child, mix(child.text, future_of(&child)))
        return 0

    cdef const uint64_t* ranked(self) except NULL nogil:
        """The candidates, best first: each item's low half is an index."""
        cdef uint64_t* order = <uint64_t*>reserve(self.order, 2 * self.candidate_count * sizeof(uint64_t))
        cdef const Hypothesis* candidates = <Hypothesis*>self.candidates.data
        cdef size_t i
        for i in range(self.candidate_count):
            order[i] = <uint64_t>_descending(self.best - candidates[i].score) << 32 | i
        sort_items(order, order + self.candidate_count, self.candidate_count)
        return order

    cdef int prune(self) except -1 nogil:
        """Make the best candidates the beam."""
        cdef const uint64_t* order = self.ranked()
        cdef size_t i, most = min(self.candidate_count, self.width)
        cdef Hypothesis* beam = <Hypothesis*>reserve(self.beam, most * sizeof(Hypothesis))
        cdef Emission* emissions = <Emission*>reserve(self.emissions, (self.emission_count + most) * sizeof(Emission))
        cdef Hypothesis* hypothesis
        cdef Slot* slot
        memset(self.slots.data, 0, (self.mask + 1) * sizeof(Slot))
        self.beam_count = 0
        for i in range(self.candidate_count):
            hypothesis = <Hypothesis*>self.candidates.data + <uint32_t>order[i]
            if self.beam_count == most or hypothesis.score < self.best - self.margin:
                break
            # Without this limit, long audio would fill the beam with copies that differ in words long past.
            slot = self.slot(future_of(hypothesis))
            slot.value += 1
            if slot.value > self.variants:
                continue
            if hypothesis.is_new:
                emissions[self.emission_count] = Emission(
                    hypothesis.emission, hypothesis.last, self.frame, hypothesis.end
                )
                hypothesis.emission, hypothesis.end, hypothesis.is_new = self.emission_count, self.frame + 1, False
                self.emission_count += 1
            beam[self.beam_count] = hypothesis[0]
            self.beam_count += 1
        return self.fusion.keep_contexts(beam, self.beam_count)

    cdef int take_frame(self, const float* row) except -1 nogil:
        cdef uint32_t* likely = <uint32_t*>self.likely.data
        cdef size_t i, near = 0, count = 0, size = self.alphabet.size
        cdef float top = -INFINITY
        cdef double total = 0
        for i in range(size):
            top = max(top, row[i])
        if top == PADDING and _is_constant(row, size):
            return 0
        cdef float least = min(<float>(top + min(self.least_label, NEGLIGIBLE)), nextafterf(top, -INFINITY))
        for i in range(size):
            likely[near] = i
            near += not row[i] <= least  # so NaN too
        for i in range(near):
            total += expf(row[likely[i]] - top)
        total = top + log(total)  # of softmax
        if not -INFINITY < total < INFINITY:
            with gil:
                raise ValueError(f"frame {self.frame} holds NaN or +inf, or is all -inf; check the acoustic model")
        for i in range(near):
            likely[count] = likely[i]
            count += (row[likely[i]] - total >= self.least_label) | (row[likely[i]] == top)

        self.start_candidates(self.beam_count * count)
        for i in range(self.beam_count):
            self.extend(<Hypothesis*>self.beam.data + i, row, total, count)
        return self.prune()

    def feed(self, const float[:, ::1] frames not None):
        cdef Py_ssize_t i
        if frames.shape[1] != self.alphabet.size:
            raise ValueError("the frames do not have a column for each label")
        with nogil:
            for i in range(frames.shape[0]):
                if (self.frame | self.emission_count) >> 31:
                    with gil:
                        raise ValueError("the audio is too long for one search; decode it in parts")
                self.take_frame(&frames[i, 0])
                self.frame += 1

    def results(self, size_t k, bint is_over):
        """The best k texts so far, as the fields of a `Beam`. The search can go on afterwards."""
        cdef Hypothesis hypothesis
        cdef size_t i
        self.start_candidates(self.beam_count)
        for i in range(self.beam_count):
            hypothesis = (<Hypothesis*>self.beam.data)[i]
            if is_over:
                self.fusion.end_text(&hypothesis)
            self.offer(&hypothesis, hypothesis.text)
        self.fusion.keep_contexts(<Hypothesis*>self.beam.data, self.beam_count)
        cdef const uint64_t* order = self.ranked()
        cdef const Hypothesis* candidates = <Hypothesis*>self.candidates.data
        return [self.result(candidates + <uint32_t>order[i]) for i in range(min(k, self.candidate_count))]

    cdef tuple result(self, const Hypothesis* hypothesis):
        cdef list parts = [], letters = [], words = []  # all from the last to the first
        cdef const Emission* emission
        cdef const Label* label
        cdef uint32_t at = hypothesis.emission, end = hypothesis.end, word_start = 0, word_end = 0
        while at != NONE:
            emission = <Emission*>self.emissions.data + at
            label = self.alphabet.labels + emission.label
            if label.letters:
                word_start, word_end = emission.frame, word_end if letters else end
                letters.append(self.alphabet.texts[emission.label])
            at, end = emission.previous, emission.previous_end
            if letters and (
                label.starts_word or label.stands_alone or at == NONE
                or self.alphabet.labels[(<Emission*>self.emissions.data)[at].label].stands_alone
            ):
                letters.reverse()
                word, letters = "".join(letters), []
                words.append((word, word_start, word_end))
                parts.append(word)
            if label.starts_word and parts and parts[-1] != " ":
                parts.append(" ")
        return "".join(parts[::-1]).lstrip(" "), words[::-1], hypothesis.score, hypothesis.acoustic, hypothesis.logprob
