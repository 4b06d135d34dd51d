"""The indexes that generation builds as it goes. A model that only scores has none."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from .._runtime.watching import Watch
from .._stores.contents import Contents
from .._stores.suffix_trie import SuffixTrie
from .detokenizer import Detokenizer
from .distributions import Distributions
from .joining import joining_for
from .options import SamplingOptions
from .prediction import Predictor, Ranker
from .sampler import Sampler, TemperatureTables
from .single_calls import BaseIndexes
from .successors import Successors

_TEMPERATURES_KEPT = 4


class Indexes(BaseIndexes):
    def __init__(self, contents: Contents) -> None:
        contents.store.check()
        contents.vocabulary.check()
        # A KenLM trie cannot list a context's successors, so its unpacked copy does.
        store = contents.trie() if isinstance(contents.store, SuffixTrie) else contents.store
        successors = Successors(store, contents.vocabulary)
        ranker = Ranker(successors)
        super().__init__(Predictor(ranker))
        self.detokenizer = Detokenizer(contents.vocabulary, *joining_for(contents.rules.tokenizer))
        tables = lru_cache(_TEMPERATURES_KEPT)(partial(TemperatureTables, successors))
        # Checking the options costs as much as a short sample, so the last few samplers are kept too.
        self.sampler = lru_cache(_TEMPERATURES_KEPT, typed=True)(partial(_sampler, ranker, tables, self.detokenizer))
        self.distributions = lru_cache(2)(partial(_distributions, self.predictor, contents.vocabulary.size))


def indexes_of(contents: Contents) -> Indexes:
    # Threads that race here each make an empty set, and all use the first.
    indexes = contents.cache.get("generation") or contents.cache.setdefault("generation", _built(contents))
    assert isinstance(indexes, Indexes)
    return indexes


def _built(contents: Contents) -> Indexes:
    try:
        return Indexes(contents)
    finally:
        # A mapped file that has changed would otherwise be reported as damaged.
        if isinstance(watch := contents.cache.get("watch"), Watch):
            watch.check()


def _distributions(predictor: Predictor, size: int, log: bool) -> Distributions:
    return Distributions(predictor, np.arange(size), log)


def _sampler(
    ranker: Ranker,
    tables: Callable[[float], TemperatureTables],
    detokenizer: Detokenizer,
    max_tokens: int,
    min_tokens: int,
    temperature: float,
    top_k: int | None,
    top_p: float | None,
    seen_only: bool,
) -> Sampler:
    options = SamplingOptions.checked(max_tokens, min_tokens, temperature, top_k, top_p)
    return Sampler(ranker, tables(options.temperature), detokenizer, options, seen_only)
