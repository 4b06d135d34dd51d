"""A private copy of a trie, for work that writes into it."""

import numpy as np

from .._core.stores.trie import Trie
from .._resources.workspace import Workspace

_TASK_NODES = 1 << 19


def writable_copy(trie: Trie, workspace: Workspace) -> Trie:
    copies = [workspace.allocate(array.shape, np.uint32) for array in trie.arrays]
    tasks = [
        (copy[start : start + _TASK_NODES], array[start : start + _TASK_NODES])
        for copy, array in zip(copies, trie.arrays, strict=True)
        for start in range(0, len(array), _TASK_NODES)
    ]
    workspace.run(lambda task: np.copyto(*task), tasks, sum(map(len, copies)))
    return Trie(copies)
