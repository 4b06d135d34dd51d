"""Turn blocks into streams of words. Each thread numbers the tokens that it meets in its own way."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from .._core.block import Block
from .._core.encoder import Encoder
from .._core.lexicon import IdCollector
from .._core.sources import STREAM_PADDING, renumber
from .._core.trie import NO_SLOT
from .._core.vocabulary import VocabularyBuilder
from .._types import Array, Words
from .._workers import PerThread
from .._workspace import Workspace


@dataclass(eq=False)
class Reading:
    """What one thread has read."""

    lexicon: VocabularyBuilder | IdCollector
    streams: list[Words] = field(default_factory=list)

    @classmethod
    def begin(cls, holds_ids: bool, allocate: Callable[..., Array] = np.empty) -> "Reading":
        return cls(IdCollector() if holds_ids else VocabularyBuilder(allocate))


def read(blocks: Iterable[Block], framing: int, workspace: Workspace) -> Iterator[tuple[Reading, Words]]:
    """Each block's stream, in order, and the reading whose numbers it uses and to which it was added."""
    holds_ids = False

    def begin() -> tuple[Reading, Encoder]:
        reading = Reading.begin(holds_ids, workspace.allocate)
        return reading, Encoder(reading.lexicon)

    def encode(block: Block) -> tuple[Reading, Words]:
        nonlocal holds_ids
        holds_ids = block.holds_ids
        reading, encoder = desks.get()
        reading.streams.append(encoder.encode(block, framing, workspace.carve))
        workspace.expect_words(reading.lexicon.size)
        return reading, reading.streams[-1]

    desks = PerThread(begin)
    return workspace.stream(encode, blocks)


def joined(streams: list[tuple[Words, Words]], workspace: Workspace) -> Words:
    """One padded stream, from streams and the mappings that renumber them. The list is used up."""
    ends = np.cumsum([0, *(len(stream) for stream, _ in streams)]).tolist()
    whole: Words = workspace.allocate(ends[-1] + STREAM_PADDING, np.uint32)
    whole[ends[-1] :] = NO_SLOT
    remaining = dict(enumerate(streams))
    streams.clear()

    def copy(indexes: range) -> None:
        for index in indexes:
            stream, mapping = remaining.pop(index)
            renumber(stream, 1, mapping, whole[ends[index] : ends[index + 1]])

    everything = range(len(remaining))
    workspace.run(copy, [everything[start : start + 8] for start in everything[::8]])
    return whole
