"""Choosing a decoder's weights by its word errors."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from .._text.characters import UNSPACED

_ALPHAS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0)
_BETAS = (-3.0, -1.5, 0.0, 1.5, 3.0, 4.5, 6.0)
_WORD = re.compile(f"[{UNSPACED}]|[^\\s{UNSPACED}]+")


def words_of(text: str) -> list[str]:
    """Without case. In a script without spaces, each character is a word."""
    return _WORD.findall(text.casefold())


def word_errors(transcripts: Sequence[str], references: Sequence[str]) -> int:
    pairs = zip(map(words_of, transcripts), map(words_of, references), strict=True)
    return sum(Levenshtein.distance(*pair) for pair in pairs)


def best_weights(
    transcripts: Callable[[float, float], list[str]], references: Sequence[str], alpha: float, beta: float
) -> tuple[float, float]:
    """The best point of a grid, or the given weights if it is no better."""
    errors = np.array([[word_errors(transcripts(a, b), references) for b in _BETAS] for a in _ALPHAS])
    # A few utterances give noisy counts, so a point's neighbours have half the say.
    padded = np.pad(errors, 1, mode="edge")
    smoothed = 4 * errors + padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    row, column = np.unravel_index(smoothed.argmin(), errors.shape)
    if errors[row, column] < word_errors(transcripts(alpha, beta), references):
        return _ALPHAS[row], _BETAS[column]
    return alpha, beta
