"""Take sentences from Python, checking their shape, into a form that can be read without the GIL."""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.list cimport PyList_GET_ITEM
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.unicode cimport PyUnicode_READ
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint8_t
from libc.string cimport memcpy

from .._runtime.base cimport reserve
from .transcoder cimport character_t, view_text
from .vocabulary cimport ID_LIMIT, ID_PAST_LIMIT, UNK_ID, is_id

import reprlib
from collections.abc import Mapping, Set
from os import PathLike

from .._runtime.errors import USE_A_BATCH, Message, Remedy, Wording
from .characters import TOKENIZERS, WHOLE_TOKEN_RULES
from .files import LONG_LINE
from .subwords.tokenizer import Subwords
from .transcoder import transcoder_for
from .vocabulary import MARKERS

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT(object string)

ctypedef fused narrow_t:
    uint8_t
    uint16_t

cdef enum:
    ID_WEIGHT = 5  # an id is about as much work as five characters
    SHORT_TOKEN = 16  # characters that are copied at once


@cython.final
cdef class TextRules:
    """How a model splits and normalises text."""

    def __cinit__(self, tokenizer="whitespace", bint lowercase=False):
        self.has_subwords = isinstance(tokenizer, Subwords)
        if not self.has_subwords and tokenizer not in TOKENIZERS:
            remedy = Remedy("; choose from ", ", ".join(TOKENIZERS), Wording(", or pass ngramc.Subwords(path)"))
            raise ValueError(Message(f"unknown tokenizer {tokenizer!r}", remedy))
        revision = "ascii" if self.has_subwords else str(tokenizer)
        self.name = revision.removesuffix("-1")
        self.tokenizer = tokenizer if self.has_subwords else self.name
        self.lowercase = lowercase
        tokenizer, lowercase = self.name, lowercase and not self.has_subwords  # case is folded before segmenting
        self.for_sentences = transcoder_for(revision, lowercase)
        self.for_tokens = transcoder_for(WHOLE_TOKEN_RULES[tokenizer], lowercase)
        self.splitting = INTO_CHARACTERS if tokenizer == "chars" else AT_SPACES
        self.lowest_space = 32 if tokenizer == "ascii" else 28  # str.split also splits at 28 to 31

    @property
    def exact(self):
        """The `tokenizer=` that gives these very rules. Unlike `tokenizer`, it tells "words-1" from "words"."""
        return self.tokenizer if self.has_subwords else self.for_sentences.rules

    def already_split(self):
        """Rules for tokens with spaces between them, which are normalised but not split again. They do not pickle."""
        if self.splitting == INTO_CHARACTERS:
            return self
        cdef TextRules rules = TextRules("ascii")
        rules.for_sentences = self.for_tokens
        return rules

    def __reduce__(self):
        return TextRules, (self.exact, self.lowercase)


@cython.final
@cython.no_gc
cdef class Block:
    """A batch of sentences, unaffected by later changes to the objects that they came from.

    With a model's `vocabulary` they must suit that model. Without one they are for training, and
    `holds_ids` says what their tokens must be.
    """

    def __cinit__(self, TextRules rules not None, Vocabulary vocabulary=None, holds_ids=False):
        self.rules = rules
        self.model_vocabulary = vocabulary
        self.holds_ids = holds_ids if vocabulary is None else vocabulary.holds_ids
        self.pieces, self.ids = Scratch(), Scratch()

    def __dealloc__(self):
        self.clear()

    cdef void clear(self) noexcept:
        while self.piece_count:
            self.piece_count -= 1
            Py_XDECREF((<Piece*>self.pieces.data)[self.piece_count].owner)
        self.id_count = self.weight = self.sentences = 0
        self.awaits_segmenting = False

    cdef int segment(self) except -1 with gil:
        """Replace all the raw text by its subwords, at once: a call to their library has a high fixed cost."""
        cdef Piece* pieces = <Piece*>self.pieces.data
        cdef Py_ssize_t i
        cdef bytes text
        segmenter, lowercase = self.rules.tokenizer._segmenter, self.rules.lowercase
        raw = [<object>pieces[i].owner for i in range(self.piece_count) if pieces[i].kind == SENTENCE]
        sentences = iter(segmenter.segment(raw, lowercase) if raw else ())
        for i in range(self.piece_count):
            if pieces[i].kind == SENTENCE:
                text = next(sentences)
            elif pieces[i].kind == LINES:
                text = segmenter.segment_lines(<object>pieces[i].owner, lowercase)
            else:
                continue
            Py_INCREF(text)
            Py_XDECREF(pieces[i].owner)
            pieces[i].owner = <PyObject*>text
            pieces[i].text = Text(<const char*>text, len(text), 1, True)  # UTF-8, which is copied just as ASCII is
        self.awaits_segmenting = False
        return 0

    def fill(self, sentences, Py_ssize_t weight, Py_ssize_t row=-1, list set_aside=None):
        """Draw from an iterator until the block holds about `weight` characters. Returns whether any may be left.

        `row` is the first sentence's index, for messages. A very long str ends the block, and goes into `set_aside`.
        """
        cdef Py_ssize_t longest = LONG_LINE
        for sentence in sentences:
            if set_aside is not None and isinstance(sentence, str) and len(<str>sentence) > longest:
                set_aside.append(sentence)
                return True
            try:
                self.add(sentence)
            except (TypeError, ValueError) as error:
                if row >= 0:
                    error.args = (Message(f"the sentence at index {row + self.sentences}: ", error),)
                raise
            if self.weight >= weight:
                return True
        return False

    def add_lines(self, str text not None):
        """Add a sentence for each line of the text, whose lines end in LF."""
        if self.holds_ids:
            raise TypeError("this model holds integer ids, not text; pass sentences of ids")
        self._add_text(text, LINES)

    cdef int add(self, object sentence) except -1:
        if self.holds_ids:
            self._add_ids(sentence)
        elif isinstance(sentence, str):
            self._add_text(<str>sentence, SENTENCE)
        elif not self._add_joined(sentence):
            self._add_tokens(_as_tuple(sentence))
        self.sentences += 1
        return 0

    cdef int add_token(self, object token) except -1:
        """Add a sentence of this one token."""
        if self.holds_ids or not isinstance(token, str):
            return self.add((token,))
        self._check_is_one_token(<str>token)
        self._add_text(<str>token, TOKEN)
        self._new_piece(END)
        self.sentences += 1
        return 0

    cdef Piece* _new_piece(self, PieceKind kind) except NULL:
        cdef Piece* piece = <Piece*>reserve(self.pieces, (self.piece_count + 1) * sizeof(Piece))
        piece += self.piece_count
        piece.kind, piece.owner, piece.text.data = kind, NULL, piece
        self.piece_count += 1
        self.weight += 2
        return piece

    cdef int _add_text(self, str text, PieceKind kind) except -1:
        cdef Piece* piece = self._new_piece(kind)
        Py_INCREF(text)
        piece.owner = <PyObject*>text
        view_text(text, &piece.text)
        self.weight += piece.text.length
        self.awaits_segmenting |= self.rules.has_subwords and (kind == SENTENCE or kind == LINES)
        return 0

    cdef bint _add_joined(self, object tokens) except -1:
        """Take plain tokens as one text, which holds the GIL for less time. False leaves any others to the caller."""
        cdef Text text = Text(NULL, 0, 0, False)
        if self.rules.splitting == INTO_CHARACTERS or not (type(tokens) is list or type(tokens) is tuple):
            return False
        with cython.critical_section(tokens):
            owner = _join(PySequence_Fast_ITEMS(tokens), len(tokens), &text)
        if owner is None:
            return False
        cdef Piece* piece = self._new_piece(JOINED)
        Py_INCREF(owner)
        piece.owner, piece.text = <PyObject*>owner, text
        self.weight += text.length
        return True

    cdef int _add_tokens(self, tuple tokens) except -1:
        for token in tokens:
            if not isinstance(token, str):
                raise _wrong_token(token, False)
            self._check_is_one_token(<str>token)
            self._add_text(<str>token, TOKEN)
        self._new_piece(END)
        return 0

    cdef int _check_is_one_token(self, str token) except -1:
        if self.rules.splitting == INTO_CHARACTERS:
            if len(token) <= 1 or token in MARKERS:
                return 0
        elif not _has_space(token, self.rules.lowest_space):
            return 0
        elif self.model_vocabulary is None:
            if not token.endswith(("\n", "\r")):
                return 0
        elif self.model_vocabulary.has_spaced_tokens() or self.model_vocabulary.find(token) is not None:
            return 0
        raise TypeError(Message(
            f"{reprlib.repr(token)} is not one token. Pass a sentence as one str, or as a list of tokens "
            "without spaces or line ends", USE_A_BATCH
        ))

    cdef word_t* _new_ids(self, Py_ssize_t count) except NULL:
        cdef word_t* ids = <word_t*>reserve(self.ids, (self.id_count + count) * sizeof(word_t))
        self._new_piece(IDS).text.length = count
        self.id_count += count
        self.weight += ID_WEIGHT * count
        return ids + self.id_count - count

    cdef int _add_ids(self, object sentence) except -1:
        cdef Py_ssize_t i
        cdef int overflow
        cdef int64_t value
        cdef tuple tokens
        if isinstance(sentence, str):
            tokens = tuple(sentence.split())  # markers alone may be written as text
        elif self._add_id_list(<list>sentence) if type(sentence) is list else self._add_id_array(sentence):
            return 0
        else:
            tokens = _as_tuple(sentence)
        cdef word_t* ids = self._new_ids(len(tokens))
        for i in range(len(tokens)):
            token = tokens[i]
            if type(token) is int or is_id(token):
                value = PyLong_AsLongLongAndOverflow(token, &overflow)
                ids[i] = _checked_id(ID_LIMIT if overflow > 0 else value)
            elif isinstance(token, str) and token in MARKERS:
                ids[i] = UNK_ID + MARKERS.index(token)
            else:
                raise _wrong_token(token, True)
        return 0

    cdef bint _add_id_list(self, list tokens) except -1:
        """Read plain ints without copying the list. False leaves anything else to the caller."""
        cdef Py_ssize_t i, count = len(tokens)
        cdef word_t* ids = <word_t*>reserve(self.ids, (self.id_count + count) * sizeof(word_t)) + self.id_count
        cdef int overflow
        cdef int64_t value
        cdef PyObject* item
        with cython.critical_section(tokens):
            if count != len(tokens):  # another thread has changed it
                return False
            for i in range(count):
                item = PyList_GET_ITEM(tokens, i)
                if not PyLong_CheckExact(<object>item):
                    return False
                value = PyLong_AsLongLongAndOverflow(<object>item, &overflow)
                if not 0 <= value < ID_LIMIT:
                    return False
                ids[i] = value
        self._new_ids(count)
        return True

    cdef bint _add_id_array(self, object array) except -1:
        """Read 32- or 64-bit integers straight from a buffer. False leaves other kinds to the caller."""
        cdef Py_buffer view
        cdef Py_ssize_t i
        cdef int32_t narrow
        cdef int64_t wide
        cdef word_t* ids
        cdef const char* item
        if not PyObject_CheckBuffer(array):
            return False
        PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
        try:
            if view.ndim != 1 or view.format[0] not in b"ilq" or view.format[1] or view.strides == NULL:
                return False
            ids = self._new_ids(view.shape[0])
            for i in range(view.shape[0]):
                item = <const char*>view.buf + i * view.strides[0]
                if view.itemsize == 4:
                    memcpy(&narrow, item, 4)
                    wide = narrow
                else:
                    memcpy(&wide, item, 8)
                ids[i] = _checked_id(wide)
            return True
        finally:
            PyBuffer_Release(&view)


cdef bytes _join(PyObject** tokens, Py_ssize_t count, Text* text):
    """Make `text` the tokens with spaces between them, and return its memory; or None unless all are plain str."""
    cdef PyObject* item  # a cast of tokens[i] would count a reference, and so write to every token
    cdef Text token
    cdef Py_ssize_t i, length = count - 1
    cdef int widths = 0
    cdef bint is_plain, is_ascii = True
    for i in range(count):
        item = tokens[i]
        if not isinstance(<object>item, str):
            return None
        view_text(<str>item, &token)
        if token.length == 0:
            return None
        length += token.length
        widths |= token.width
        is_ascii &= token.is_ascii
    cdef int width = 4 if widths & 4 else 2 if widths & 2 else 1
    cdef bytes memory = PyBytes_FromStringAndSize(NULL, (SHORT_TOKEN + length) * width)
    cdef void* data = PyBytes_AS_STRING(memory) + SHORT_TOKEN * width
    text[0] = Text(data, length, width, is_ascii)
    if width == 1:
        is_plain = _write_joined(tokens, count, <uint8_t*>data, length)
    elif width == 2:
        is_plain = _write_joined(tokens, count, <uint16_t*>data, length)
    else:
        is_plain = _write_joined(tokens, count, <uint32_t*>data, length)
    return memory if is_plain else None


cdef bint _write_joined(PyObject** tokens, Py_ssize_t count, character_t* text, Py_ssize_t length) except -1:
    """Returns whether the tokens are free of spaces and control characters.

    A copy of fixed size takes no branch on a token's length. A str has a header before its characters and nothing
    after them, so the copy ends where the token does, and the token before, which is written next, covers the excess.
    """
    cdef character_t* end = text + length
    cdef PyObject* item
    cdef Text token
    cdef Py_ssize_t i, j
    cdef bint is_short
    for i in range(count - 1, -1, -1):
        item = tokens[i]
        view_text(<str>item, &token)
        is_short = token.length <= SHORT_TOKEN and PyUnicode_IS_COMPACT(<object>item)
        if is_short and token.width == 1:
            _copy_ending(<const uint8_t*>token.data + token.length, end)
        elif is_short and token.width == 2:
            _copy_ending(<const uint16_t*>token.data + token.length, end)
        else:
            for j in range(token.length):
                end[j - token.length] = PyUnicode_READ(token.width, <void*>token.data, j)
        end -= token.length + 1
        end[0] = c" "
    return _count_spaces(text, length) == count - 1


cdef inline void _copy_ending(const narrow_t* source_end, character_t* target_end) noexcept:
    cdef narrow_t ending[SHORT_TOKEN]  # this cannot overlap the target, which lets the compiler use vectors
    cdef int i
    memcpy(ending, source_end - SHORT_TOKEN, sizeof(ending))
    for i in range(SHORT_TOKEN):
        (target_end - SHORT_TOKEN)[i] = ending[i]


cdef inline Py_ssize_t _count_spaces(const character_t* text, Py_ssize_t length) noexcept:
    """Control characters count too."""
    cdef Py_ssize_t i
    cdef uint32_t spaces = 0
    cdef character_t may_have_wider = 0
    for i in range(length):
        spaces += text[i] <= 32
        may_have_wider |= (
            (text[i] == 0x85) | (text[i] == 0xA0) | (text[i] == 0x1680) | (text[i] >> 7 == 0x40) | (text[i] == 0x3000)
        )
    for i in range(length if may_have_wider else 0):
        spaces += text[i] > 32 and (<Py_UCS4>text[i]).isspace()
    return spaces


cdef inline bint _has_space(str token, int lowest_space) except -1:
    cdef Py_UCS4 character
    for character in token:
        if character <= 32:
            if 9 <= character <= 13 or character >= lowest_space:
                return True
        elif character > 127 and lowest_space < 32 and character.isspace():
            return True
    return False


cdef inline word_t _checked_id(int64_t value) except? 0:
    if value < 0:
        raise ValueError("an id is negative; ids start at 0, so remove padding such as -100 first")
    return value if value < ID_LIMIT else ID_PAST_LIMIT


def tokens_of(sentence):
    """The tokens of a sentence that is not a str."""
    return _as_tuple(sentence)


cdef tuple _as_tuple(object sentence):
    if type(sentence) is list or type(sentence) is tuple:
        return tuple(sentence)
    if isinstance(sentence, (bytes, bytearray)):
        raise TypeError("a sentence is bytes; decode it to str first")
    if isinstance(sentence, PathLike):
        raise TypeError(f"{sentence!r} is a path where a sentence is expected; evaluate() scores a file")
    if isinstance(sentence, (Mapping, Set)) or not hasattr(sentence, "__iter__"):
        raise TypeError(
            f"a sentence is a str or a sequence of tokens, not {reprlib.repr(sentence)}; "
            "where many sentences are expected, put a single one in a list"
        )
    return tuple(sentence.tolist() if hasattr(sentence, "tolist") else sentence)


cdef object _wrong_token(object token, bint expected_ids):
    shown = reprlib.repr(token)
    if isinstance(token, str):
        return TypeError(f"{shown} is text, but the model holds integer ids; encode the text first")
    if is_id(token) and not expected_ids:
        return TypeError(f"{shown} is an id, but the model holds text; pass a str or a list of str")
    if hasattr(token, "__len__") and not isinstance(token, bytes):
        return TypeError(Message(f"{shown} is a sequence where one token is expected", USE_A_BATCH))
    return TypeError(f"a token is a str or an integer id, not {shown}")
