from collections.abc import Callable
from typing import final

from ..._types import Array, Words
from .block import Block
from .lexicon import Lexicon

ADD_BOS: int
ADD_EOS: int
LITERAL: int
SKIP_BLANK: int
AS_CORPUS: int

@final
class Encoder:
    def __new__(cls, lexicon: Lexicon) -> Encoder: ...
    @property
    def lexicon(self) -> Lexicon: ...
    @property
    def word_count(self) -> int: ...
    @property
    def sentence_count(self) -> int: ...
    def encode(self, block: Block, framing: int, allocate: Callable[..., Array] = ...) -> Words: ...
