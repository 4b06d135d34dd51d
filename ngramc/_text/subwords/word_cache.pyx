"""Remember each word's pieces, so that the library sees only new words, and text that rounding could change."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from ..._runtime.base cimport Scratch, address, lowest_bit, prefetch, reserve, space_mask, word_t
from ..vocabulary cimport Span, VocabularyBuilder
from .margins cimport Margin, Margins

cdef extern from "Python.h":
    bint Py_UNICODE_ISSPACE(Py_UCS4 character) nogil

cdef enum:
    MOST_WORDS = 500000
    MOST_BYTES = 1 << 25
    LONG_WORD = 32           # bytes; longer ones seldom come again
    LONGEST_WORD = 1 << 12
    LONGEST_TEXT = 1 << 24
    RUN_BYTES = 160
    PADDING = 64
    SHORT_COPY = 32
    AHEAD = 16


cpdef enum:
    # What a table of pairs of bytes says of the place between them.
    JOINED = 0
    CUT = 1        # no piece spans it
    IRREGULAR = 2  # the second byte's character may be rewritten or unknown, so its word stays whole


cdef struct Entry:
    uint32_t start  # of the word's pieces, each with a space after it
    bint follows    # another word, in the text that the library was given
    Margin margin


cdef struct Sentence:
    size_t start, end    # in the text
    size_t word_end      # in the list of words
    size_t uncached_end  # the library segments the text up to here
    size_t output_end


@cython.final
cdef class WordCache:
    """For one thread at a time. A word is a run of non-spaces, with the spaces before it.

    With a table of `cuts`, words are cut further, so that " end.The" is " end", "." and "The", which are all common.
    """

    cdef Margins margins
    cdef bytes cuts
    cdef const uint8_t* cut_table
    cdef VocabularyBuilder words
    cdef word_t known  # the words that have entries; one more entry ends the last
    cdef Scratch entries, pieces, sentences, spans, indices, output, paths

    def __cinit__(self, Margins margins, bytes cuts):
        if cuts is not None:
            self.cuts, self.cut_table = cuts, <const uint8_t*>address(cuts, 1 << 16)
        self.margins, self.words = margins, VocabularyBuilder()
        self.entries, self.pieces, self.sentences = Scratch(), Scratch(), Scratch()
        self.spans, self.indices, self.output, self.paths = Scratch(), Scratch(), Scratch(), Scratch()
        (<Entry*>reserve(self.entries, sizeof(Entry))).start = 0

    def is_full(self):
        cdef size_t size = self.words.byte_count + (<Entry*>self.entries.data)[self.known].start
        return self.known > MOST_WORDS or size + self.spans.capacity > MOST_BYTES

    def segment(self, list texts not None, library):
        """What `library.segment` gives for a list of UTF-8 texts: each one's pieces, with spaces between them."""
        cdef Py_ssize_t i, count = len(texts)
        cdef bytes opening = b" " if self.cut_table else b""  # tells a first word from the rest of one
        cdef bytes joined = opening.join([b"", *texts, bytes(PADDING)])
        cdef const uint8_t* text = joined
        # The first is empty, so that each has one before it.
        cdef Sentence* sentences = <Sentence*>reserve(self.sentences, (count + 1) * sizeof(Sentence))
        sentences[0] = Sentence(0, 0, 0, 0, 0)
        sentences += 1
        for i in range(count):
            sentences[i].start = sentences[i].uncached_end = sentences[i - 1].end
            sentences[i].end = sentences[i].start + len(opening) + len(<bytes?>texts[i])
        with nogil:
            for i in range(count):
                self._look_up(text, sentences + i)
        if self.known < self.words.size:
            self._learn(library)
        with nogil:
            for i in range(count):
                self._write(sentences + i)

        cdef const char* output = <const char*>self.output.data
        results = [output[sentences[i - 1].output_end:sentences[i].output_end] for i in range(count)]
        uncached = [i for i in range(count) if sentences[i].uncached_end > sentences[i].start]
        if uncached:
            heads = library.segment([joined[sentences[i].start:sentences[i].uncached_end] for i in uncached])
            for i, head in zip(uncached, heads):
                results[i] = b"%b %b" % (head, results[i])
        return results

    cdef int _look_up(self, const uint8_t* text, Sentence* sentence) except -1 nogil:
        cdef size_t i, length, size = sentence.end - sentence.start, first = sentence[-1].word_end
        cdef size_t count = 0, longest = 0, in_long_words = 0
        cdef Span* spans = NULL
        if size <= LONGEST_TEXT:
            spans = <Span*>reserve(self.spans, (first + size + 2) * sizeof(Span)) + first
            count = _split(text, sentence.start, sentence.end, self.cut_table, spans)
        for i in range(count):
            length = spans[i].end - spans[i].start
            longest = max(longest, length)
            in_long_words += length if length > LONG_WORD else 0
        if not count or longest > LONGEST_WORD or 2 * in_long_words > size:  # as in Chinese
            sentence.word_end, sentence.uncached_end = first, sentence.end
            return 0
        sentence.word_end = first + count
        cdef word_t* indices = <word_t*>reserve(self.indices, (sentence.word_end + AHEAD) * sizeof(word_t))
        return self.words.look_up(text, spans, count, indices + first)

    cdef int _learn(self, library) except -1:
        """Have the new words segmented. The library's time is mostly by the text, so plain ones go in runs."""
        cdef const uint32_t* starts = self.words.starts
        cdef const uint8_t* spellings = self.words.bytes
        cdef word_t first, stop = self.known
        cdef bint is_plain
        cdef bytes pieces
        texts, runs = ([], []), []
        while stop < self.words.size:
            first, stop, is_plain = stop, stop + 1, self._is_plain(stop)
            while is_plain and stop < self.words.size and starts[stop] - starts[first] < RUN_BYTES:
                if not self._joins(stop):
                    break
                stop += 1
            texts[is_plain].append(spellings[starts[first]:starts[stop]])
            runs.append((stop, is_plain))
        found = iter(library.segment(texts[0])), iter(library.segment_plain(texts[1]) if texts[1] else ())
        cdef Entry* entries = <Entry*>reserve(self.entries, (stop + 1) * sizeof(Entry))
        first = self.known
        for stop, is_plain in runs:
            pieces = next(found[is_plain])
            self._keep(first, stop, pieces, len(pieces))
            first = stop
        cdef double total = 0
        with nogil:
            for first in range(self.known, stop):
                total = self._measure(first, total if entries[first].follows else 0)
        self.known = stop
        return 0

    cdef bint _is_plain(self, word_t word) noexcept:
        """Whether the word's pieces spell it exactly, but for its space."""
        cdef size_t i, start = self.words.starts[word], end = self.words.starts[word + 1]
        cdef const uint8_t* text = self.words.bytes
        if not self.cut_table or text[end - 1] == c" ":
            return False
        if self.cut_table[32 << 8 | text[start + (text[start] == c" ")]] == IRREGULAR:
            return False
        for i in range(start + 1, end):
            if self.cut_table[text[i - 1] << 8 | text[i]] == IRREGULAR:
                return False
        return True

    cdef bint _joins(self, word_t word) noexcept:
        """Whether the word has the same pieces straight after the one that came before it."""
        cdef const uint8_t* text = self.words.bytes + self.words.starts[word]
        return self._is_plain(word) and (text[0] == c" " or self.cut_table[text[-1] << 8 | text[0]] == CUT)

    cdef int _keep(self, word_t first, word_t stop, const uint8_t* pieces, size_t size) except -1:
        """Store the pieces of a run of words, and find where each word's begin by counting bytes."""
        cdef Entry* entries = <Entry*>self.entries.data
        cdef size_t left, i = 0, start = entries[first].start
        if start + size >= 0xFFFFFFFFU:
            raise MemoryError()
        cdef uint8_t* target = <uint8_t*>reserve(self.pieces, start + size + 1) + start
        cdef const uint32_t* starts = self.words.starts
        cdef word_t word
        memcpy(target, pieces, size)
        target[size] = c" "
        entries[first].follows = False
        for word in range(first, stop - 1):
            left = starts[word + 1] - starts[word] + (2 if self.words.bytes[starts[word]] == c" " else 0)  # U+2581
            while left and i < size:
                left -= pieces[i] != c" "
                i += 1
            i += i < size
            entries[word + 1].start, entries[word + 1].follows = start + i, True
        entries[stop].start = start + size + 1
        return 0

    cdef double _measure(self, word_t word, double total) except -1 nogil:
        """Set a new word's margin. `total` is the cost of its run so far, which is returned with the word's."""
        cdef Entry* entry = <Entry*>self.entries.data + word
        cdef const uint32_t* starts = self.words.starts
        entry.margin = Margin(0, INFINITY)
        if _has_word_start(self.words.bytes + starts[word], starts[word + 1] - starts[word]):
            entry.margin = Margin(INFINITY, 0)
        elif self.margins is not None:
            self.margins.measure(
                <uint8_t*>self.pieces.data + entry.start, entry[1].start - entry.start, self.paths, &entry.margin
            )
        total += entry.margin.cost
        if total >= entry.margin.safe_total:  # rounding may have chosen the pieces that we have
            entry.margin.safe_total = 0
        return total

    cdef int _write(self, Sentence* sentence) except -1 nogil:
        """Copy out the pieces of the words after the last one that rounding could change."""
        cdef const Entry* entries = <const Entry*>self.entries.data
        cdef const word_t* indices = <const word_t*>self.indices.data
        cdef const uint8_t* pieces = <const uint8_t*>self.pieces.data
        cdef const Entry* entry
        cdef size_t i, length, size = 0, first = sentence[-1].word_end, stop = sentence.word_end
        cdef double total = 0
        for i in range(first, stop):
            prefetch(entries + indices[i + AHEAD])
            entry = entries + indices[i]
            prefetch(pieces + entry.start)
            size += entry[1].start - entry.start
            total += entry.margin.cost
            if total >= entry.margin.safe_total:
                first, size, sentence.uncached_end = i + 1, 0, (<Span*>self.spans.data)[i].end
        sentence.output_end = sentence[-1].output_end + size
        cdef uint8_t* out = <uint8_t*>reserve(self.output, sentence.output_end) + sentence[-1].output_end
        for i in range(first, stop):
            entry = entries + indices[i]
            length = entry[1].start - entry.start
            memcpy(out, pieces + entry.start, SHORT_COPY)
            if length > SHORT_COPY:
                memcpy(out, pieces + entry.start, length)
            out += length
        return 0


cdef size_t _split(const uint8_t* text, size_t start, size_t end, const uint8_t* cuts, Span* spans) noexcept nogil:
    """Cut before each space that does not follow whitespace."""
    cdef size_t cut, base, count = 0, last = start
    cdef uint64_t spaces
    for base in range(start + 1, end, 64):
        spaces = space_mask(text + base, 32)
        if end - base < 64:
            spaces &= (<uint64_t>1 << (end - base)) - 1
        while spaces:
            cut = base + lowest_bit(spaces)
            spaces &= spaces - 1
            if text[cut] == c" " and not _follows_whitespace(text + cut):
                count += _split_word(text, last, cut, cuts, spans + count)
                last = cut
    return count + _split_word(text, last, end, cuts, spans + count) if last < end else count


cdef inline size_t _split_word(
    const uint8_t* text, size_t start, size_t end, const uint8_t* cuts, Span* spans
) noexcept nogil:
    cdef size_t i, count = 0
    cdef uint8_t place
    spans[0].start = start
    for i in range(start + 1, end if cuts else 0):
        place = cuts[text[i - 1] << 8 | text[i]]
        if place == IRREGULAR:
            count = 0
            break
        spans[count].end = spans[count + 1].start = i
        count += place
    spans[count].end = end
    return count + 1


cdef inline bint _follows_whitespace(const uint8_t* text) noexcept nogil:
    if text[-1] < 0x80:
        return text[-1] <= 32
    if text[-2] >= 0xC0:
        return text[-2] == 0xC2 and Py_UNICODE_ISSPACE(text[-1])
    return text[-3] >= 0xE0 and Py_UNICODE_ISSPACE((text[-3] & 15) << 12 | (text[-2] & 63) << 6 | text[-1] & 63)


cdef inline bint _has_word_start(const uint8_t* word, size_t length) noexcept nogil:
    """Whether it holds U+2581, which SentencePiece takes for a space, and so trims from the end of a lone word."""
    cdef size_t i
    for i in range(2, length):
        if word[i] == 0x81 and word[i - 1] == 0x96 and word[i - 2] == 0xE2:
            return True
    return False
