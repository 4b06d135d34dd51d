from typing import final

from .._runtime.types import Array
from .vocabulary import Vocabulary

LARGEST_ID: int

@final
class IdVocabulary(Vocabulary):
    def __init__(self, known: Array) -> None: ...
    @property
    def known(self) -> Array: ...

@final
class IdCollector(Vocabulary): ...
