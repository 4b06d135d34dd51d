from collections.abc import Callable
from typing import final

from ..._types import Array, Words
from ..stores.trie import Trie
from .sources import Source

@final
class Builder:
    def __new__(cls, source: Source, allocate: Callable[..., Array], stop_flag: bytearray) -> Builder: ...
    def build(self, first: int, stop: int) -> tuple[list[Words], list[int]]: ...

def copy_nodes(
    nodes: Words, trie: Trie, depth: int, start: int, child_start: int, small_counts: Array | None = None
) -> None: ...
