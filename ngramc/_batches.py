"""Score many sentences, a block to a thread."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from ._core import batches
from ._core.block import Block
from ._core.encoder import ADD_BOS, ADD_EOS, AS_CORPUS
from ._core.scorer import Scorer
from ._corpus import corpus_blocks, refuse_table, sentence_blocks
from ._types import Array, Corpus, Sentence
from ._workers import Workers
from .results import Evaluation, TokenScores


def framing(bos: bool, eos: bool) -> int:
    return (ADD_BOS if bos else 0) | (ADD_EOS if eos else 0)


def sentence_scores(scorer: Scorer, sentences: Iterable[Sentence], framing: int, threads: int | None) -> list[Array]:
    """Each sentence's log10 probability, and its number of scored tokens."""
    return _columns(batches.sentence_scores, (np.float64, np.int64), scorer, sentences, framing, threads)


def token_scores(scorer: Scorer, sentences: Iterable[Sentence], framing: int, threads: int | None) -> TokenScores:
    dtypes = (np.float64, np.uint8, np.bool_, np.int64)
    logprob, length, oov, counts = _columns(batches.token_scores, dtypes, scorer, sentences, framing, threads)
    return TokenScores(logprob, length, oov, np.concatenate([[0], np.cumsum(counts)]))


def evaluate(scorer: Scorer, corpus: Corpus, top_k: int | None, encoding: str, threads: int | None) -> Evaluation:
    known_logprob = oov_logprob = 0.0
    oov = sentences = 0
    matches = np.zeros(scorer._store.order, np.int64)
    blocks = corpus_blocks(corpus, scorer._rules, scorer._lexicon, encoding)
    with Workers(threads) as workers:
        for part in workers.stream(partial(batches.summary, scorer, framing=AS_CORPUS), blocks):
            known_logprob += part[0]
            oov_logprob += part[1]
            oov += part[2]
            sentences += part[3]
            matches += part[4]
    if not sentences:
        raise ValueError("the corpus has no sentences; it is empty or blank, or an iterator that was used up")
    return Evaluation.from_totals(known_logprob, oov_logprob, oov, sentences, tuple(matches.tolist()))


def _columns(
    query: Callable[[Scorer, Block, int], tuple[Array, ...]],
    dtypes: tuple[DTypeLike, ...],
    scorer: Scorer,
    sentences: Iterable[Sentence],
    framing: int,
    threads: int | None,
) -> list[Array]:
    if isinstance(sentences, str | bytes | os.PathLike | Mapping):
        raise TypeError(
            f"a batch is an iterable of sentences, not one {type(sentences).__name__}; "
            "use score, perplexity or token_scores for one sentence, and evaluate for a file"
        )
    refuse_table(sentences)
    blocks = sentence_blocks(sentences, scorer._rules, scorer._lexicon)
    with Workers(threads) as workers:
        parts = workers.run(lambda block: query(scorer, block, framing), blocks)
    if len(parts) == 1:
        return list(parts[0])
    return [
        np.concatenate([np.empty(0, dtype), *(part[column] for part in parts)]) for column, dtype in enumerate(dtypes)
    ]
