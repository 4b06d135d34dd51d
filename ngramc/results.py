"""What queries return."""

import math
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Generated text, or a list of ids from an id model. Which is known only at run time, so callers need no cast.
Continuation: TypeAlias = str | Any

# At or below this, a log10 probability stands for 0. ARPA writes -99, to which backoffs above 0 may be added.
ZERO_LOGPROB = -90.0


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
    zero_probs: int = 0  # known tokens of probability 0, which ARPA writes as -99
    perplexity_without_zero_probs: float = math.nan  # SRILM's: without those, and without OOVs

    @classmethod
    def from_totals(cls, totals: "Totals", sentences: int, matches: tuple[int, ...]) -> "Evaluation":
        logprob, tokens, oov = totals.logprob, sum(matches), totals.oov
        return cls(
            perplexity=_perplexity(logprob, tokens),
            perplexity_without_oov=_perplexity(totals.of_possible + totals.of_zero_probs, tokens - oov),
            cross_entropy=-logprob / tokens * math.log2(10),
            logprob=logprob,
            tokens=tokens,
            oov=oov,
            sentences=sentences,
            matches=matches,
            zero_probs=totals.zero_probs,
            perplexity_without_zero_probs=_perplexity(totals.of_possible, tokens - oov - totals.zero_probs),
        )


class Totals(NamedTuple):
    """Sums of log10 probabilities over three kinds of token, and how many there are of the last two."""

    of_possible: float = 0.0
    of_zero_probs: float = 0.0
    of_oov: float = 0.0
    zero_probs: int = 0
    oov: int = 0

    @classmethod
    def of(cls, logprobs: NDArray[np.float64], is_oov: NDArray[np.bool_]) -> "Totals":
        is_zero = (logprobs <= ZERO_LOGPROB) & ~is_oov
        possible, zero, oov = logprobs[~(is_oov | is_zero)], logprobs[is_zero], logprobs[is_oov]
        return cls(float(possible.sum()), float(zero.sum()), float(oov.sum()), len(zero), len(oov))

    @property
    def logprob(self) -> float:
        return self.of_possible + self.of_zero_probs + self.of_oov

    def plus(self, other: "Totals") -> "Totals":
        return Totals(*map(operator.add, self, other))


def perplexity_of(logprob: float | NDArray[np.float64], tokens: int | NDArray[np.int64]) -> NDArray[np.float64]:
    """NaN where there are no tokens."""
    with np.errstate(all="ignore"):
        return np.asarray(np.power(10.0, -np.divide(logprob, tokens)))


def _perplexity(logprob: float, tokens: int) -> float:
    """`perplexity_of` for one number, where NumPy would take longer than scoring a few sentences."""
    return power_of_ten(-logprob / tokens) if tokens else math.nan


def power_of_ten(log: float) -> float:
    """Infinite where it is too large for a float."""
    try:
        return math.pow(10, log)
    except OverflowError:
        return math.inf
