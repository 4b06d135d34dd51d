"""Write a model's counts as a table that `from_counts` reads back: an n-gram, a tab and its count on each line."""

import re
from typing import BinaryIO
from urllib.parse import quote

import numpy as np

from .._stores.contents import Contents
from .count_tables import ESCAPED_HEADER

_PAGE = 1 << 16
_UNSAFE = "\0- \ufeff"  # what would split a token, or be dropped from it


def write_table(file: BinaryIO, contents: Contents) -> None:
    trie, vocabulary = contents.trie(), contents.vocabulary
    tokens = list(map(str, vocabulary.tokens(0, vocabulary.size)))
    if contents.rules.tokenizer == "chars" or re.search(f"[{_UNSAFE}]", "".join(tokens)):
        file.write(ESCAPED_HEADER.encode())
        tokens = [re.sub(f"[%{_UNSAFE}]", lambda match: quote(match[0]), token) for token in tokens]
    spellings = np.array([token.encode("utf-8", "surrogateescape") for token in tokens], object)
    spaced = spellings + np.array(b" ", object)
    for depth, counts in enumerate(contents.require_counts("count")):
        # The markers come first, so that no reader takes the first words for a header or for quoted cells.
        ranges = [(start, start + _PAGE) for start in range(0, trie.size(depth), _PAGE)]
        for start, stop in ranges if depth else [(vocabulary.unk, vocabulary.size), (0, vocabulary.unk)]:
            nodes = trie.nodes(depth, start, stop)
            nodes = nodes[counts.take(nodes) > 0]
            rows, (numbers, places) = trie.rows(depth, nodes), np.unique(counts.take(nodes), return_inverse=True)
            endings = np.array([b"\t%d\n" % number for number in numbers.tolist()], object)
            cells = np.column_stack([spaced[rows[:, :-1]], spellings[rows[:, -1]], endings[places]])
            file.write(b"".join(cells.ravel().tolist()))
