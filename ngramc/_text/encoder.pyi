from collections.abc import Callable
from typing import final

from .._runtime.types import Array, Indices, Sentence, Token
from .block import Block, TextRules
from .vocabulary import Vocabulary

ADD_BOS: int
ADD_EOS: int
LITERAL: int
SKIP_BLANK: int
AS_CORPUS: int

@final
class Encoder:
    def __new__(cls, vocabulary: Vocabulary) -> Encoder: ...
    @property
    def vocabulary(self) -> Vocabulary: ...
    @property
    def word_count(self) -> int: ...
    @property
    def sentence_count(self) -> int: ...
    def encode(self, block: Block, framing: int, allocate: Callable[..., Array] = ...) -> Indices: ...

def tokenize(sentence: Sentence, rules: TextRules, vocabulary: Vocabulary) -> list[Token]: ...
