"""The methods of `Model` that say what comes next."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._runtime.checks import finite_number, whole_number
from .._runtime.errors import USE_A_BATCH, cause_of, parts_of
from .._runtime.types import Floats, Sentence, Token
from .._runtime.workers import Workers
from .._scoring.batches import HitCounter
from .._scoring.scorer import State
from .._stores.contents import Contents
from ..results import Continuation
from .joining import trimmed
from .options import LARGEST_COUNT, MAX_TOKENS, SamplingOptions, checked_seed
from .single_calls import SingleCalls

if TYPE_CHECKING:
    from .indexes import Indexes
    from .sampler import Sampler

_SAMPLES_A_TASK = 512
_WIDEST_BEAM = 1_000_000


class Generating(SingleCalls):
    __slots__ = ("_contents",)

    def __init__(self, contents: Contents) -> None:
        super().__init__(contents.store, contents.vocabulary, contents.rules)
        self._contents = contents

    def distribution(self, context: Sentence = ()) -> Floats:
        """The probability of each token of `vocab` after a context, in which markers are taken literally.

        Stupid backoff's scores are normalised.
        """
        return self._indexes().predictor.distribution(self, _tokens(context))

    def distribution_batch(
        self, contexts: Iterable[Sentence | State], *, log: bool = False, threads: int | None = None
    ) -> NDArray[np.float32]:
        """A row of `distribution` for each context or State. `log` gives log10 probabilities."""
        if isinstance(contexts, str | State):
            raise TypeError("distribution_batch takes a list of contexts or states; for one context, use distribution")
        given: list[Any] = list(contexts)
        listed = [each if isinstance(each, State) else _tokens(each) for each in given]
        return self._indexes().distributions(bool(log)).rows(self, listed, threads)

    def predict(
        self, prompt: Sentence = "", k: int = 10, *, prefix: str = "", bos: bool = True
    ) -> list[tuple[Token, float]]:
        """The `k` likeliest next tokens that start with `prefix`, best first, with their probabilities.

        It offers </s>, but never <s>, <unk> or a token of probability 0.
        """
        k = whole_number("k", k, 1)
        try:
            return self._predict(_tokens(prompt), bos, k, prefix)
        except TypeError as error:
            _advise_one_prompt(error)
            raise

    def sample(
        self,
        prompt: Sentence = "",
        *,
        max_tokens: int = MAX_TOKENS,
        min_tokens: int = 0,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        seen_only: bool = False,
        seed: int | None = None,
        bos: bool = True,
    ) -> Continuation:
        """Draw the rest of a sentence: the continuation alone, as text, or as a list of ids for an id model.

        It ends at </s>, which is banned for the first `min_tokens`, or at `max_tokens`. `seen_only` draws only
        what followed the longest matching context in training. `temperature` (0 is greedy), `top_k` and `top_p`
        then apply in that order. Markers and <unk> are never drawn.
        """
        options = max_tokens, min_tokens, temperature, top_k, top_p, seen_only
        try:
            return self._sample(_tokens(prompt), bos, checked_seed(seed), options)
        except TypeError as error:
            _advise_one_prompt(error)
            raise

    def sample_batch(
        self,
        n: int,
        prompt: Sentence = "",
        *,
        max_tokens: int = MAX_TOKENS,
        min_tokens: int = 0,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        seen_only: bool = False,
        seed: int | None = None,
        bos: bool = True,
        threads: int | None = None,
    ) -> list[Continuation]:
        """`n` independent samples, as `sample` draws them. A seed gives the same ones whatever `threads` is."""
        n, entropy, prompt = whole_number("n", n, 0, LARGEST_COUNT), checked_seed(seed), _tokens(prompt)
        sampler = self._sampler(max_tokens, min_tokens, temperature, top_k, top_p, seen_only)
        if not isinstance(prompt, str) and hasattr(prompt, "__next__"):
            prompt = list(prompt)  # each task reads it
        with Workers(threads) as workers:

            def draw(first: int) -> list[Continuation]:
                count = min(n - first, _SAMPLES_A_TASK)
                samples = sampler.sample(self, prompt, bos, entropy, first, count, workers.stop_flag)
                tokenizer = self._rules.tokenizer
                return samples if isinstance(tokenizer, str) else [trimmed(each, prompt, tokenizer) for each in samples]

            try:
                return [each for part in workers.stream(draw, range(0, max(n, 1), _SAMPLES_A_TASK)) for each in part]
            except TypeError as error:
                _advise_one_prompt(error)
                raise

    def beam_search(
        self,
        prompt: Sentence = "",
        *,
        width: int = 5,
        max_tokens: int = MAX_TOKENS,
        length_penalty: float = 0.0,
        bos: bool = True,
    ) -> list[tuple[Continuation, float]]:
        """The best `width` continuations that a beam of that width finds, with their log10 probabilities.

        These count </s>, unless `max_tokens` came first. They are ranked by logprob / length ** length_penalty,
        so a penalty above 0 favours longer ones.
        """
        from . import beams

        indexes = self._indexes()
        try:
            found = beams.search(
                indexes.predictor,
                indexes.detokenizer,
                self,
                _tokens(prompt),
                bos,
                whole_number("width", width, 1, _WIDEST_BEAM),
                whole_number("max_tokens", max_tokens, 0, LARGEST_COUNT),
                finite_number("length_penalty", length_penalty),
            )
            return [(trimmed(text, prompt, self._rules.tokenizer), logprob) for text, logprob in found]
        except TypeError as error:
            _advise_one_prompt(error)
            raise

    def _indexes(self) -> "Indexes":
        if (indexes := self._built_indexes) is None:
            from .indexes import indexes_of

            indexes = self._keep_indexes(indexes_of(self._contents))
        return indexes

    def _hit_counter(self, top_k: int) -> HitCounter:
        k = min(whole_number("top_k", top_k, 1), self._vocabulary.size)
        return partial(self._indexes().predictor.hits, self, k=k)

    def _sampler(self, *options: Any) -> "Sampler":
        try:
            return self._indexes().sampler(*options)
        except TypeError:
            if not all(isinstance(option, Hashable) for option in options):
                SamplingOptions.checked(*options[:-1])  # says which option is bad, which the cache's error does not
            raise


def _tokens(prompt: Sentence) -> Sentence:
    """The empty prompt suits an id model too."""
    if isinstance(prompt, str):
        return prompt or ()
    if isinstance(prompt, int):
        raise TypeError(
            f"a prompt or context is a str or a sequence of tokens, not {prompt}; "
            "max_tokens= limits a sample's length, and sample_batch(n) draws n of them"
        )
    return prompt


def _advise_one_prompt(error: TypeError) -> None:
    """Given a list of sentences, the core advises score_batch. Replace that with advice that suits prompts."""
    if USE_A_BATCH in parts_of(error):
        error.args = (f"{cause_of(error)}; this call takes one prompt, so for many prompts, call it once for each",)
