from ..._types import Array, Words
from ..stores.trie import Trie

def fit_backoffs(
    trie: Trie,
    depth: int,
    start: int,
    stop: int,
    suffixes: Words,
    parent_suffixes: Words,
    shorter_excess: Array,
    excess: Array,
    reserved: bool,
) -> None: ...
