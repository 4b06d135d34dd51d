"""Split a block of sentences into tokens, and look them up, giving a stream of word indices."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy, memset

from .._runtime.base cimport LEAD, NO_WORD, lowest_bit, prefetch, reserve, space_mask, writable_address
from .block cimport END, IDS, INTO_CHARACTERS, JOINED, LINES, SENTENCE, TOKEN, Piece
from .transcoder cimport Text
from .vocabulary cimport ID_LIMIT

import numpy as np

from .vocabulary import MARKERS

cdef enum:
    FLUSH_TOKENS = 512  # enough to overlap look-ups, few enough to stay in cache


@cython.final
cdef class Encoder:
    """Working memory for one thread."""

    def __cinit__(self, Vocabulary vocabulary not None):
        self.vocabulary = vocabulary
        self.text, self.spans, self.ends, self.found = Scratch(), Scratch(), Scratch(), Scratch()
        self.word_scratch, self.start_scratch, self.character_words = Scratch(), Scratch(), Scratch()

    def encode(self, Block block not None, int framing, allocate=np.empty):
        """The block's stream of word indices, in an array from `allocate`."""
        with nogil:
            self.run(block, framing)
        stream = allocate(self.word_count, np.uint32)
        cdef size_t size = self.word_count * sizeof(word_t)
        cdef void* target = writable_address(stream, size)
        with nogil:
            memcpy(target, self.words, size)
        return stream

    cdef int run(self, Block block, int framing) except -1 nogil:
        cdef const Piece* piece = <const Piece*>block.pieces.data
        cdef const word_t* ids = <const word_t*>block.ids.data
        cdef Py_ssize_t start, end, left
        cdef const uint8_t* newline
        if block.awaits_segmenting:
            block.segment()
        self.framing = framing
        self.word_count = self.sentence_count = self.text_size = self.span_count = self.pending_sentences = 0
        self.words = <word_t*>reserve(self.word_scratch, 0)
        self.starts = <Py_ssize_t*>reserve(self.start_scratch, sizeof(Py_ssize_t))
        self.starts[0] = 0
        for left in range(block.piece_count, 0, -1):
            if left > 4:
                _prefetch_text(&piece[4].text)
            if piece.kind == IDS:
                reserve(self.found, piece.text.length * sizeof(word_t))
                self.vocabulary.look_up_ids(ids, piece.text.length, <word_t*>self.found.data)
                self._frame(<word_t*>self.found.data, piece.text.length)
                ids += piece.text.length
            elif piece.kind == END:
                self._end_sentence()
            else:
                start = self.text_size if self.span_count else 0
                if piece.kind == TOKEN:
                    self.text_size = block.rules.for_tokens.write(&piece.text, self.text, start)
                    reserve(self.spans, (self.span_count + 1) * sizeof(Span))
                    (<Span*>self.spans.data)[self.span_count] = Span(start, self.text_size)
                    self.span_count += 1
                elif piece.kind == JOINED:
                    self.text_size = block.rules.for_tokens.write(&piece.text, self.text, start)
                    self._add_words(start, self.text_size, c" ")
                else:
                    self.text_size = block.rules.for_sentences.write(&piece.text, self.text, start)
                if piece.kind == SENTENCE:
                    self._add_sentence(block.rules, start, self.text_size)
                while piece.kind == LINES and start < self.text_size:
                    newline = <uint8_t*>memchr(<uint8_t*>self.text.data + start, c"\n", self.text_size - start)
                    end = newline - <uint8_t*>self.text.data if newline else self.text_size
                    self._add_sentence(block.rules, start, end)
                    start = end + 1
            piece += 1
        return self._flush()

    cdef int _add_sentence(self, TextRules rules, size_t start, size_t end) except -1 nogil:
        cdef const uint8_t* text = <const uint8_t*>self.text.data
        cdef size_t i
        if end - start >= 3 and memcmp(text + start, b"\xef\xbb\xbf", 3) == 0:
            start += 3  # a BOM: from a file read line by line, or from files joined end to end
        if rules.splitting != INTO_CHARACTERS:
            return self._add_words(start, end, rules.lowest_space)
        end -= end > start and text[end - 1] == c"\n"
        end -= end > start and text[end - 1] == c"\r"
        i = start
        while i < end and (text[i] == c" " or 9 <= text[i] <= 13):
            i += 1
        return 0 if i == end and self.framing & SKIP_BLANK else self._add_characters(start, end)

    cdef int _add_words(self, size_t start, size_t end, int lowest_space) except -1 nogil:
        cdef Span* spans = <Span*>reserve(self.spans, (self.span_count + (end - start) // 2 + 1) * sizeof(Span))
        self.span_count += _split_at_spaces(<uint8_t*>self.text.data, start, end, lowest_space, spans + self.span_count)
        return self._end_sentence()

    cdef int _add_characters(self, size_t start, size_t end) except -1 nogil:
        self._flush()
        cdef const uint8_t* text = <const uint8_t*>self.text.data
        cdef word_t* found = <word_t*>reserve(self.found, (end - start) * sizeof(word_t))
        cdef const word_t* known = <const word_t*>self.character_words.data
        cdef size_t code, length, count = 0, limit = self.code_limit
        self.last_characters = Span(start, end)
        while start < end:
            length = _decode(text + start, &code)
            if code >= limit or known[code] == NO_WORD:
                self._learn_character(code, Span(start, start + length))
                known, limit = <const word_t*>self.character_words.data, self.code_limit
            found[count] = known[code]
            count += 1
            start += length
        return self._frame(found, count)

    cdef int _learn_character(self, size_t code, Span span) except -1 nogil:
        cdef word_t* known = <word_t*>reserve(self.character_words, (code + 1) * sizeof(word_t))
        if code >= self.code_limit:
            memset(known + self.code_limit, 0xFF, (code + 1 - self.code_limit) * sizeof(word_t))
            self.code_limit = code + 1
        return self.vocabulary.look_up(<uint8_t*>self.text.data, &span, 1, known + code)

    cdef int _end_sentence(self) except -1 nogil:
        cdef Py_ssize_t* ends = <Py_ssize_t*>reserve(self.ends, (self.pending_sentences + 1) * sizeof(Py_ssize_t))
        ends[self.pending_sentences] = self.span_count
        self.pending_sentences += 1
        return self._flush() if self.span_count >= FLUSH_TOKENS else 0

    cdef int _flush(self) except -1 nogil:
        if not self.pending_sentences:
            return 0
        cdef const Py_ssize_t* ends = <const Py_ssize_t*>self.ends.data
        cdef word_t* found = <word_t*>reserve(self.found, self.span_count * sizeof(word_t))
        cdef Py_ssize_t i, start = 0
        self.vocabulary.look_up(<uint8_t*>self.text.data, <Span*>self.spans.data, self.span_count, found)
        for i in range(self.pending_sentences):
            self._frame(found + start, ends[i] - start)
            start = ends[i]
        self.span_count = self.pending_sentences = 0
        return 0

    cdef int _frame(self, const word_t* found, Py_ssize_t count) except -1 nogil:
        """Append a sentence to the stream, with its markers."""
        cdef word_t unk = self.vocabulary.unk, bos = self.vocabulary.bos, eos = self.vocabulary.eos
        cdef bint opens = self.framing & ADD_BOS, closes = self.framing & ADD_EOS
        cdef Py_ssize_t i
        if count == 0 and self.framing & SKIP_BLANK:
            return 0
        self.words = <word_t*>reserve(self.word_scratch, (self.word_count + count + 2) * sizeof(word_t))
        self.starts = <Py_ssize_t*>reserve(self.start_scratch, (self.sentence_count + 2) * sizeof(Py_ssize_t))
        cdef word_t* words = self.words + self.word_count + 1
        if self.framing & LITERAL:
            memcpy(words, found, count * sizeof(word_t))
        else:
            if count and found[0] == bos:
                opens, found, count = True, found + 1, count - 1
            if count and found[count - 1] == eos:
                closes, count = True, count - 1
            for i in range(count):
                words[i] = unk if (found[i] == bos) | (found[i] == eos) else found[i]
        words[-1] = LEAD | bos if opens else NO_WORD
        words[count] = eos
        self.word_count += 1 + count + (closes != 0)
        self.sentence_count += 1
        self.starts[self.sentence_count] = self.word_count
        return 0

    cdef list tokenize(self, Block block, object sentence):
        """One sentence's tokens, markers taken literally. `block` is empty."""
        block.add(sentence)
        self.run(block, LITERAL)
        return self.last_tokens(block)

    cdef list last_tokens(self, Block block):
        """The token at each position after the lead slot, for a block of one sentence that was just run."""
        cdef Py_ssize_t source, first, given = self.last_given(block, &first)
        cdef const word_t* ids = <const word_t*>block.ids.data
        cdef const Span* span
        tokens = []
        for source in range(first, first + self.word_count - 1):
            if source >= given:
                tokens.append("</s>")
            elif not block.holds_ids:
                span = <const Span*>self.spans.data + source
                tokens.append(
                    PyUnicode_DecodeUTF8(
                        <char*>self.text.data + span.start, span.end - span.start, "surrogateescape"
                    )
                )
            else:
                tokens.append(ids[source] if ids[source] < ID_LIMIT else MARKERS[(ids[source] - ID_LIMIT) % 3])
        return tokens

    cdef Py_ssize_t last_given(self, Block block, Py_ssize_t* first) except -1:
        """How many tokens that sentence has in `spans`, or in the block's ids. `first` is 1 if they start with <s>."""
        cdef Py_ssize_t given
        if block.holds_ids:
            given = block.id_count
        elif block.rules.splitting == INTO_CHARACTERS and (<Piece*>block.pieces.data).kind == SENTENCE:
            reserve(self.spans, self.word_count * sizeof(Span))
            given = _split_into_characters(<uint8_t*>self.text.data, self.last_characters, <Span*>self.spans.data)
        else:
            given = (<Py_ssize_t*>self.ends.data)[0]
        first[0] = given > 0 and not self.framing & LITERAL and (<word_t*>self.found.data)[0] == self.vocabulary.bos
        return given


def tokenize(sentence, TextRules rules not None, Vocabulary vocabulary not None):
    """As `Model.tokenize`, for a caller that has no scorer."""
    return Encoder(vocabulary).tokenize(Block(rules, vocabulary), sentence)


cdef inline void _prefetch_text(const Text* text) noexcept nogil:
    cdef int line
    for line in range(4):
        prefetch(<const char*>text.data + 64 * line)


cdef inline Py_ssize_t _split_at_spaces(
    const uint8_t* text, size_t start, size_t end, int lowest_space, Span* spans
) noexcept nogil:
    # Starts and ends of tokens alternate, as they do in an array of spans.
    cdef size_t* edge = <size_t*>spans
    cdef uint64_t spaces, changes, after_space = 1
    while start <= end:
        spaces = space_mask(text + start, lowest_space)
        if end - start < 64:
            spaces |= ~(<uint64_t>0) << (end - start)
        changes = spaces ^ (spaces << 1 | after_space)
        after_space = spaces >> 63
        while changes:
            edge[0] = start + lowest_bit(changes)
            edge += 1
            changes &= changes - 1
        start += 64
    return (edge - <size_t*>spans) // 2


cdef inline size_t _decode(const uint8_t* text, size_t* code) noexcept nogil:
    """Read a character of valid UTF-8, and return its length."""
    if text[0] < 0x80:
        code[0] = text[0]
        return 1
    if text[0] < 0xE0:
        code[0] = (text[0] & 31) << 6 | text[1] & 63
        return 2
    if text[0] < 0xF0:
        code[0] = (text[0] & 15) << 12 | (text[1] & 63) << 6 | text[2] & 63
        return 3
    code[0] = (text[0] & 7) << 18 | (text[1] & 63) << 12 | (text[2] & 63) << 6 | text[3] & 63
    return 4


cdef Py_ssize_t _split_into_characters(const uint8_t* text, Span whole, Span* spans) noexcept nogil:
    cdef Py_ssize_t count = 0
    cdef size_t code
    while whole.start < whole.end:
        spans[count] = Span(whole.start, whole.start + _decode(text + whole.start, &code))
        whole.start = spans[count].end
        count += 1
    return count
