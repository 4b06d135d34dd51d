from typing import final

from .._scoring.scorer import Scorer

TRUST: float

@final
class Piece:
    def __new__(
        cls,
        word: int,
        candidates: list[tuple[int, float, str]] | None = None,
        start: int = 0,
        end: int = 0,
        prior: float = 0,
        may_be_name: bool = ...,
    ) -> Piece: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...

@final
class Line:
    def __new__(cls, scorer: Scorer, chunks: list[tuple[tuple[Piece, ...], bool]], bos: bool) -> Line: ...
    def corrections(self) -> list[tuple[int, Piece, str]]: ...
    def next_logprobs(self, words: list[int]) -> list[float]: ...
