"""How many n-grams two texts share."""

from collections.abc import Sequence
from functools import cache
from numbers import Integral

import numpy as np

from .._checks import whole_number
from .._types import Sentence, Token
from ..model import Model
from ..text import ngrams


def similarity(
    a: Sentence, b: Sentence, n: int = 3, *, tokenizer: str = "whitespace", lowercase: bool = False
) -> float:
    """Of the distinct n-grams in either text, the share that is in both (Jaccard's index), from 0 to 1.

    A text is a str, split as a model would split it, or its tokens. One shorter than `n` is a single n-gram.
    """
    n, splitter = whole_number("n", n, 1), _splitter(tokenizer, lowercase)
    first, second = _distinct_ngrams(a, n, splitter), _distinct_ngrams(b, n, splitter)
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)


@cache
def _splitter(tokenizer: str, lowercase: bool) -> Model:
    return Model.train(["x"], 1, tokenizer=tokenizer, lowercase=lowercase)


def _distinct_ngrams(text: Sentence, n: int, splitter: Model) -> set[tuple[Token, ...]]:
    if isinstance(text, Sequence | np.ndarray) and not isinstance(text, bytes) and all(map(_is_id, text)):
        tokens = list(text)
    else:
        tokens = [score.token for score in splitter.token_scores(text, bos=False, eos=False)]
    return set(ngrams(tokens, n)) if len(tokens) >= n else {tuple(tokens)}


def _is_id(token: object) -> bool:
    return isinstance(token, Integral)
