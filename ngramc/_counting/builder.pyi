from collections.abc import Callable
from typing import final

from .._runtime.types import Array, Indices
from .._stores.trie import Trie
from .sources import Source

@final
class Builder:
    def __new__(cls, source: Source, allocate: Callable[..., Array], stop_flag: bytearray) -> Builder: ...
    def build(self, first: int, stop: int) -> tuple[list[Indices], list[int]]: ...

def copy_nodes(
    nodes: Indices, trie: Trie, depth: int, start: int, child_start: int, small_counts: Array | None = None
) -> None: ...
