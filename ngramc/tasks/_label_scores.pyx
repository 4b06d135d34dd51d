"""Add up the weights of a text's n-grams, for every label at once. `_label_index.py` explains them."""

from libc.stdint cimport int64_t, uint32_t

from .._runtime.base cimport LEAD, address, word_t, writable_address
from .._scoring.kernel cimport Context, step
from .._scoring.scorer cimport Scorer, ScratchBuffers
from .._stores.store cimport Store
from .._text.block cimport Block
from .._text.encoder cimport ADD_BOS, ADD_EOS

import numpy as np


cdef struct Weight:
    uint32_t label
    float as_match
    float as_context


def label_scores(Scorer joint not None, Block block not None, level_starts, weight_starts, weights, unknown_logprobs):
    """A row of log10 probabilities for each text, without its tokens that no label knows; and how many those are.

    N-grams are numbered through the levels of `joint`, and `weight_starts` gives each one's range of `weights`.
    """
    cdef ScratchBuffers buffers = joint.take_buffers()
    with nogil:
        buffers.encoder.run(block, ADD_BOS | ADD_EOS)
    cdef Py_ssize_t text, position, label, labels = len(unknown_logprobs), texts = buffers.encoder.sentence_count
    scores, unseen_counts = np.zeros((texts, labels)), np.zeros(texts, np.int64)
    cdef double* row = <double*>writable_address(scores, 0)
    cdef int64_t* unseen = <int64_t*>writable_address(unseen_counts, 0)
    cdef const int64_t* level_start = <const int64_t*>address(level_starts, 0)
    cdef const int64_t* weight_start = <const int64_t*>address(weight_starts, 0)
    cdef const Weight* weight = <const Weight*>address(weights, 0)
    cdef const double* unknown_logprob = <const double*>address(unknown_logprobs, 0)
    cdef const word_t* words = buffers.encoder.words
    cdef word_t unk = joint._vocabulary.unk
    cdef Store store = joint._store
    cdef Context contexts[2]
    cdef Context* after
    cdef Py_ssize_t start, end, ngram, i
    cdef int depth, length
    cdef float is_scored, is_context
    with nogil:
        for text in range(texts):
            start, end = buffers.encoder.starts[text], buffers.encoder.starts[text + 1]
            contexts[start & 1].length = contexts[start & 1].history = is_context = 0
            for position in range(start, end):
                after = &contexts[~position & 1]
                step(store, &contexts[position & 1], words[position] & ~LEAD, after, &length)
                is_scored, is_context = is_context, position + 1 < end and words[position + 1] != unk
                unseen[text] += words[position] == unk
                for depth in range(length):
                    ngram = level_start[depth] + after.matches[depth].node
                    for i in range(weight_start[ngram], weight_start[ngram + 1]):
                        row[weight[i].label] += is_scored * weight[i].as_match + is_context * weight[i].as_context
            for label in range(labels):
                row[label] += (end - start - 1 - unseen[text]) * unknown_logprob[label]
            row += labels
    joint.return_buffers(buffers)
    return scores, unseen_counts
