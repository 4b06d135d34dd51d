"""Add up scores as KenLM's Python module does, for figures that must round as its users' do."""

from libc.stdint cimport int64_t

from .._runtime.base cimport writable_address
from .._text.block cimport Block
from .scorer cimport Scorer, ScratchBuffers

import numpy as np


def block_float32_totals(Scorer scorer not None, Block block not None, int framing):
    """As `block_totals`, with each sum taken in float32 from left to right."""
    cdef ScratchBuffers buffers = scorer.take_buffers()
    with nogil:
        buffers.score(scorer._store, block, framing)
    cdef Py_ssize_t i, sentence, count = buffers.encoder.sentence_count
    cdef const Py_ssize_t* starts = buffers.encoder.starts
    results = np.empty(count, np.float64), np.empty(count, np.int64)
    cdef double* totals = <double*>writable_address(results[0], 0)
    cdef int64_t* tokens = <int64_t*>writable_address(results[1], 0)
    cdef float total
    with nogil:
        for sentence in range(count):
            total = 0
            for i in range(starts[sentence] + 1, starts[sentence + 1]):
                total += buffers.logprobs[i]
            totals[sentence], tokens[sentence] = total, starts[sentence + 1] - starts[sentence] - 1
    scorer.return_buffers(buffers)
    return results
