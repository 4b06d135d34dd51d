"""How many n-grams two texts share."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from .._runtime.checks import whole_number
from .._runtime.types import Sentence, Token
from .._text.block import TextRules
from .._text.encoder import tokenize
from .._text.subwords.tokenizer import Subwords
from .._text.vocabulary import MARKERS, TextVocabulary
from ..text import ngrams

_NO_WORDS = TextVocabulary.from_spellings(map(str.encode, MARKERS))


def similarity(
    a: Sentence, b: Sentence, n: int = 3, *, tokenizer: str | Subwords = "whitespace", lowercase: bool = False
) -> float:
    """Of the distinct n-grams in either text, the share that is in both (Jaccard's index), from 0 to 1.

    A text is a str, split as a model would split it, or its tokens. One shorter than `n` is a single n-gram.
    """
    n, rules = whole_number("n", n, 1), TextRules(tokenizer, lowercase)
    first, second = _distinct_ngrams(a, n, rules), _distinct_ngrams(b, n, rules)
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)


def _distinct_ngrams(text: Sentence, n: int, rules: TextRules) -> set[tuple[Token, ...]]:
    if isinstance(text, Sequence | np.ndarray) and not isinstance(text, bytes) and all(map(_is_id, text)):
        tokens = list(text)
    else:
        tokens = tokenize(text, rules, _NO_WORDS)
        tokens = tokens[tokens[:1] == ["<s>"] :]  # as in scoring, where it is only context
    return set(ngrams(tokens, n)) if len(tokens) >= n else {tuple(tokens)}


def _is_id(token: object) -> bool:
    return isinstance(token, Integral)
