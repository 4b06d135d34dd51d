cimport cython
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND
from libc.stdint cimport uint16_t, uint32_t, uint64_t, uint8_t

from .._runtime.base cimport Scratch

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object string)

ctypedef fused character_t:
    uint8_t
    uint16_t
    uint32_t


cdef struct Text:
    # The characters of a str that someone else keeps alive.
    const void* data
    Py_ssize_t length
    int width  # bytes a character
    bint is_ascii


@cython.final
cdef class Transcoder:
    cdef readonly str rules
    cdef readonly bint lowercase
    cdef bint keeps_ascii  # ASCII is copied unchanged, apart from lowercasing
    cdef uint64_t* entries          # by code point; 0 until first met
    cdef uint64_t* stable_clusters  # a cache of letter-and-mark sequences that normalising leaves unchanged

    cdef Py_ssize_t write(self, const Text* text, Scratch out, Py_ssize_t start) except -1 nogil
    cdef Py_ssize_t _write(self, const Text* text, uint8_t* out, bint is_normal) except -2 nogil
    cdef Py_ssize_t _normalise_and_write(
        self, const Text* text, Scratch out, Py_ssize_t start
    ) except -1 with gil
    cdef uint64_t _cache_entry(self, Py_UCS4 character) except 0 with gil
    cdef int _cache_cluster(self, uint64_t cluster, uint64_t* slot) except -1 with gil


cdef inline int view_text(str string, Text* text) except -1:
    text.length = len(string)  # before Python 3.12, this also readies a legacy string
    text.data = PyUnicode_DATA(string)
    text.width = PyUnicode_KIND(string)
    text.is_ascii = PyUnicode_IS_ASCII(string)
    return 0
