"""Write a model's counts as a table that `from_counts` reads back: an n-gram, a tab and its count on each line."""

import re
from collections.abc import Callable
from urllib.parse import quote

from .._counting.count_tables import ESCAPED_HEADER
from .._runtime.types import Array, Indices
from .._runtime.workers import Workers
from .._stores.contents import Contents
from .ngram_lines import stream_lines

_TASK_NODES = 1 << 15
_UNSAFE = "\0- \ufeff"  # what would split a token, or be dropped from it


def write_table(write: Callable[[bytes | memoryview], object], contents: Contents, threads: int | None) -> None:
    trie, vocabulary, counts = contents.trie(), contents.vocabulary, contents.require_counts("count")
    tokens = list(map(str, vocabulary.tokens(0, vocabulary.size)))
    if contents.rules.tokenizer == "chars" or re.search(f"[{_UNSAFE}]", "".join(tokens)):
        write(ESCAPED_HEADER.encode())
        tokens = [re.sub(f"[%{_UNSAFE}]", lambda match: quote(match[0]), token) for token in tokens]
    # The markers come first, so that no reader takes the first words for a header or for quoted cells.
    tasks = [(0, vocabulary.unk, vocabulary.size), (0, 0, vocabulary.unk)]
    for depth in range(1, trie.order):
        tasks += [(depth, start, start + _TASK_NODES) for start in range(0, trie.size(depth), _TASK_NODES)]

    def choose(depth: int, start: int, stop: int) -> tuple[int, Indices, Array]:
        nodes = trie.nodes(depth, start, stop)
        numbers = counts[depth].take(nodes)
        return depth, nodes[numbers > 0], numbers[numbers > 0]

    with Workers(threads) as workers:
        for lines in stream_lines(trie, tokens, choose, tasks, workers):
            write(lines)
