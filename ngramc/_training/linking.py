"""Passes over a whole trie that follow each n-gram to its suffix."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from .._core.building.suffixes import link_suffixes
from .._core.estimating.backoffs import fit_backoffs
from .._core.stores.trie import Trie
from .._resources.workspace import Workspace
from .._types import Words

Result = TypeVar("Result")

_TASK_CHILDREN = 1 << 17


def over_parents(
    trie: Trie, depth: int, workspace: Workspace, function: Callable[..., Result], *arguments: object
) -> list[Result]:
    """Call `function(trie, depth, start, stop, *arguments)` on ranges of the parents of a level."""
    spans = trie.spans(depth - 1, _TASK_CHILDREN)
    return workspace.run(lambda span: function(trie, depth, *span, *arguments), spans)


def find_suffixes(trie: Trie, workspace: Workspace, *, is_closed: bool) -> tuple[list[Words], int]:
    """By depth, each node's suffix in the level above; and how many n-grams have none."""
    suffixes, missing = [np.empty(0, np.uint32)], 0
    for depth in range(1, trie.order):
        suffixes.append(workspace.allocate(trie.size(depth), np.uint32))
        missing += sum(over_parents(trie, depth, workspace, link_suffixes, *suffixes[-2:], is_closed))
    return suffixes, missing


def suffixes_of(trie: Trie, workspace: Workspace) -> list[Words]:
    suffixes, missing = find_suffixes(trie, workspace, is_closed=True)
    if missing:
        raise ValueError("the model is damaged: some n-grams have no suffix; save or copy the file again")
    return suffixes


def normalise(trie: Trie, suffixes: Sequence[Words], workspace: Workspace, *, reserved: bool = False) -> None:
    """Set every backoff so that its context sums to 1. <s> must have no probability to speak of."""
    excess = np.array([np.nansum(10.0 ** trie.logprobs(0).astype(np.float64)) - 1], np.float32)
    for depth in range(1, trie.order):
        shorter, excess = excess, workspace.allocate(trie.size(depth - 1), np.float32)
        links = suffixes[depth], suffixes[depth - 1]
        over_parents(trie, depth, workspace, fit_backoffs, *links, shorter, excess, reserved)
