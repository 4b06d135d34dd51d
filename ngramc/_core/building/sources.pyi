from collections.abc import Iterable, Sequence
from typing import final

from typing_extensions import disjoint_base

from ..._types import Array, Words
from ..stores.counts import Counts
from ..stores.store import Store

STREAM_PADDING: int
PAYLOAD_CELLS: int
ROWS_A_PAGE: int

def renumber(words: Words, width: int, mapping: Words, out: Words) -> None: ...
def tally_first_words(rows: Words, tallies: Array) -> None: ...
def scatter_by_first_word(rows: Words, first_reference: int, cursors: Array, references: Array) -> None: ...

@final
class Frontier: ...

@disjoint_base
class Source:
    @property
    def order(self) -> int: ...
    @property
    def references(self) -> Words: ...
    @property
    def starts(self) -> Words: ...
    def first_words(self) -> list[tuple[Words, int]]: ...
    def set_references(self, references: Words, starts: Words) -> None: ...
    def release(self) -> None: ...
    def work(self) -> Array: ...

@final
class TextSource(Source):
    def __new__(cls, stream: Words, order: int) -> TextSource: ...

@final
class RowSource(Source):
    def __new__(cls, tables: Iterable[Words], order: int, summed: bool, absent: int) -> RowSource: ...

@final
class TrieSource(Source):
    def __new__(
        cls,
        tries: Iterable[Store],
        mappings: Iterable[Array],
        counts: Sequence[Sequence[Counts]] | None = None,
    ) -> TrieSource: ...
