"""Take a probability apart. Probabilities and backoffs are the stored ones, and the estimator gives the rest."""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

from .._counting.vocabulary import predictable
from .._runtime.types import Sentence, Token
from .._runtime.workspace import Workspace
from .._scoring.scorer import Scorer
from .._stores.contents import Contents
from .._stores.store import Fallback, Store
from .._stores.trie import NO_SLOT
from ..explanation import Explanation, ExplanationRow
from ..results import power_of_ten
from .parameters import parameters_for
from .probabilities import Leftover, context_share
from .statistics import TrieStatistics

_ROUNDING = 1e-5  # of a probability that is stored as a float32 log


class _Terms(NamedTuple):
    raw: int
    adjusted: int
    discount: float
    divisor: float
    share: float
    leftover: float


class _Estimator:
    """The counts and the parameters that a model was estimated with."""

    def __init__(self, contents: Contents) -> None:
        assert contents.smoothing is not None
        self.size = int(predictable(contents.vocabulary).sum())
        self._trie, self._raw = contents.trie(), contents.require_counts("explain")
        with Workspace() as workspace:
            statistics = TrieStatistics(contents, self.size, "utf-8", workspace)
            self._parameters = parameters_for(contents.smoothing, statistics)
            self._counts = statistics.counts(self._parameters.adjusted)
            self._unlisted = [statistics.unlisted(depth) for depth in range(statistics.order - 1)]
        self.interpolates = self._parameters.leftover == Leftover.INTERPOLATED

    def terms(self, ngram: list[int]) -> _Terms:
        depth, node, unlisted = len(ngram) - 1, self._trie.node_of(ngram), 0
        counts, begin, end = self._counts[depth], 0, 0 if depth else self._trie.size(0)
        if depth and (context := self._trie.node_of(ngram[:-1])) != NO_SLOT:
            begin, end = self._trie.first_children(depth - 1)[context : context + 2].tolist()
            rests = self._unlisted[depth - 1]
            if rests is not None and len(self._trie.nodes(depth, begin, end)) < self.size:
                unlisted = rests.at(context)
        discounting = self._parameters.discounting[depth]
        discount, *rest = context_share(counts, begin, end, counts.at(node), discounting, unlisted)
        if self._parameters.leftover == Leftover.UNIFORM:  # an unseen word gets its k too, out of the leftover
            discount = discounting.discounts[0]
        return _Terms(self._raw[depth].at(node), counts.at(node), discount, *rest)


def explain(
    model: Scorer, contents: Contents, owned: Callable[[], Contents], token: Token, context: Sentence
) -> Explanation:
    """`owned` gives contents that are safe for work on the whole model."""
    prob = model.prob(token, context)  # first, since it checks the arguments
    words = [*model._indices(context)[0], *model._indices([token])[0]][-contents.store.order :]
    *given, token = map(contents.vocabulary.token, words)
    estimator = None
    if contents.counts is not None and contents.smoothing is not None:
        if "estimator" not in contents.cache:
            contents.cache["estimator"] = _Estimator(owned())
        estimator = cast(_Estimator, contents.cache["estimator"])
    interpolates = estimator is not None and estimator.interpolates

    rows: list[ExplanationRow] = []
    weight = 1.0  # of this order in the result
    for order in range(len(words), 0, -1):
        ngram, history = words[-order:], tuple(given[len(words) - order :])
        here = prob if not rows else model.prob(token, history)
        terms = estimator.terms(ngram) if estimator else None
        share, backoff = _share_and_backoff(contents.store, ngram, here)
        if terms and order > 1 and interpolates:
            share, backoff = terms.share, _backoff(contents.store, ngram[:-1])
        elif terms and order == 1 and terms.leftover and (interpolates or not _is_close(terms.share, here)):
            share, backoff = terms.share, terms.leftover
        raw, adjusted, discount, divisor = terms[:4] if terms else (None, None, None, None)
        rows.append(
            ExplanationRow(order, history, raw, adjusted, discount, divisor, share, backoff, here, weight * share)
        )
        weight *= backoff
    if estimator and backoff:
        # Backoff forms, and some of lmplz's options, share the unigrams' leftover among other words than all.
        even = 1 / estimator.size
        even = even if _is_close(share + backoff * even, here) else max(here - share, 0) / backoff * (here > 0)
        rows.append(ExplanationRow(0, (), None, None, None, None, even, 0.0, even, weight * even))
    model._check_file()
    method = contents.smoothing.name if estimator and contents.smoothing else "stored values, in a model without counts"
    return Explanation(token, tuple(given), prob, tuple(reversed(rows)), method)


def _share_and_backoff(store: Store, ngram: list[int], prob: float) -> tuple[float, float]:
    """As scoring sees it: an n-gram either has a probability of its own, or backs off."""
    if store.fallback == Fallback.ADDITIVE or store.backoff_of(ngram) is not None:
        return prob, 0.0
    return 0.0, power_of_ten(store.fallback_value) if store.fallback == Fallback.STUPID else _backoff(store, ngram[:-1])


def _backoff(store: Store, context: list[int]) -> float:
    return power_of_ten(store.backoff_of(context) or 0)


def _is_close(left: float, right: float) -> bool:
    return math.isclose(left, right, rel_tol=_ROUNDING)
