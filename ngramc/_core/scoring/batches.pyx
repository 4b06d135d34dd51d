"""Queries on a block of sentences. Each releases the GIL for all of its work."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from ..base cimport LEAD, MAX_ORDER, word_t, reserve, writable_address
from ..text.block cimport Block
from .scorer cimport Desk, Scorer

import numpy as np


cdef object _token_counts(Desk desk):
    cdef Py_ssize_t i
    counts = np.empty(desk.encoder.sentence_count, np.int64)
    cdef int64_t* count = <int64_t*>writable_address(counts, 0)
    for i in range(desk.encoder.sentence_count):
        count[i] = desk.encoder.starts[i + 1] - desk.encoder.starts[i] - 1
    return counts


def sentence_scores(Scorer scorer not None, Block block not None, int framing):
    """Each sentence's log10 probability, and its number of scored tokens."""
    cdef Desk desk = scorer.take_desk()
    cdef Py_ssize_t i
    cdef double* totals
    with nogil:
        desk.score(scorer._store, block, framing)
        totals = <double*>reserve(desk.total_scratch, desk.encoder.sentence_count * sizeof(double))
        for i in range(desk.encoder.sentence_count):
            totals[i] = desk.total(i)
    scores = np.empty(desk.encoder.sentence_count, np.float64)
    memcpy(writable_address(scores, 0), totals, desk.encoder.sentence_count * sizeof(double))
    counts = _token_counts(desk)
    scorer.return_desk(desk)
    return scores, counts


def token_scores(Scorer scorer not None, Block block not None, int framing):
    """Each scored token's log10 probability, match length and OOV flag; each sentence's number of them."""
    cdef Desk desk = scorer.take_desk()
    with nogil:
        desk.score(scorer._store, block, framing)
    cdef Py_ssize_t i, kept = 0, count = desk.encoder.word_count - desk.encoder.sentence_count
    cdef word_t unk = scorer._lexicon.unk
    cdef const word_t* words = desk.encoder.words
    logprobs, lengths, oovs = np.empty(count, np.float64), np.empty(count, np.uint8), np.empty(count, np.bool_)
    cdef double* logprob = <double*>writable_address(logprobs, 0)
    cdef uint8_t* length = <uint8_t*>writable_address(lengths, 0)
    cdef uint8_t* oov = <uint8_t*>writable_address(oovs, 0)
    with nogil:
        for i in range(desk.encoder.word_count):
            if words[i] < LEAD:
                logprob[kept], length[kept], oov[kept] = desk.logprobs[i], desk.lengths[i], words[i] == unk
                kept += 1
    counts = _token_counts(desk)
    scorer.return_desk(desk)
    return logprobs, lengths, oovs, counts


def summary(Scorer scorer not None, Block block not None, int framing):
    """The log10 probability of the known tokens and of the OOVs; the OOVs; sentences; matches by length."""
    cdef Desk desk = scorer.take_desk()
    cdef int64_t matches[MAX_ORDER + 1]
    cdef double known = 0, unknown = 0
    cdef Py_ssize_t i, oovs = 0
    cdef word_t word, unk = scorer._lexicon.unk
    with nogil:
        desk.score(scorer._store, block, framing)
        memset(matches, 0, sizeof(matches))
        for i in range(desk.encoder.word_count):
            word = desk.encoder.words[i]
            matches[desk.lengths[i]] += word < LEAD
            if word == unk:
                unknown += desk.logprobs[i]
                oovs += 1
            elif word < LEAD:
                known += desk.logprobs[i]
    sentences = desk.encoder.sentence_count
    scorer.return_desk(desk)
    return known, unknown, oovs, sentences, [matches[i + 1] for i in range(scorer._store.order)]
