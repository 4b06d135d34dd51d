"""Score many sentences, a block to a thread."""

import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from .._runtime.types import Array, Corpus, Sentence
from .._runtime.workers import Workers, thread_count
from .._stores.store import Fallback
from .._text.block import Block
from .._text.columns import Column
from .._text.corpus import EmptyCorpusError, corpus_parts, refuse_table, sentence_blocks
from .._text.encoder import ADD_BOS, ADD_EOS, AS_CORPUS
from .._text.long_lines import Window
from .._text.mistakes import warn_if_mostly_unknown
from ..results import Evaluation, TokenScores, Totals
from .scorer import Scorer, block_summary, block_token_scores, block_totals, few_totals

# Counts a block's tokens that are the model's top prediction, and those that are in its top k.
HitCounter = Callable[[Block], tuple[int, int]]
Query = Callable[[Scorer, Block, int], tuple[Array, ...]]
Summary = tuple[Totals, int, list[int]]  # as from `block_summary`


def framing(bos: bool, eos: bool) -> int:
    return (ADD_BOS if bos else 0) | (ADD_EOS if eos else 0)


def totals(scorer: Scorer, sentences: Iterable[Sentence], bos: bool, eos: bool, threads: int | None) -> Array:
    """Each sentence's log10 probability."""
    if threads is not None:
        thread_count(threads)
    few = few_totals(scorer, sentences, bos, eos)
    return sentence_scores(scorer, sentences, framing(bos, eos), threads)[0] if few is None else few


def sentence_scores(
    scorer: Scorer, sentences: Iterable[Sentence], framing: int, threads: int | None, totals: Query = block_totals
) -> list[Array]:
    """Each sentence's log10 probability, and its number of scored tokens. A null has NaN and 0."""
    column = Column.of(sentences)
    logprobs, tokens = _columns(totals, (np.float64, np.int64), scorer, column or sentences, framing, threads)
    return [column.spread(logprobs, math.nan), column.spread(tokens, 0)] if column else [logprobs, tokens]


def token_scores(scorer: Scorer, sentences: Iterable[Sentence], framing: int, threads: int | None) -> TokenScores:
    dtypes = (np.float64, np.uint8, np.bool_, np.int64)
    column = Column.of(sentences)
    logprob, length, oov, counts = _columns(block_token_scores, dtypes, scorer, column or sentences, framing, threads)
    counts = column.spread(counts, 0) if column else counts
    return TokenScores(logprob, length, oov, np.concatenate([[0], np.cumsum(counts)]))


def evaluate(
    model: Scorer, corpus: Corpus, count_hits: HitCounter | None, encoding: str, threads: int | None
) -> Evaluation:
    def hits_in(block: Block | None) -> tuple[int, int]:
        return count_hits(block) if count_hits and block else (0, 0)

    def measure(part: Block | Window) -> tuple[Summary, tuple[int, int]]:
        if isinstance(part, Window):
            hits, repeated = hits_in(part.block), hits_in(part.overlap)
            return window_summary(model, part, AS_CORPUS), (hits[0] - repeated[0], hits[1] - repeated[1])
        return block_summary(model, part, AS_CORPUS), hits_in(part)

    totals = Totals()
    sentences = hits_at_one = hits_at_k = 0
    matches = (0,) * model._store.order
    blocks = corpus_parts(corpus, model._rules, model._vocabulary, encoding)
    with Workers(threads) as workers:
        for part, hits in workers.stream(measure, blocks, short=True):
            totals = totals.plus(part[0])
            sentences += part[1]
            matches = tuple(map(operator.add, matches, part[2]))
            hits_at_one += hits[0]
            hits_at_k += hits[1]
    if not sentences:
        raise EmptyCorpusError.of("the corpus")
    result = Evaluation.from_totals(totals, sentences, matches)
    warn_if_mostly_unknown(result.oov, result.tokens - sentences)
    if count_hits is None:
        return result
    if model._store.fallback == Fallback.STUPID:  # it has an accuracy, but no perplexity
        result = replace(result, perplexity=math.nan, perplexity_without_oov=math.nan, cross_entropy=math.nan)
        result = replace(result, perplexity_without_zero_probs=math.nan)
    return replace(result, accuracy=hits_at_one / result.tokens, accuracy_at_k=hits_at_k / result.tokens)


def window_summary(model: Scorer, window: Window, framing: int) -> Summary:
    """The `block_summary` of the tokens that count in a window. The sentence is counted with its first."""
    *columns, sentences = block_token_scores(model, window.block, framing)
    logprobs, lengths, oov = (each[window.counted] for each in columns)
    matches = np.bincount(lengths, minlength=model._store.order + 1)[1:].tolist()
    return Totals.of(logprobs, oov), 0 if window.start else len(sentences), matches


def check_batch(sentences: object) -> None:
    if isinstance(sentences, str | bytes | os.PathLike | Mapping):
        raise TypeError(
            f"a batch is an iterable of sentences, not one {type(sentences).__name__}; "
            "use score, perplexity or token_scores for one sentence, and evaluate for a file"
        )
    refuse_table(sentences)


def _columns(
    query: Query,
    dtypes: tuple[DTypeLike, ...],
    scorer: Scorer,
    sentences: Iterable[Sentence],
    framing: int,
    threads: int | None,
) -> list[Array]:
    check_batch(sentences)
    blocks = sentence_blocks(sentences, scorer._rules, scorer._vocabulary)
    with Workers(threads) as workers:
        parts = list(workers.stream(lambda block: query(scorer, block, framing), blocks, short=True))
    if len(parts) == 1:
        return list(parts[0])
    return [
        np.concatenate([np.empty(0, dtype), *(part[column] for part in parts)]) for column, dtype in enumerate(dtypes)
    ]
