from typing import final

from .._runtime.types import Array

@final
class Lexicon:
    def __new__(cls, words: dict[bytes, int], values: Array) -> Lexicon: ...
