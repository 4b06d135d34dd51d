from collections.abc import Iterable, Sequence
from typing import final

from typing_extensions import disjoint_base

from .._runtime.types import Array, Indices
from .._stores.counts import Counts
from .._stores.store import Store

STREAM_PADDING: int
PAYLOAD_CELLS: int
ROWS_A_PAGE: int

def renumber(words: Indices, width: int, mapping: Indices, out: Indices) -> None: ...
def tally_first_words(rows: Indices, tallies: Array) -> None: ...
def scatter_by_first_word(rows: Indices, first_reference: int, cursors: Array, references: Array) -> None: ...

@final
class Frontier: ...

@disjoint_base
class Source:
    @property
    def order(self) -> int: ...
    @property
    def references(self) -> Indices: ...
    @property
    def starts(self) -> Indices: ...
    def first_words(self) -> list[tuple[Indices, int]]: ...
    def set_references(self, references: Indices, starts: Indices) -> None: ...
    def release(self) -> None: ...
    def work(self) -> Array: ...

@final
class TextSource(Source):
    def __new__(cls, stream: Indices, order: int) -> TextSource: ...

@final
class RowSource(Source):
    def __new__(cls, tables: Iterable[Indices], order: int, summed: bool, absent: int) -> RowSource: ...

@final
class TrieSource(Source):
    def __new__(
        cls,
        tries: Iterable[Store],
        mappings: Iterable[Array],
        counts: Sequence[Sequence[Counts]] | None = None,
    ) -> TrieSource: ...
