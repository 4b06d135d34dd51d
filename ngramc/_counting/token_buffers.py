"""Turn blocks into streams of words. Each thread has its own vocabulary; they are merged later."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import cast

import numpy as np

from .._runtime.errors import Message
from .._runtime.temporary import reporting_full_disk
from .._runtime.types import Array, Indices
from .._runtime.workers import PerThread
from .._runtime.workspace import Workspace
from .._stores.trie import NO_SLOT
from .._text.block import Block
from .._text.encoder import Encoder
from .._text.id_vocabularies import IdCollector
from .._text.long_lines import Window
from .._text.vocabulary import VocabularyBuilder
from .sources import STREAM_PADDING, renumber

_LONGEST_PAGE = 1 << 23  # words
_BYTES_A_LONG_TOKEN = 16  # in its window and in the buffer, within half of the budget


class TokenBuffer:
    """The tokens that one thread has read, as indices into its own vocabulary."""

    def __init__(self, holds_ids: bool, allocate: Callable[..., Array] = np.empty) -> None:
        self._holds_ids, self._allocate = holds_ids, allocate
        self.clear()

    def clear(self) -> None:
        self.vocabulary = IdCollector() if self._holds_ids else VocabularyBuilder(self._allocate)
        self.encoder = Encoder(self.vocabulary)
        self.streams: list[Indices] = []
        self.tokens = 0
        self._page: Indices = np.empty(0, np.uint32)
        self._used = 0  # of the page

    def append(self, stream: Indices) -> Indices:
        """Add a stream as it is."""
        self.streams.append(stream)
        self._page, self._used, self.tokens = stream, len(stream), self.tokens + len(stream)
        return stream

    def extend(self, count: int, workspace: Workspace) -> Indices:
        """Room for more words, if possible at the end of the last stream.

        With an array for each block, the allocator could not return the memory between them: a third of the text.
        """
        if not self.streams or self._used + count > len(self._page):
            size = max(count, min(self.tokens // 8, _LONGEST_PAGE))
            self._page, self._used = workspace.allocate_pooled(size, np.uint32), 0
            self.streams.append(self._page)
        self._used, self.tokens = self._used + count, self.tokens + count
        self.streams[-1] = self._page[: self._used]
        return self._page[self._used - count : self._used]


def read(
    blocks: Iterable[Block | Window],
    framing: int,
    workspace: Workspace,
    after_block: Callable[[TokenBuffer], None] = lambda _: None,
) -> Iterator[tuple[TokenBuffer, Indices]]:
    """Each block's stream, in order, and the buffer whose numbers it uses and to which it was added.

    `after_block` is called by the buffer's own thread, and may clear it.
    """
    holds_ids = False

    def tasks() -> Iterator[Block | tuple[TokenBuffer, Indices]]:
        """A sentence's windows are read here, by one thread, since a stream holds whole sentences."""
        remaining = iter(blocks)
        for block in remaining:
            if isinstance(block, Block):
                yield block
                continue
            buffer = buffers.get()
            stream = _add_sentence(buffer, chain([block], cast(Iterator[Window], remaining)), framing, workspace)
            after_block(buffer)
            yield buffer, stream

    def encode(block: Block | tuple[TokenBuffer, Indices]) -> tuple[TokenBuffer, Indices]:
        nonlocal holds_ids
        if not isinstance(block, Block):
            return block
        holds_ids = block.holds_ids
        buffer = buffers.get()
        stream = buffer.encoder.encode(block, framing, lambda count, _: buffer.extend(count, workspace))
        workspace.expect_words(buffer.vocabulary.size)
        after_block(buffer)
        return buffer, stream

    buffers = PerThread(lambda: TokenBuffer(holds_ids, workspace.allocate))
    return workspace.stream(encode, tasks())


def _add_sentence(buffer: TokenBuffer, windows: Iterator[Window], framing: int, workspace: Workspace) -> Indices:
    """Add the windows of one sentence to the buffer. If it is too long for the budget, its stream is a mapped file."""
    parts, tokens, file = [], 0, None
    with ExitStack() as files:
        for window in windows:
            try:
                stream = buffer.encoder.encode(window.block, framing)
            except ValueError as error:
                raise ValueError(Message(window.place, ": ", error)) from None
            workspace.expect_words(buffer.vocabulary.size)
            parts.append(stream[window.start : len(stream) - window.trim])
            tokens += len(parts[-1])
            if file or not workspace.fits(tokens * _BYTES_A_LONG_TOKEN):
                with reporting_full_disk(workspace.temp_dir):
                    file = file or files.enter_context(tempfile.TemporaryFile(dir=workspace.temp_dir))
                    file.writelines(part.data for part in parts)
                    file.flush()
                parts.clear()
            if not window.trim:
                break
        if file:
            return buffer.append(np.memmap(file, np.uint32, "r+"))
    return np.concatenate(parts, out=buffer.extend(tokens, workspace))


def joined(streams: list[tuple[Indices, Indices]], workspace: Workspace) -> Indices:
    """One padded stream, from streams and the mappings that renumber them. `streams` is emptied, to free them."""
    ends = np.cumsum([0, *(len(stream) for stream, _ in streams)]).tolist()
    whole: Indices = workspace.allocate(ends[-1] + STREAM_PADDING, np.uint32)
    whole[ends[-1] :] = NO_SLOT
    remaining = dict(enumerate(streams))
    streams.clear()

    def copy(index: int) -> None:
        stream, mapping = remaining.pop(index)
        renumber(stream, 1, mapping, whole[ends[index] : ends[index + 1]])

    workspace.run(copy, range(len(remaining)), ends[-1])
    return whole
