from collections.abc import Sequence
from typing import final

from .._runtime.types import Array, Indices
from .._text.vocabulary import Vocabulary
from .store import Store

def insert_entries(entries: Array, keys: Array, values: Indices) -> None: ...
def word_hashes(spellings: Sequence[bytes]) -> Array: ...

@final
class HashedVocabulary(Vocabulary):
    def __init__(self, entries: Array, stored: int, text: Array | None) -> None: ...
    @property
    def stored(self) -> int: ...

@final
class Probing(Store):
    def __init__(self, unigrams: Array, tables: Sequence[Array]) -> None: ...
