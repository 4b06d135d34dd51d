"""Keep a corpus on disk as word indices, in shards that each have their own vocabulary."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._runtime.spilling import Spool, Stored
from .._runtime.temporary import temporary_image
from .._runtime.types import Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._text.block import Block, TextRules
from .._text.corpus import EmptyCorpusError
from .._text.id_vocabularies import IdCollector
from .._text.long_lines import Window
from .._text.vocabulary import TextVocabulary, Vocabulary, VocabularyBuilder
from .from_text import read_buffers
from .options import VocabularyLimits
from .row_inputs import TextInput
from .token_buffers import TokenBuffer
from .vocabulary import frequencies_in, limited_vocabulary

_BYTES_A_TOKEN, _BYTES_A_WORD = 4, 64  # in a buffer
_SMALL_TABLE = 1 << 20  # bytes


@dataclass(frozen=True)
class Shard:
    stream: Stored
    frequencies: Stored
    words: tuple[Stored, Stored] | IdCollector  # the text and offsets of a vocabulary

    @classmethod
    def of(cls, buffer: TokenBuffer, spool: Spool) -> "Shard":
        """The buffer is left empty."""
        stream, start = spool.reserve((buffer.tokens,), np.uint32), 0
        for each in buffer.streams:
            stream[start:].write(each)
            start += len(each)
        frequencies = spool.put(frequencies_in(buffer))
        vocabulary = buffer.vocabulary
        buffer.clear()
        if isinstance(vocabulary, IdCollector):
            return cls(stream, frequencies, vocabulary)
        text, offsets = vocabulary.spellings(np.arange(vocabulary.size))
        return cls(stream, frequencies, (spool.put(text), spool.put(offsets)))


def read_within_budget(
    blocks: Iterable[Block | Window], spool: Callable[[], Spool], workspace: Workspace, progress: bool
) -> tuple[list[TokenBuffer], list[Shard]]:
    """A corpus: what is still in memory, and what went to disk so that the buffers took at most half the budget."""
    shards = []

    def spill_if_full(buffer: TokenBuffer) -> None:
        size = buffer.tokens * _BYTES_A_TOKEN + buffer.vocabulary.size * _BYTES_A_WORD
        if buffer.tokens and not workspace.fits(2 * workspace.threads * size):
            shards.append(Shard.of(buffer, spool()))

    return read_buffers(blocks, workspace, progress, spill_if_full), shards


def text_input(
    shards: Sequence[Shard], order: int, rules: TextRules, limits: VocabularyLimits, spool: Spool, workspace: Workspace
) -> TextInput:
    """Choose the vocabulary, with only one shard's words in memory at a time."""
    if not shards:
        raise EmptyCorpusError.of("the corpus")
    builder, totals, stored_numbers = VocabularyBuilder(workspace.allocate), np.zeros(0, np.int64), []
    pooled: Vocabulary = builder
    for shard in shards:
        if isinstance(shard.words, IdCollector):  # all number their ids alike
            pooled = max(pooled, shard.words, key=lambda each: (each.holds_ids, each.size))
            numbers = np.arange(len(shard.frequencies), dtype=np.uint32)
        else:
            numbers = builder.add(TextVocabulary(shard.words[0].read(), shard.words[1].read()))
        totals.resize(pooled.size, refcheck=False)
        totals[numbers] += shard.frequencies.read()
        stored_numbers.append(spool.put(numbers))
    builder.drop_table()  # before the sorted words get their own
    vocabulary, [mapping] = limited_vocabulary([pooled], [totals], limits, rules, workspace)
    del builder, pooled
    if isinstance(vocabulary, TextVocabulary) and vocabulary.table.nbytes > max(workspace.budget // 16, _SMALL_TABLE):
        vocabulary = _with_table_on_disk(vocabulary, workspace)  # nothing looks a word up until the model is done
    frequencies = np.zeros(vocabulary.size, np.int64)
    np.add.at(frequencies, mapping[: len(totals)], totals)
    streams = [
        (shard.stream, partial(_mapped, numbers, mapping))
        for shard, numbers in zip(shards, stored_numbers, strict=True)
    ]
    return TextInput(Contents.without_ngrams(order, vocabulary, rules, limits.kind), frequencies, streams)


def _with_table_on_disk(vocabulary: TextVocabulary, workspace: Workspace) -> TextVocabulary:
    image = temporary_image(lambda file: file.write(vocabulary.table.data), workspace.temp_dir)
    moved = TextVocabulary(vocabulary.text, vocabulary.offsets, image.view(np.uint32).reshape(vocabulary.table.shape))
    moved.unk_spelling = vocabulary.unk_spelling
    return moved


def _mapped(numbers: Stored, mapping: Indices) -> Indices:
    return mapping.take(numbers.read())
