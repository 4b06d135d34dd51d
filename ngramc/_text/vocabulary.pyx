"""Vocabularies map tokens to word indices and back. Here are their base class, and those of strings."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memcpy, memset

from .._runtime.base cimport NO_WORD, address, load64, prefetch, reserve, writable_address
from .._runtime.sorting cimport key_in, sort_items
from .transcoder cimport Text, view_text

import re
from numbers import Integral

import numpy as np
from xxhash import xxh3_64_intdigest

from .._runtime.errors import COPY_AGAIN, Message, Option

MARKERS = ("<unk>", "<s>", "</s>")
UPPER_UNK = "<UNK>"  # the unknown word too, as Kaldi, Sphinx and nltk spell it


cpdef bint is_id(object token) except -1:
    return isinstance(token, Integral) and not isinstance(token, bool)


cdef class Vocabulary:
    """Gives tokens word indices from 0 to `size - 1`. Those it lacks become `unk`."""

    def __cinit__(self):
        self.unk_spelling = "<unk>"

    cdef int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, word_t* words
    ) except -1 nogil:
        raise NotImplementedError

    cdef int look_up_ids(self, const word_t* ids, Py_ssize_t count, word_t* words) except -1 nogil:
        raise NotImplementedError

    cdef word_t find_quickly(self, str token) except? 0:
        return NO_WORD

    cpdef object token(self, word_t word):
        raise NotImplementedError

    def find(self, token):
        """The word index of a token spelled exactly so, or None."""
        raise NotImplementedError

    def tokens(self, word_t start, word_t stop):
        return [self.token(word) for word in range(start, min(stop, self.size))]

    def check(self):
        """Raise ValueError unless it is safe to list the tokens. Looking up is safe without this."""

    def has_spaced_tokens(self):
        return False

    def digest(self):
        """64 bits that differ between vocabularies of one size whose word indices mean other tokens."""
        return 0


cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object string)

cdef enum:
    LONGEST_INLINE = 11
    LONGEST_TOKEN = 1 << 20
    PADDING = 16
    GROUP = 64  # look-ups whose memory reads overlap
    WORD_LIMIT = 1 << 30
    LARGE_TABLE = 1 << 20  # slots; from here on, memory matters more than the time to grow

cdef uint64_t MIX = 0x9E3779B97F4A7C15ULL
cdef uint64_t MIX_TAIL = 0xC2B2AE3D27D4EB4FULL
cdef uint64_t HEAD_MASKS[LONGEST_INLINE + 1]
cdef uint32_t TAIL_MASKS[LONGEST_INLINE + 1]
HEAD_MASKS[:] = [256 ** min(length, 8) - 1 for length in list(range(LONGEST_INLINE + 1))]
TAIL_MASKS[:] = [256 ** max(length - 8, 0) - 1 for length in list(range(LONGEST_INLINE + 1))]


cdef inline void _make_short_key(uint64_t head, uint32_t tail, size_t length, Key* key) noexcept nogil:
    key.head = head & HEAD_MASKS[length]
    key.tail = tail & TAIL_MASKS[length] | <uint32_t>(length + 1) << 24
    cdef uint64_t mixed = key.head * MIX + key.tail * MIX_TAIL
    key.hash = (mixed ^ mixed >> 32) * MIX >> 32


cdef inline uint64_t _mix_in(uint64_t mixed, const uint8_t* text) noexcept nogil:
    mixed = (mixed ^ load64(text)) * MIX
    return mixed ^ mixed >> 32


cdef inline void _make_long_key(const uint8_t* text, size_t length, Key* key) noexcept nogil:
    # Eight bytes at a time, and then the last eight. Up to 24 bytes, which is most words, take no branch.
    cdef uint64_t mixed = _mix_in(length, text)
    cdef size_t i = min(length - 8, <size_t>8)  # a str has no padding after its text
    mixed ^= (mixed ^ _mix_in(mixed, text + i)) & -<uint64_t>(length > 16)
    i = 16
    while i + 8 < length:
        mixed = _mix_in(mixed, text + i)
        i += 8
    mixed = (mixed ^ load64(text + length - 8)) * MIX_TAIL
    key.hash = (mixed ^ mixed >> 32) * MIX >> 32
    key.head = <uint64_t>key.hash << 32
    key.tail = 0xFF000000U | <uint32_t>min(length, <size_t>0xFFFFFF)


cdef inline void _make_key(const uint8_t* text, size_t length, Key* key) noexcept nogil:
    if length <= LONGEST_INLINE:
        _make_short_key(load64(text), <uint32_t>load64(text + 8), length, key)
    else:
        _make_long_key(text, length, key)


cdef inline void _make_key_in_place(const uint8_t* end, Py_ssize_t length, Key* key) noexcept nogil:
    # Read backwards from the end, into the object's header: a str has no padding after its text.
    cdef uint64_t head = load64(end - max(length, <Py_ssize_t>8)), tail = load64(end - 8)
    head >>= 8 * (8 - min(max(length, <Py_ssize_t>1), <Py_ssize_t>8))
    _make_short_key(head, tail >> 8 * (16 - max(length, <Py_ssize_t>9)), length, key)


cdef inline bint _is_stored_at(TextVocabulary self, size_t offset, const uint8_t* text, size_t length) noexcept nogil:
    """Whether a long token's bytes are at this offset."""
    if offset + length > self.byte_count:
        return False
    cdef const uint8_t* stored = self.bytes + offset
    cdef size_t i = min(length - 8, <size_t>8)
    cdef uint64_t difference = load64(stored) ^ load64(text) | load64(stored + i) ^ load64(text + i)
    i = 16
    while i + 8 < length:
        difference |= load64(stored + i) ^ load64(text + i)
        i += 8
    return difference | load64(stored + length - 8) ^ load64(text + length - 8) == 0


cdef inline bint _differs(const Slot* slot, const Key* key) noexcept nogil:
    """False if the slot holds the key's token or, for a long one, a token of the same length and hash."""
    return (slot.head ^ key.head) >> (key.tail >> 31 << 5) | (slot.tail ^ key.tail) != 0


cdef inline size_t _home(TextVocabulary self, const Key* key) noexcept nogil:
    return <uint64_t>key.hash * self.slot_count >> 32


cdef inline word_t _find(TextVocabulary self, const Key* key, const uint8_t* text, size_t length) noexcept nogil:
    """A token's word index, or NO_WORD. Safe on a damaged table."""
    cdef size_t home = _home(self, key), index = home
    cdef const Slot* slot
    while True:
        slot = self.slots + index
        if not _differs(slot, key):
            if length <= LONGEST_INLINE or _is_stored_at(self, <uint32_t>slot.head, text, length):
                return slot.word
        index = index + 1 if index + 1 < self.slot_count else 0
        if slot.tail == 0 or index == home:
            return NO_WORD


cdef inline void _find_most(
    TextVocabulary self, const uint8_t* text, const Span* spans, size_t count, Key* keys, word_t* words
) noexcept nogil:
    """Make a group's keys, and find the tokens that are in their home slot or the next. The others get NO_WORD.

    Long tokens have passes of their own, since a branch on the length is mispredicted in most scripts but Latin.
    """
    cdef const Slot* slots = self.slots
    cdef const Slot* last = slots + self.slot_count - 1
    cdef const Slot* slot
    cdef const Slot* homes[GROUP]
    cdef uint32_t long_tokens[GROUP]
    cdef size_t i, j, length, long_count = 0
    for i in range(count):
        length = spans[i].end - spans[i].start
        _make_short_key(
            load64(text + spans[i].start), <uint32_t>load64(text + spans[i].start + 8),
            min(length, <size_t>LONGEST_INLINE), &keys[i],
        )
        homes[i] = slots + (_home(self, &keys[i]) & -<size_t>(length <= LONGEST_INLINE))
        prefetch(homes[i])
        long_tokens[long_count] = i
        long_count += length > LONGEST_INLINE
    for j in range(long_count):
        i = long_tokens[j]
        _make_long_key(text + spans[i].start, spans[i].end - spans[i].start, &keys[i])
        homes[i] = slots + _home(self, &keys[i])
        prefetch(homes[i])
    for i in range(count):
        slot = homes[i] + (_differs(homes[i], &keys[i]) & (homes[i] != last))
        words[i] = slot.word | -<word_t>_differs(slot, &keys[i])
        homes[i] = slot
    for j in range(long_count):
        prefetch(self.bytes + min(<size_t><uint32_t>homes[long_tokens[j]].head, self.byte_count))
    for j in range(long_count):
        i = long_tokens[j]
        if not _is_stored_at(self, <uint32_t>homes[i].head, text + spans[i].start, spans[i].end - spans[i].start):
            words[i] = NO_WORD


cdef inline void _insert(TextVocabulary self, const Key* key, word_t word) noexcept nogil:
    cdef size_t index = _home(self, key)
    while self.slots[index].tail:
        index = index + 1 if index + 1 < self.slot_count else 0
    cdef bint is_long = self.starts[word + 1] - self.starts[word] > LONGEST_INLINE
    self.slots[index] = Slot(key.head | (self.starts[word] if is_long else 0), key.tail, word)


cdef class TextVocabulary(Vocabulary):
    """Tokens stored end to end, and a hash table over them, which is built if it is not given."""

    def __init__(self, text, offsets, table=None, allocate=np.empty):
        if not 3 < len(offsets) <= WORD_LIMIT or len(text) < PADDING:
            raise ValueError("the vocabulary has an impossible size")
        self.text, self.offsets, self.table = text, offsets, table
        self.size = len(offsets) - 1
        self.byte_count = len(text) - PADDING
        self.bytes = <uint8_t*>address(text, len(text))
        self.starts = <uint32_t*>address(offsets, 4 * len(offsets))
        if table is None:
            self.check()
            self.allocate = allocate
            self._index(min(<size_t>5 * self.size // 2, <size_t>1 << 31))
        else:
            self.slot_count = len(table)
            self.slots = <Slot*>address(table, max(len(table), 1) * sizeof(Slot))
        self.allocate = np.empty  # a model must not keep its workspace alive
        markers = [self.find(marker) for marker in MARKERS]
        if None in markers:
            raise ValueError("the vocabulary lacks <unk>, <s> or </s>")
        self.unk, self.bos, self.eos = markers

    @staticmethod
    def from_spellings(spellings):
        """The vocabulary of distinct byte strings, markers among them, in the order given."""
        return TextVocabulary(*join_spellings(spellings))

    def check(self):
        offsets = self.offsets
        if not self.is_checked and (offsets[-1] > self.byte_count or np.any(offsets[1:] < offsets[:-1])):
            raise ValueError(Message("the model's vocabulary is damaged", COPY_AGAIN))
        self.is_checked = True

    cdef int _index(self, size_t slot_count) except -1 with gil:
        cdef Key keys[GROUP]
        cdef word_t first = 0, word, stop
        table = self.allocate((slot_count, 4), np.uint32)
        self.slots = <Slot*>writable_address(table, slot_count * sizeof(Slot))
        self.table, self.slot_count = table, slot_count
        with nogil:
            memset(self.slots, 0, slot_count * sizeof(Slot))
            while first < self.size:
                stop = min(first + GROUP, self.size)
                for word in range(first, stop):
                    _make_key(
                        self.bytes + self.starts[word], self.starts[word + 1] - self.starts[word],
                        &keys[word - first],
                    )
                    prefetch(self.slots + _home(self, &keys[word - first]))
                for word in range(first, stop):
                    _insert(self, &keys[word - first], word)
                first = stop
        return 0

    cdef int look_up(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, word_t* words
    ) except -1 nogil:
        cdef Key keys[GROUP]
        cdef Py_ssize_t i, group
        cdef size_t length
        cdef word_t word
        if count == 1:  # there are no reads to overlap
            length = spans.end - spans.start
            _make_key(text + spans.start, length, keys)
            word = _find(self, keys, text + spans.start, length)
            words[0] = word if word < self.size else self._missing(keys, text + spans.start, length)
            return 0
        while count > 0:
            group = min(count, <Py_ssize_t>GROUP)
            _find_most(self, text, spans, group, keys, words)
            for i in range(group):
                if words[i] >= self.size:
                    length = spans[i].end - spans[i].start
                    word = _find(self, &keys[i], text + spans[i].start, length)
                    words[i] = word if word < self.size else self._missing(&keys[i], text + spans[i].start, length)
            spans += group
            words += group
            count -= group
        return 0

    cdef word_t _missing(self, const Key* key, const uint8_t* text, size_t length) except? 0 nogil:
        return self.unk

    cdef word_t find_quickly(self, str token) except? 0:
        cdef Text text
        cdef Key key
        if not PyUnicode_IS_COMPACT_ASCII(token):
            return NO_WORD
        view_text(token, &text)
        cdef const uint8_t* spelling = <const uint8_t*>text.data
        if text.length <= LONGEST_INLINE:
            _make_key_in_place(spelling + text.length, text.length, &key)
        else:
            _make_long_key(spelling, text.length, &key)
        cdef word_t word = _find(self, &key, spelling, text.length)
        return word if word < self.size else NO_WORD

    def find(self, token):
        cdef Key key
        if not isinstance(token, str):
            return None
        try:
            spelling = token.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:
            return None
        cdef bytes padded = spelling + bytes(PADDING)
        _make_key(padded, len(spelling), &key)
        cdef word_t word = _find(self, &key, padded, len(spelling))
        return word if word < self.size else None

    cpdef object token(self, word_t word):
        if word >= self.size:
            raise IndexError(word)
        cdef size_t end = min(<size_t>self.starts[word + 1], self.byte_count)
        cdef size_t start = min(<size_t>self.starts[word], end)
        return PyUnicode_DecodeUTF8(<const char*>self.bytes + start, end - start, "surrogateescape")

    def has_spaced_tokens(self):
        if self.spaced is None:
            self.spaced = re.search(rb"[\t-\r ]", self.text.data) is not None
        return self.spaced

    def digest(self):
        return xxh3_64_intdigest(self.text)

    def drop_table(self):
        """Free the hash table. The tokens can still be selected, but no longer found or added to."""
        self.table = np.zeros((1, 4), np.uint32)
        self.slots, self.slot_count = <Slot*>writable_address(self.table, sizeof(Slot)), 1

    def select(self, words):
        """The vocabulary of the given word indices, markers among them, numbered in the order given."""
        selected = TextVocabulary(*self.spellings(words), None, self.allocate)
        selected.unk_spelling = self.unk_spelling
        return selected

    def spellings(self, words):
        """The text and the offsets of the given word indices."""
        words = _checked_words(self, words)
        cdef Py_ssize_t i, count = len(words)
        cdef const word_t* chosen = <const word_t*>address(words, 0)
        offsets = np.zeros(count + 1, np.uint32)
        cdef uint32_t* starts = <uint32_t*>writable_address(offsets, 0)
        with nogil:
            for i in range(count):
                starts[i + 1] = starts[i] + self.starts[chosen[i] + 1] - self.starts[chosen[i]]
        text = self.allocate(<size_t>starts[count] + PADDING, np.uint8)
        text[starts[count]:] = 0
        cdef uint8_t* target = <uint8_t*>writable_address(text, 0)
        with nogil:
            for i in range(count):
                memcpy(target + starts[i], self.bytes + self.starts[chosen[i]], starts[i + 1] - starts[i])
        return text, offsets

    def sort_keys(self):
        """For each word, a number from its first bytes that never falls along the standard order, markers aside."""
        keys = np.empty(self.size, np.uint32)
        cdef uint32_t* out = <uint32_t*>writable_address(keys, 0)
        cdef word_t word
        with nogil:
            for word in range(self.size):
                out[word] = key_in(_sort_item(self, word, 0))
        return keys

    def standard_order(self):
        """The word indices sorted by their tokens' bytes, markers last, so that no model depends on input order."""
        markers = np.array([self.unk, self.bos, self.eos], np.uint32)
        words = np.delete(np.arange(self.size, dtype=np.uint64), markers)
        room, ties = self.allocate(self.size, np.uint64), np.empty((self.size, 3), np.uint32)
        cdef uint64_t* all_items = <uint64_t*>writable_address(words, 0)
        cdef uint64_t* spare = <uint64_t*>writable_address(room, 0)
        cdef Tie* pending = <Tie*>writable_address(ties, 0)
        cdef size_t i, start, pending_count = 1
        cdef uint64_t* items
        cdef Tie tie
        pending[0] = Tie(0, len(words), 0)
        with nogil:
            while pending_count:
                pending_count -= 1
                tie, start = pending[pending_count], 0
                items = all_items + tie.start
                for i in range(tie.size):
                    items[i] = _sort_item(self, <word_t>items[i], tie.length)
                sort_items(items, spare, tie.size)
                for i in range(1, tie.size + 1):
                    if i == tie.size or key_in(items[i]) != key_in(items[start]):
                        pending[pending_count] = Tie(tie.start + start, i - start, tie.length + 3)
                        pending_count += (i - start > 1) & (<uint8_t>key_in(items[start]) > 3)
                        start = i
        return np.concatenate([words.astype(np.uint32), markers])


cdef _checked_words(Vocabulary vocabulary, words):
    words = np.ascontiguousarray(words, np.uint32)
    if len(words) and words.max() >= vocabulary.size:
        raise IndexError("a word is outside the vocabulary")
    return words


def join_spellings(spellings):
    """Byte strings as a vocabulary stores them: the text, and the offsets."""
    spellings = list(spellings)
    offsets = np.cumsum([0, *map(len, spellings)], dtype=np.uint64)
    if offsets[-1] >= 2**32:
        _refuse_growth()
    return np.frombuffer(b"".join(spellings) + bytes(PADDING), np.uint8), offsets.astype(np.uint32)


def concatenate_spellings(parts):
    """One text and its offsets, from several of each."""
    texts = [text[:-PADDING] for text, _ in parts]
    starts = np.cumsum([0, *map(len, texts)], dtype=np.uint64)
    if starts[-1] >= 2**32 or sum([len(offsets) - 1 for _, offsets in parts]) >= WORD_LIMIT:
        _refuse_growth()
    starts = starts.astype(np.uint32)
    moved = [offsets[:-1] + start for (_, offsets), start in zip(parts, starts)]
    return np.concatenate([*texts, np.zeros(PADDING, np.uint8)]), np.concatenate([*moved, starts[-1:]])


cdef struct Tie:  # a range of words whose first `length` bytes are the same
    uint32_t start, size, length


cdef inline uint64_t _sort_item(TextVocabulary self, word_t word, size_t skipped) noexcept nogil:
    """The word, keyed by its next three bytes and then by how many it has left, up to four."""
    cdef const uint8_t* text = self.bytes + self.starts[word] + skipped
    cdef uint32_t i, left = self.starts[word + 1] - self.starts[word] - skipped, key = min(left, <uint32_t>4)
    for i in range(min(left, <uint32_t>3)):
        key |= <uint32_t>text[i] << (24 - 8 * i)
    return <uint64_t>key << 32 | word


cdef int _refuse_growth() except -1 with gil:
    raise ValueError("a vocabulary holds at most 2**30 words and 4 GiB of text; use fewer distinct tokens")


cdef int _refuse_token(const uint8_t* text, size_t length) except -1 with gil:
    if length == 0:
        raise ValueError("a token is the empty string; leave it out")
    start = text[:20].decode("utf-8", "replace")
    raise ValueError(Message(
        f"a token that starts {start!r} has {length} bytes, and the limit is 1 MiB; "
        "split the text into words, or pass ", Option("tokenizer", "chars")
    ))


@cython.final
cdef class VocabularyBuilder(TextVocabulary):
    """Adds each new token that is looked up. The markers come first. One thread at a time may use it."""

    def __init__(self, allocate=np.empty):
        self.allocate = allocate
        self.byte_scratch, self.start_scratch = Scratch(allocate), Scratch(allocate)
        self.starts = <uint32_t*>reserve(self.start_scratch, 4)
        self.starts[0] = 0
        self._index(1024)
        self.unk, self.bos, self.eos = self.add(TextVocabulary.from_spellings(map(str.encode, MARKERS)))

    cdef word_t _missing(self, const Key* key, const uint8_t* text, size_t length) except? 0 nogil:
        if length == 0 or length > LONGEST_TOKEN:
            _refuse_token(text, length)
        if self.size + 1 >= WORD_LIMIT or <uint64_t>self.byte_count + length > 0xFFFFFFFFU:
            _refuse_growth()
        if 2 * self.size >= self.slot_count:
            self._index(min((4 if self.slot_count < LARGE_TABLE else 2) * self.slot_count, <size_t>1 << 31))
        self.bytes = <uint8_t*>reserve(self.byte_scratch, self.byte_count + length)
        self.starts = <uint32_t*>reserve(self.start_scratch, 4 * (<size_t>self.size + 2))
        memcpy(self.bytes + self.byte_count, text, length)
        self.byte_count += length
        self.starts[self.size + 1] = self.byte_count
        _insert(self, key, self.size)
        self.size += 1
        return self.size - 1

    def add(self, TextVocabulary other not None, words=None):
        """Add some of another vocabulary's words, by default all, and return their word indices here."""
        if other.unk_spelling != "<unk>":
            self.unk_spelling = other.unk_spelling
        words = np.arange(other.size, dtype=np.uint32) if words is None else _checked_words(other, words)
        cdef Span spans[GROUP]
        cdef size_t first = 0, i, group, count = len(words)
        cdef const word_t* given = <const word_t*>address(words, 0)
        numbers = np.empty(count, np.uint32)
        cdef word_t* out = <word_t*>writable_address(numbers, 0)
        with nogil:
            while first < count:
                group = min(count - first, <size_t>GROUP)
                for i in range(group):
                    spans[i] = Span(other.starts[given[first + i]], other.starts[given[first + i] + 1])
                self.look_up(other.bytes, spans, group, out + first)
                first += group
        return numbers
