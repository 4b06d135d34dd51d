from typing import final

from ..._types import Array, Words
from ..stores.trie import Trie

@final
class LineWriter:
    def __new__(cls, trie: Trie, text: Array, offsets: Words) -> LineWriter: ...
    def format(self, depth: int, nodes: Words) -> memoryview: ...
