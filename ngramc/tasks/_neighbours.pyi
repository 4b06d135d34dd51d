from collections.abc import Sequence
from typing import final

LONGEST_WORD: int

@final
class Neighbours:
    def __new__(cls, words: list[str], indices: list[int], logprobs: Sequence[float]) -> Neighbours: ...
    def near(self, typed: str, reach: int, most: int, floor: float, beam: float) -> list[tuple[int, float, str]]: ...
