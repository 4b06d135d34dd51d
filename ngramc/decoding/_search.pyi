from typing import final

from .._runtime.types import Array
from ._ctc import Options
from ._fusion import Alphabet
from ._lexicon import Lexicon

@final
class Search:
    def __new__(
        cls, alphabet: Alphabet, options: Options, hotwords: Lexicon | None, width: int, variants: int
    ) -> Search: ...
    def feed(self, frames: Array) -> None: ...
    def results(self, k: int, is_over: bool) -> list[tuple[str, list[tuple[str, int, int]], float, float, float]]: ...
