"""Take a very long sentence in windows, so that memory does not grow with it.

Each window is read as a sentence of its own, and starts with the end of the one before. Of that overlap, the first
window supplies all but the last few tokens, and the second supplies those. So every token that counts has its whole
context, and none of the markers at a cut counts.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._runtime.base import ORDER_LIMIT
from .block import Block, TextRules
from .encoder import Encoder
from .files import LONG_LINE
from .vocabulary import MARKERS, TextVocabulary, Vocabulary

_HANDED_ON = 4  # positions at a window's end, its </s> among them
_LEAST_OVERLAP = ORDER_LIMIT + 2 * _HANDED_ON
_HAN = "\u4e00-\u9fff"
# Where a token starts, and nothing before it changes how the text after it is read.
_CUTS: dict[object, str] = {
    "ascii": r"[ \t\n]",
    "whitespace": r"\s",
    "words": rf"\s|(?<!\u200d)[{_HAN}]",
    "chars": rf"\s|[{_HAN}]|(?<=[0-9A-Za-z])[0-9A-Za-z]",
}
_SUBWORD_CUTS = r"(?<=\S) (?=\S)"


class Window(NamedTuple):
    """A block, as a rule of one sentence, whose stream counts from the position `start` until `trim` before its end."""

    block: Block
    start: int
    trim: int  # 0 in the sentence's last window
    overlap: Block | None  # what it shares with the window before
    place: str  # for messages, such as "corpus.txt, line 7"

    @property
    def counted(self) -> slice:
        """Which of the block's token scores count. The stream's first position has none."""
        return slice(max(self.start - 1, 0), -self.trim or None)


def pieces_of(line: str) -> Iterator[str]:
    """A line that is already in memory, as `windows` takes it."""
    return (line[start : start + LONG_LINE] for start in range(0, len(line), LONG_LINE))


def windows(
    pieces: Iterable[str], rules: TextRules, vocabulary: Vocabulary | None, framing: int, place: str
) -> Iterator[Window]:
    """The windows of the sentence that the pieces make up, to be encoded with this framing."""
    cuts = re.compile(_CUTS.get(rules.tokenizer, _SUBWORD_CUTS))
    counter = Encoder(TextVocabulary.from_spellings(map(str.encode, MARKERS)))

    def block_of(text: str) -> Block:
        block = Block(rules, vocabulary)
        block.fill(iter([text]), 0)
        return block

    def ending(text: str) -> tuple[str, int]:
        """An end of the text that is long enough to overlap, and the positions in its stream; or ("", 0)."""
        size = 1024
        while size < len(text):
            cut = cuts.search(text, len(text) - size)
            end = text[cut.start() :] if cut else ""
            if (positions := len(counter.encode(block_of(end), framing))) >= _LEAST_OVERLAP:
                return end, positions
            size *= 8
        return "", 0

    held: list[str] = []
    size, enough, start, overlap = 0, LONG_LINE, 0, None
    for piece in pieces:
        if size >= enough and (cut := cuts.search(piece, 1)):
            text, piece = "".join([*held, piece[: cut.start()]]), piece[cut.start() :]
            end, positions = ending(text)
            if end:
                yield Window(block_of(text), start, _HANDED_ON, overlap, place)
                text, start, overlap = end, positions - _HANDED_ON, block_of(end)
            held, size, enough = [text], len(text), max(2 * len(text), LONG_LINE)
        held.append(piece)
        size += len(piece)
    yield Window(block_of("".join(held)), start, 0, overlap, place)
