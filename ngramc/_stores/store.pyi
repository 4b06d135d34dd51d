from enum import IntEnum

from typing_extensions import disjoint_base

from .trie import Trie

class Fallback(IntEnum):
    BACKOFF = 0
    STUPID = 1
    ADDITIVE = 2

@disjoint_base
class Store:
    @property
    def order(self) -> int: ...
    @property
    def fallback(self) -> Fallback: ...
    @property
    def fallback_value(self) -> float: ...
    def check(self) -> None: ...
    def as_trie(self) -> Trie: ...
    def backoff_of(self, ngram: list[int]) -> float | None: ...
