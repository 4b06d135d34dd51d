from collections.abc import Callable
from typing import final

from ..text.lexicon import Lexicon

@final
class Speller:
    def __new__(cls, lexicon: Lexicon, separator: str, respace: Callable[[str], str] | None = None) -> Speller: ...
    def starting_with(self, prefix: str) -> tuple[int, int]: ...
