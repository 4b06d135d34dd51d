cimport cython
from cpython.ref cimport PyObject

from .._runtime.base cimport Scratch, word_t
from .transcoder cimport Text, Transcoder
from .vocabulary cimport Vocabulary

cdef enum Splitting:
    AT_SPACES
    INTO_CHARACTERS


@cython.final
cdef class TextRules:
    cdef readonly object tokenizer  # a name, or a Subwords
    cdef readonly str name          # of the rules for splitting; the pieces of a Subwords are split as "ascii"
    cdef bint has_subwords
    cdef readonly bint lowercase
    cdef Transcoder for_sentences, for_tokens
    cdef Splitting splitting
    cdef int lowest_space  # the bytes from this to 32 separate tokens, as 9 to 13 do


cdef enum PieceKind:
    SENTENCE    # text to split
    LINES       # text to split, a sentence a line
    JOINED      # a sentence of tokens, with one space between each and the next
    TOKEN       # text that is one token
    END         # closes a sentence of TOKENs
    IDS         # a sentence: the next `text.length` ids


cdef struct Piece:
    Text text
    PieceKind kind
    PyObject* owner  # of the text: a counted reference, or NULL


@cython.final
@cython.no_gc
cdef class Block:
    cdef readonly TextRules rules
    cdef readonly Py_ssize_t weight     # the work to do, roughly in characters
    cdef readonly Py_ssize_t sentences  # not counting LINES
    cdef readonly bint holds_ids
    cdef bint awaits_segmenting  # its rules have subwords, and its text is still raw
    cdef Vocabulary model_vocabulary
    cdef Scratch pieces, ids
    cdef Py_ssize_t piece_count, id_count

    cdef void clear(self) noexcept
    cdef int segment(self) except -1 with gil
    cdef int add(self, object sentence) except -1
    cdef int add_token(self, object token) except -1
    cdef Piece* _new_piece(self, PieceKind kind) except NULL
    cdef int _add_text(self, str text, PieceKind kind) except -1
    cdef bint _add_joined(self, object tokens) except -1
    cdef int _add_tokens(self, tuple tokens) except -1
    cdef int _add_ids(self, object sentence) except -1
    cdef bint _add_id_list(self, list tokens) except -1
    cdef bint _add_id_array(self, object array) except -1
    cdef word_t* _new_ids(self, Py_ssize_t count) except NULL
    cdef int _check_is_one_token(self, str token) except -1
