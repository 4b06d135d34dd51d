"""Turn blocks into streams of words. Each thread numbers the tokens that it meets in its own way."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from .._core.building.sources import STREAM_PADDING, renumber
from .._core.stores.trie import NO_SLOT
from .._core.text.block import Block
from .._core.text.encoder import Encoder
from .._core.text.lexicon import IdCollector
from .._core.text.vocabulary import VocabularyBuilder
from .._resources.workers import PerThread
from .._resources.workspace import Workspace
from .._types import Array, Words

_LONGEST_PAGE = 1 << 23  # words


@dataclass(eq=False)
class Reading:
    """What one thread has read."""

    lexicon: VocabularyBuilder | IdCollector
    streams: list[Words] = field(default_factory=list)
    _page: Words = field(default_factory=lambda: np.empty(0, np.uint32))
    _used: int = 0  # of the page
    _total: int = 0

    @classmethod
    def begin(cls, holds_ids: bool, allocate: Callable[..., Array] = np.empty) -> "Reading":
        return cls(IdCollector() if holds_ids else VocabularyBuilder(allocate))

    def extend(self, count: int, workspace: Workspace) -> Words:
        """Room for more words, if possible at the end of the last stream.

        An array for each block would pin the allocator's freed buffers: a third of the text's size in all.
        """
        if not self.streams or self._used + count > len(self._page):
            self._page, self._used = workspace.carve(max(count, min(self._total // 8, _LONGEST_PAGE)), np.uint32), 0
            self.streams.append(self._page)
        self._used, self._total = self._used + count, self._total + count
        self.streams[-1] = self._page[: self._used]
        return self._page[self._used - count : self._used]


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
        stream = encoder.encode(block, framing, lambda count, _: reading.extend(count, workspace))
        workspace.expect_words(reading.lexicon.size)
        return reading, stream

    desks = PerThread(begin)
    return workspace.stream(encode, blocks)


def joined(streams: list[tuple[Words, Words]], workspace: Workspace) -> Words:
    """One padded stream, from streams and the mappings that renumber them. The list is used up."""
    ends = np.cumsum([0, *(len(stream) for stream, _ in streams)]).tolist()
    whole: Words = workspace.allocate(ends[-1] + STREAM_PADDING, np.uint32)
    whole[ends[-1] :] = NO_SLOT
    remaining = dict(enumerate(streams))
    streams.clear()

    def copy(index: int) -> None:
        stream, mapping = remaining.pop(index)
        renumber(stream, 1, mapping, whole[ends[index] : ends[index + 1]])

    workspace.run(copy, range(len(remaining)), ends[-1])
    return whole
