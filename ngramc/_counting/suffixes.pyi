from .._runtime.types import Indices
from .._stores.trie import Trie

def link_suffixes(
    trie: Trie, depth: int, start: int, stop: int, parent_suffixes: Indices, suffixes: Indices, is_closed: bool
) -> int: ...
