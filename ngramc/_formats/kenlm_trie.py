"""Decode a KenLM trie file. Its paths run from an n-gram's last word to its first, in bit-packed records."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._counting.sources import PAYLOAD_CELLS
from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._stores.probing import HashedVocabulary
from .._text.block import TextRules
from .._text.vocabulary import Vocabulary
from . import assembling
from .kenlm_file import MOST_INDEX_BITS, KenlmFile, pointer_bits, word_table

_TASK_RECORDS = 1 << 15
_SIGN = 1 << 31
_UNIGRAM = np.dtype([("weights", "<u4", 2), ("first_child", "<u8")])


@dataclass(frozen=True)
class _Field:
    shift: int  # within a record
    bits: int
    values: Indices | None = None  # the floats that a quantised field stands for


@dataclass(frozen=True)
class _Level:
    count: int
    packed: Array
    record_bits: int
    word: _Field
    logprob: _Field
    backoff: _Field
    pointer: _Field
    pointer_highs: Array | None  # the first record of each value of the bits that `pointer` leaves out

    def read(self, field: _Field, start: int, stop: int) -> Array:
        """A field of a range of records."""
        windows: Array = np.ndarray(len(self.packed) - 7, "<u8", self.packed, strides=(1,))
        positions = np.arange(start, stop, dtype=np.int64) * self.record_bits + field.shift
        numbers: Array = windows[positions >> 3] >> (positions & 7).view(np.uint64) & np.uint64(2**field.bits - 1)
        return numbers.view(np.int64) if field.values is None else field.values[numbers.view(np.int64)]

    def first_children(self, start: int, stop: int) -> Array:
        pointers = self.read(self.pointer, start, stop)
        if self.pointer_highs is not None:
            highs = np.searchsorted(self.pointer_highs, np.arange(start, stop, dtype=np.uint64), "right") - 1
            pointers |= highs << self.pointer.bits
        return pointers


def read(file: KenlmFile, rules: TextRules) -> Contents:
    stored = int(file.take(8).view("<u8")[0]) + 1
    hashes = file.take(8 * file.counts[0]).view("<u8")[: stored - 1]
    if stored > file.counts[0] or np.any(hashes[1:] <= hashes[:-1]):
        raise ValueError("its vocabulary is out of order, or does not match its header")
    quantiser = _quantiser(file)
    unigrams = file.take(_UNIGRAM.itemsize * (file.counts[0] + 2)).view(_UNIGRAM)
    levels = [_level(file, depth, *quantiser[depth - 1]) for depth in range(1, len(file.counts))]
    text = file.take_words(stored)

    vocabulary: Vocabulary = HashedVocabulary(word_table(hashes, 2 * stored), stored, text)
    with Workspace() as workspace:
        tables = _tables(unigrams[: stored + 1], levels, workspace)
        if text is not None:
            vocabulary, numbers = assembling.in_standard_order(
                assembling.normalised_vocabulary(vocabulary.tokens(0, vocabulary.size), rules)
            )
            assembling.renumber_tables(tables, numbers, workspace)
        contents = Contents(
            assembling.assemble(tables, len(tables), vocabulary, workspace).trie, vocabulary, rules, file.counts
        )
    if text is None:  # the native format needs words, so such a model is pickled as its file's bytes
        contents.cache["image"] = file.image[: file.position].copy()
    return contents


def _quantiser(file: KenlmFile) -> list[tuple[Indices | None, Indices | None]]:
    """For each order above the first, the values of its probabilities and of its backoffs."""
    middle_orders = len(file.counts) - 2
    if not file.is_quantised:
        return [(None, None)] * (middle_orders + 1)
    version, logprob_bits, backoff_bits = file.take(8)[:3].tolist()
    if version != 2 or max(logprob_bits, backoff_bits) > MOST_INDEX_BITS:
        raise ValueError("its quantiser is of an unknown kind")

    def values(bits: int) -> Indices:
        return file.take(4 << bits).view("<u4")

    return [*((values(logprob_bits), values(backoff_bits)) for _ in range(middle_orders)), (values(logprob_bits), None)]


def _level(file: KenlmFile, depth: int, logprobs: Indices | None, backoffs: Indices | None) -> _Level:
    count, is_top = file.counts[depth], depth == len(file.counts) - 1
    word = _Field(0, file.counts[0].bit_length())
    if logprobs is None:
        logprob = _Field(word.bits, 31)
        backoff = _Field(word.bits + 31, 0 if is_top else 32)
    else:
        backoff = _Field(word.bits, 0 if backoffs is None else len(backoffs).bit_length() - 1, backoffs)
        logprob = _Field(word.bits + backoff.bits, len(logprobs).bit_length() - 1, logprobs)
    kept_bits, highs = (0, None) if is_top else _pointer_format(file, count, file.counts[depth + 1])
    pointer = _Field(word.bits + logprob.bits + backoff.bits, kept_bits)
    record_bits = pointer.shift + pointer.bits
    packed = file.take(-(-(count + 1) * record_bits // 8) + 8)
    return _Level(count, packed, record_bits, word, logprob, backoff, pointer, highs)


def _pointer_format(file: KenlmFile, count: int, children: int) -> tuple[int, Array | None]:
    """The bits that a record keeps of its pointer, and the array of the rest (Raj and Whittaker 2003)."""
    bits = children.bit_length()
    if not file.has_short_pointers:
        return bits, None
    start = file.position
    version, most_cut = file.take(2).tolist()
    bits = pointer_bits(count, children, most_cut)
    size = 8 * ((children >> bits) + 1)
    first = 6 + -start % 8
    highs = file.take(size + 13)[first : first + size].view("<u8").copy()
    if version != 0 or highs[0] != 0 or np.any(highs[1:] < highs[:-1]):
        raise ValueError("its pointers are out of order")
    return bits, highs


def _tables(unigrams: Array, levels: list[_Level], workspace: Workspace) -> list[Indices]:
    """For each order, rows of words, logprob and backoff. The last unigram only ends the one before."""
    vocabulary_size = len(unigrams) - 1
    tables = [np.column_stack([np.arange(vocabulary_size, dtype=np.uint32), unigrams["weights"][:-1]])]
    pointers = unigrams["first_child"].astype(np.int64)
    for level in levels:
        if pointers[0] != 0 or pointers[-1] != level.count or np.any(pointers[1:] < pointers[:-1]):
            raise ValueError("its pointers are out of order")
        table = workspace.allocate((level.count, tables[-1].shape[1] + 1), np.uint32)
        decode = partial(_decode, level, tables[-1], pointers, vocabulary_size, table)
        pointers = np.concatenate(workspace.run(decode, range(0, level.count + 1, _TASK_RECORDS), level.count))
        tables.append(table)
    return tables


def _decode(
    level: _Level, suffixes: Indices, pointers: Array, vocabulary_size: int, table: Indices, start: int
) -> Array:
    """Fill some rows of a level's table, and return their pointers into the next level."""
    stop = min(start + _TASK_RECORDS, level.count)
    rows = table[start:stop]
    words = level.read(level.word, start, stop)
    if np.any(words >= vocabulary_size):
        raise ValueError("an n-gram has a word outside the vocabulary")
    first, last = np.searchsorted(pointers, [start, stop], "right")
    runs = np.diff(pointers[first - 1 : last + 1].clip(start, stop))
    rows[:, 0] = words
    rows[:, 1:-PAYLOAD_CELLS] = np.repeat(suffixes[first - 1 : last, :-PAYLOAD_CELLS], runs, axis=0)
    rows[:, -2] = level.read(level.logprob, start, stop) | (_SIGN if level.logprob.values is None else 0)
    rows[:, -1] = level.read(level.backoff, start, stop)
    return level.first_children(start, min(start + _TASK_RECORDS, level.count + 1))
