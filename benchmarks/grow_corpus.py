"""Make a synthetic corpus several times the size of a real one, whose n-grams go on growing.

The first copy is the text itself. In each other copy the commonest words stay, many of the others trade
places with words of about their frequency, and some of the rarest are spelled anew.
"""

from collections import defaultdict
from itertools import count
from pathlib import Path

import numpy as np

FIXED_WORDS = 100
TRADED_SHARE = 0.6
RARE_COUNT = 3
RESPELLED_SHARE = 0.5
CHUNK = 1 << 22


def grow_corpus(text: Path, output: Path, times: int) -> None:
    spellings, stream = _numbered(text)
    counts = np.bincount(stream)
    by_frequency = np.argsort(-counts, kind="stable")[FIXED_WORDS:]
    by_frequency = by_frequency[spellings[by_frequency] != b"\n"]
    ranks = np.arange(len(by_frequency)) + FIXED_WORDS
    rng = np.random.default_rng(0)
    with output.open("wb") as file:
        for copy in range(times):
            words = spellings.copy()
            if copy:
                traded = np.flatnonzero(rng.random(len(ranks)) < TRADED_SHARE)
                shuffled = traded[np.argsort(ranks[traded] * rng.uniform(1, 2, len(traded)))]
                words[by_frequency[traded]] = spellings[by_frequency[shuffled]]
                rare = by_frequency[counts[by_frequency] <= RARE_COUNT]
                words[rare[rng.random(len(rare)) < RESPELLED_SHARE]] += b"%dx" % copy
            words[spellings != b"\n"] += b" "
            for start in range(0, len(stream), CHUNK):
                file.write(b"".join(words[stream[start : start + CHUNK]].tolist()))


def _numbered(text: Path) -> tuple[np.ndarray, np.ndarray]:
    """The distinct tokens, a line's end among them, and the text as their numbers."""
    numbers = defaultdict(count().__next__)
    with text.open("rb") as file:
        stream = np.fromiter((numbers[token] for line in file for token in (*line.split(), b"\n")), np.int32)
    return np.array(list(numbers), object), stream
