"""Passes over a whole trie that follow each n-gram to its suffix."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from .._runtime.errors import COPY_AGAIN, Message
from .._runtime.types import Indices
from .._runtime.workspace import Workspace
from .._stores.trie import Trie
from .suffixes import link_suffixes

Result = TypeVar("Result")

_TASK_CHILDREN = 1 << 17


def over_parents(
    trie: Trie, depth: int, workspace: Workspace, function: Callable[..., Result], *arguments: object
) -> list[Result]:
    """Call `function(trie, depth, start, stop, *arguments)` on ranges of the parents of a level."""
    spans = trie.spans(depth - 1, _TASK_CHILDREN)
    return workspace.run(lambda span: function(trie, depth, *span, *arguments), spans)


def find_suffixes(trie: Trie, workspace: Workspace, *, is_closed: bool) -> tuple[list[Indices], int]:
    """By depth, each node's suffix in the level above; and how many n-grams have none."""
    suffixes, missing = [np.empty(0, np.uint32)], 0
    for depth in range(1, trie.order):
        suffixes.append(workspace.allocate(trie.size(depth), np.uint32))
        missing += sum(over_parents(trie, depth, workspace, link_suffixes, *suffixes[-2:], is_closed))
    return suffixes, missing


def suffixes_of(trie: Trie, workspace: Workspace) -> list[Indices]:
    suffixes, missing = find_suffixes(trie, workspace, is_closed=True)
    if missing:
        raise ValueError(Message("the model is damaged: some n-grams have no suffix", COPY_AGAIN))
    return suffixes
