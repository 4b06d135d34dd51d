from ..._types import Words
from ..stores.trie import Trie

def link_suffixes(
    trie: Trie, depth: int, start: int, stop: int, parent_suffixes: Words, suffixes: Words, is_closed: bool
) -> int: ...
