"""Write the body of a KenLM probing file: a hash table for the words, and one for each order."""

from functools import partial
from typing import BinaryIO

import numpy as np

from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace, zeros
from .._stores.probing import insert_entries
from .kenlm_file import KenlmOptions, bucket_count, word_table
from .kenlm_source import Source

_TASK_NODES = 1 << 16
_SUFFIX_FACTOR = np.uint64(8978948897894561157)
_WORD_FACTOR = np.uint64(17894857484156487943)


def write(file: BinaryIO, source: Source, options: KenlmOptions, workspace: Workspace) -> list[bytes]:
    """Returns the words' spellings in the order of their numbers."""
    count = source.counts[0]
    file.write(np.array([0, count], np.uint32).data)
    file.write(word_table(source.hashes, bucket_count(count, options.multiplier)).data)
    file.write(_weights(source, 0, np.insert(source.words, 0, source.unk), _are_suffixes(source, 0)).data)
    file.write(bytes(8))

    numbers = source.numbers(source.words).astype(np.uint64)
    keys = [numbers]
    for depth in range(1, source.order):
        keys.append(_keys(source, depth, keys[-1], (numbers + np.uint64(1)) * _WORD_FACTOR, workspace))
    for table in workspace.stream(partial(_table, source, keys, options), range(1, source.order), workspace.threads):
        file.write(table.data)
    return source.spellings


def _keys(source: Source, depth: int, suffix_keys: Array, word_keys: Array, workspace: Workspace) -> Array:
    """By slot, the n-gram's hash."""
    keys, starts = workspace.allocate(source.trie.size(depth), np.uint64), source.starts(depth)

    def fill(start: int) -> None:
        part = slice(start, start + _TASK_NODES)
        first, last = np.searchsorted(starts, [part.start, part.stop], "right")
        runs = np.diff(starts[first - 1 : last + 1].clip(part.start, part.stop))
        keys[part] = suffix_keys.take(source.suffixes[depth][part], mode="clip") * _SUFFIX_FACTOR
        keys[part] ^= np.repeat(word_keys[first - 1 : last], runs)

    workspace.run(fill, range(0, len(keys), _TASK_NODES), len(keys))
    return keys


def _table(source: Source, keys: list[Array], options: KenlmOptions, depth: int) -> Array:
    are_suffixes = _are_suffixes(source, depth)
    width = 12 if are_suffixes is None else 16
    table = zeros((bucket_count(source.counts[depth], options.multiplier), width), np.uint8)
    for start in range(0, source.trie.size(depth), _TASK_NODES):
        nodes = source.trie.nodes(depth, start, start + _TASK_NODES).astype(np.intp)
        insert_entries(table, keys[depth][nodes], _weights(source, depth, nodes, are_suffixes))
    return table


def _are_suffixes(source: Source, depth: int) -> Array | None:
    """By slot, whether a longer n-gram ends with this one. None at the top order."""
    if depth + 1 == source.order:
        return None
    mask, suffixes = np.zeros(source.trie.size(depth) + 1, np.bool_), source.suffixes[depth + 1]
    for start in range(0, len(suffixes), _TASK_NODES):
        mask.put(suffixes[start : start + _TASK_NODES], True, mode="clip")  # a hole marks the spare entry
    return mask


def _weights(source: Source, depth: int, nodes: Array, are_suffixes: Array | None) -> Indices:
    logprobs = source.logprobs(depth, nodes)
    if are_suffixes is None:
        return logprobs.view(np.uint32)[:, None]
    # KenLM looks for a longer match only after a logprob whose sign bit is clear.
    signed = np.abs(logprobs).view(np.uint32) | (~are_suffixes[nodes]).astype(np.uint32) << np.uint32(31)
    return np.column_stack([signed, source.backoffs(depth, nodes).view(np.uint32)])
