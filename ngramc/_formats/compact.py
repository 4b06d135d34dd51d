"""A store in the compact layout, and its way back to the plain one. See docs/file-format.md."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace, zeros
from .._stores.packed import Packed
from .._stores.trie import Trie, level_shape


class Level(NamedTuple):
    """The n-grams of one order above 1. The top order has no bases or escapes, and the one backoff 0."""

    size: int
    offset_bits: int
    records: Array
    logprobs: Array
    backoffs: Array
    bases: Indices
    escapes: Indices


class Compact(Packed):
    _trie: Trie | None = None

    def as_trie(self) -> Trie:
        if self._trie is None:
            self.check()
            self._trie = _unpacked(self)
        return self._trie


def _unpacked(store: Packed) -> Trie:
    from .._counting.building import build
    from .._counting.sources import TrieSource

    sizes = [*map(store.size, range(store.order)), 0]
    with Workspace() as workspace:
        arrays = [zeros(level_shape(sizes[depth], depth == store.order - 1), np.uint32) for depth in range(store.order)]
        for depth, array in enumerate(arrays[:-1]):
            array[sizes[depth], 3] = sizes[depth + 1]
        # Without holes a trie can be walked but not searched. The builder puts them back.
        dense = Trie(arrays)
        workspace.run(partial(store.unpack, dense), range(store.order), sum(sizes))
        source = TrieSource([dense], [np.arange(sizes[0])])
        del dense, arrays
        built = build(source, sizes[0], workspace, counted=False)
    return Trie(built.trie.arrays, store.fallback, store.fallback_value)
