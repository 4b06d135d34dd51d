from ..._types import Floats, Words
from ..stores.trie import Trie

def add_part(
    mixed: Trie,
    depth: int,
    start: int,
    stop: int,
    suffixes: Words,
    part: Trie,
    translation: Words,
    log_weights: Floats,
    is_first: bool,
    shorter_findings: Words,
    findings: Words | None,
) -> None: ...
