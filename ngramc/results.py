"""What queries return."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Generated text, or a list of ids from an id model. Which is known only at run time, so callers need no cast.
Continuation: TypeAlias = str | Any


class TokenScore(NamedTuple):
    """One token's log10 probability, the length of the n-gram that matched, and whether it is unknown."""

    token: str | int
    logprob: float
    length: int
    oov: bool


class TokenScores(NamedTuple):
    """Token scores of many sentences, end to end. Sentence i has `offsets[i]:offsets[i + 1]`."""

    logprob: NDArray[np.float64]
    length: NDArray[np.uint8]
    oov: NDArray[np.bool_]
    offsets: NDArray[np.int64]


@dataclass(frozen=True)
class Evaluation:
    """How well a model predicts a corpus."""

    perplexity: float
    perplexity_without_oov: float
    cross_entropy: float  # bits a token
    logprob: float  # log10, of the whole corpus
    tokens: int  # with one </s> a sentence
    oov: int
    sentences: int
    matches: tuple[int, ...]  # tokens whose longest match is a unigram, a bigram, ...
    accuracy: float | None = None  # the share of tokens that `predict` offers first; None without top_k
    accuracy_at_k: float | None = None  # the share that it offers among its first top_k

    @classmethod
    def from_totals(
        cls, known_logprob: float, oov_logprob: float, oov: int, sentences: int, matches: tuple[int, ...]
    ) -> "Evaluation":
        logprob, tokens = known_logprob + oov_logprob, sum(matches)
        return cls(
            perplexity=float(perplexity_of(logprob, tokens)),
            perplexity_without_oov=float(perplexity_of(known_logprob, tokens - oov)),
            cross_entropy=-logprob / tokens * math.log2(10),
            logprob=logprob,
            tokens=tokens,
            oov=oov,
            sentences=sentences,
            matches=matches,
        )


def perplexity_of(logprob: float | NDArray[np.float64], tokens: int | NDArray[np.int64]) -> NDArray[np.float64]:
    """NaN where there are no tokens."""
    with np.errstate(all="ignore"):
        return np.asarray(np.power(10.0, -np.divide(logprob, tokens)))
