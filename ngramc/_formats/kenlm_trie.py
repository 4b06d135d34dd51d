"""Open a KenLM trie file, to be scored where it lies, and unpack it for whatever must list its n-grams."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._counting.sources import PAYLOAD_CELLS
from .._runtime.lazy import cached_property
from .._runtime.types import Array, Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents, silence_bos
from .._stores.probing import HashedVocabulary
from .._stores.suffix_trie import SuffixTrie
from .._stores.trie import NO_SLOT, NODE_LIMIT, Trie
from .._text.block import TextRules
from .._text.vocabulary import MARKERS, TextVocabulary, Vocabulary
from . import assembling
from .kenlm_file import MOST_INDEX_BITS, TRIE_UNIGRAM, KenlmFile, pointer_bits, word_table

_TASK_RECORDS = 1 << 15
_SIGN = 1 << 31
_TEXT_PADDING = 16


@dataclass(frozen=True)
class _Field:
    shift: int  # within a record
    bits: int
    values: Indices | None = None  # the floats that a quantised field stands for


@dataclass(frozen=True)
class _Level:
    """An order's bit-packed records, and one more that only ends the last one's run."""

    count: int
    packed: Array
    record_bits: int
    word: _Field
    logprob: _Field
    backoff: _Field
    pointer: _Field
    # The first record of each value of the bits that `pointer` leaves out, and then NO_SLOT.
    pointer_highs: Indices | None = None

    def read(self, field: _Field, start: int, stop: int) -> Array:
        """A field of a range of records."""
        windows: Array = np.ndarray(len(self.packed) - 7, "<u8", self.packed, strides=(1,))
        positions = np.arange(start, stop, dtype=np.int64) * self.record_bits + field.shift
        numbers: Array = windows[positions >> 3] >> (positions & 7).view(np.uint64) & np.uint64(2**field.bits - 1)
        return numbers.view(np.int64) if field.values is None else field.values[numbers.view(np.int64)]

    def first_children(self, start: int, stop: int) -> Array:
        pointers = self.read(self.pointer, start, stop)
        if self.pointer_highs is not None:
            highs = np.searchsorted(self.pointer_highs, np.arange(start, stop, dtype=np.uint32), "right") - 1
            pointers |= highs << self.pointer.bits
        return pointers


class KenlmTrie(SuffixTrie):
    """`indices` has the word index for each of KenLM's numbers, and then for any marker that the file lacks."""

    def __init__(self, levels: list[_Level], vocabulary: Vocabulary, indices: Indices, literal: bool) -> None:
        numbers = np.zeros(vocabulary.size, np.uint32)  # a marker that the file lacks acts as <unk>
        numbers[indices[: levels[0].count]] = np.arange(levels[0].count, dtype=np.uint32)
        super().__init__(levels, numbers)
        self._levels, self._vocabulary, self._indices, self._literal = levels, vocabulary, indices, literal

    def check(self) -> None:
        self.as_trie()

    def as_trie(self) -> Trie:
        return self._unpacked

    @cached_property
    def _unpacked(self) -> Trie:
        vocabulary = self._vocabulary
        vocabulary.check()
        try:
            if len(set(vocabulary.tokens(0, vocabulary.size))) < vocabulary.size:
                raise ValueError("it lists a word twice")
            with Workspace() as workspace:
                tables = _tables(self._levels, workspace)
                assembling.renumber_tables(tables, self._indices, workspace)
                trie = assembling.assemble(tables, self.order, vocabulary, workspace).trie
        except ValueError as error:
            raise ValueError(f"this model's KenLM binary is damaged: {error}; copy or build it again") from error
        if not self._literal:
            silence_bos(trie, vocabulary.bos)
        return trie


def read(file: KenlmFile, rules: TextRules, literal: bool) -> Contents:
    """If `literal`, <s> keeps its probability when the trie is unpacked."""
    stored = int(file.take(8).view("<u8")[0]) + 1
    hashes = file.take(8 * file.counts[0]).view("<u8")[: stored - 1]
    if stored > file.counts[0] or np.any(hashes[1:] <= hashes[:-1]):
        raise ValueError("its vocabulary is out of order, or does not match its header")
    if max(file.counts) > NODE_LIMIT:
        raise ValueError("an order has over 4 billion n-grams")
    quantiser = _quantiser(file)
    unigrams = file.take(TRIE_UNIGRAM.itemsize * (file.counts[0] + 2))
    _check_pointers(unigrams.view(TRIE_UNIGRAM)["first_child"][: stored + 1], file.counts[1])
    fields = _Field(0, 0), _Field(0, 32), _Field(32, 32), _Field(64, 32)
    levels = [_Level(stored, unigrams, 8 * TRIE_UNIGRAM.itemsize, *fields)]
    levels += (_level(file, depth, *quantiser[depth - 1]) for depth in range(1, len(file.counts)))

    vocabulary: Vocabulary
    if (text := file.take_words(stored)) is None:
        vocabulary = HashedVocabulary(word_table(hashes, 2 * stored), stored, None)
        indices = np.arange(vocabulary.size, dtype=np.uint32)
    else:
        listed = _listed_words(text, stored)
        if rules.name not in ("ascii", file.tokenizer):
            listed = assembling.normalised_vocabulary(listed.tokens(0, listed.size), rules)
        vocabulary, indices = assembling.in_standard_order(listed)
    contents = Contents(KenlmTrie(levels, vocabulary, indices, literal), vocabulary, rules, file.counts)
    contents.cache["image"] = file.image
    return contents


def _listed_words(text: Array, count: int) -> TextVocabulary:
    """The words in KenLM's order, and then any marker that they lack. Only the markers can be looked up."""
    if len(text) >= 2**32 - 2 * _TEXT_PADDING:
        raise ValueError("its words take over 4 GiB")
    spellings = text[: np.flatnonzero(text == 0)[count - 1] + 1].tobytes()
    markers = [0]
    for marker in (b"\0<s>\0", b"\0</s>\0"):
        spellings += b"" if marker in spellings else marker[1:]
        markers.append(spellings.count(0, 0, spellings.index(marker) + 1))
    ends = np.flatnonzero(np.frombuffer(spellings, np.uint8) == 0).astype(np.uint32)
    offsets = np.zeros(len(ends) + 1, np.uint32)
    offsets[1:] = ends - np.arange(len(ends), dtype=np.uint32)
    # A hash table of all the words would add a tenth to the memory that opening a small trie takes.
    table = TextVocabulary.from_spellings(map(str.encode, MARKERS)).table.copy()
    table[:, -1] = np.array(markers)[table[:, -1]]
    return TextVocabulary(np.frombuffer(spellings.replace(b"\0", b"") + bytes(_TEXT_PADDING), np.uint8), offsets, table)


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


def _pointer_format(file: KenlmFile, count: int, children: int) -> tuple[int, Indices | None]:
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
    if version != 0 or highs[0] != 0 or highs[-1] > count or np.any(highs[1:] < highs[:-1]):
        raise ValueError("its pointers are out of order")
    return bits, np.append(highs.astype(np.uint32), np.uint32(NO_SLOT))


def _check_pointers(pointers: Array, children: int) -> None:
    if pointers[0] != 0 or pointers[-1] != children or np.any(pointers[1:] < pointers[:-1]):
        raise ValueError("its pointers are out of order")


def _tables(levels: list[_Level], workspace: Workspace) -> list[Indices]:
    """For each order, rows of words, logprob and backoff."""
    unigrams, vocabulary_size = levels[0], levels[0].count
    weights = (unigrams.read(field, 0, vocabulary_size) for field in (unigrams.logprob, unigrams.backoff))
    tables = [np.column_stack([np.arange(vocabulary_size), *weights]).astype(np.uint32)]
    pointers = unigrams.first_children(0, vocabulary_size + 1)
    for level in levels[1:]:
        _check_pointers(pointers, level.count)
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
