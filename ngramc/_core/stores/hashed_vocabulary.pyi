from typing import final

from ..._types import Array
from ..text.lexicon import Lexicon

@final
class HashedVocabulary(Lexicon):
    def __init__(self, entries: Array, stored: int, text: Array | None) -> None: ...
    @property
    def stored(self) -> int: ...
