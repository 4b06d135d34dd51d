"""Every query of a `LanguageModel`, from two that a subclass answers."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from .._generation.joining import join_tokens, trimmed
from .._generation.options import MAX_TOKENS, SamplingOptions, checked_seed
from .._generation.prefixes import words_starting_with
from .._runtime.checks import whole_number
from .._runtime.types import Corpus, Floats, Sentence, Token
from .._scoring.batches import check_batch, framing
from .._stores.listing import VocabularyView
from .._text.block import Block, TextRules, tokens_of
from .._text.columns import Column
from .._text.corpus import sentence_blocks
from .._text.encoder import LITERAL, tokenize
from .._text.subwords.tokenizer import Subwords
from .._text.vocabulary import Vocabulary
from ..results import Continuation, Evaluation, TokenScore, TokenScores, Totals, perplexity_of
from .choosing import best, draw, rank
from .sentences import Sentences, read_sentences

# Yields the distribution of the next word, and is sent the word that came.
Distributions: TypeAlias = Generator[Floats, int, None]


class DenseModel(ABC):
    """Each method means what it means in `Model`, but no n-grams are matched: lengths are 0."""

    def __init__(self, vocabulary: Vocabulary, rules: TextRules) -> None:
        self._vocabulary, self._rules = vocabulary, rules

    @abstractmethod
    def _logprobs(self, sentences: Sentences) -> Floats:
        """The log10 probability of each word."""

    @abstractmethod
    def _distributions(self, opens: bool, history: list[int]) -> Distributions:
        """New arrays, for what follows a history without <s> or </s>, itself after <s> if `opens`."""

    @property
    def vocab(self) -> VocabularyView:
        """The tokens, with <unk>, <s> and </s> among them."""
        return VocabularyView(self._vocabulary)

    @property
    def tokenizer(self) -> str | Subwords:
        return self._rules.tokenizer

    @property
    def lowercase(self) -> bool:
        return self._rules.lowercase

    def __contains__(self, token: Token) -> bool:
        try:
            return self._literal_words([token]) != [self._vocabulary.unk]
        except (TypeError, ValueError):
            return False

    def tokenize(self, text: Sentence) -> list[Token]:
        """The tokens that the model would score, before any becomes <unk>. No markers are added."""
        return tokenize(text, self._rules, self._vocabulary)

    # Scoring

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a sentence, with <s> before it and </s> after it unless told not to."""
        return float(self.score_batch([sentence], bos, eos)[0])

    def perplexity(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        """The perplexity of a sentence, over its tokens and </s>."""
        return float(self.perplexity_batch([sentence], bos, eos)[0])

    def token_scores(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> list[TokenScore]:
        """For each token and </s>: the token, its log10 probability, 0, and whether it is unknown."""
        sentence = sentence if isinstance(sentence, str) else tokens_of(sentence)
        scores = self.token_scores_batch([sentence], bos, eos)
        tokens = [*self.tokenize(sentence), "</s>"]
        rows = zip(tokens[tokens[0] == "<s>" :], scores.logprob.tolist(), scores.oov.tolist(), strict=False)
        return [TokenScore(token, logprob, 0, oov) for token, logprob, oov in rows]

    def score_batch(self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True) -> Floats:
        """The log10 probability of each sentence, blank ones too."""
        column = Column.of(sentences)
        totals = _totals(self.token_scores_batch(iter(column) if column else sentences, bos, eos))
        return column.spread(totals, np.nan) if column else totals

    def perplexity_batch(self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True) -> Floats:
        """The perplexity of each sentence, blank ones too."""
        scores = self.token_scores_batch(sentences, bos, eos)
        return perplexity_of(_totals(scores), np.diff(scores.offsets))

    def token_scores_batch(self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True) -> TokenScores:
        """The token scores of all the sentences, as flat arrays with sentence offsets."""
        check_batch(sentences)
        column = Column.of(sentences)
        blocks = list(sentence_blocks(column or sentences, self._rules, self._vocabulary))
        blocks = blocks or [Block(self._rules, self._vocabulary)]
        parts = [Sentences.from_block(block, self._vocabulary, framing(bos, eos)) for block in blocks]
        logprobs, whole = np.concatenate([self._logprobs(part) for part in parts]), Sentences.joined(parts)
        offsets = np.append(0, column.spread(np.diff(whole.offsets), 0).cumsum()) if column else whole.offsets
        return TokenScores(logprobs, np.zeros(len(logprobs), np.uint8), whole.words == self._vocabulary.unk, offsets)

    def evaluate(self, corpus: Corpus, *, top_k: int | None = None, encoding: str = "utf-8") -> Evaluation:
        """Perplexity and its companions over a corpus, which is streamed.

        With `top_k`, also how often the next token is the first, or among the first k, that `predict` offers.
        """
        k = 0 if top_k is None else whole_number("top_k", top_k, 1)
        hits = np.zeros(2, np.int64)
        totals, tokens, sentences = Totals(), 0, 0
        for part in read_sentences(corpus, self._rules, self._vocabulary, encoding):
            totals = totals.plus(Totals.of(self._logprobs(part), part.words == self._vocabulary.unk))
            tokens, sentences = tokens + len(part.words), sentences + len(part)
            if k:
                ranks = np.fromiter(self._ranks(part), float)
                hits += np.count_nonzero(ranks == 0), np.count_nonzero(ranks < min(k, self._vocabulary.size))
        result = Evaluation.from_totals(totals, sentences, (tokens,))
        accuracy, accuracy_at_k = (hits / tokens).tolist() if k else (None, None)
        return replace(result, matches=(), accuracy=accuracy, accuracy_at_k=accuracy_at_k)

    # Predicting

    def distribution(self, context: Sentence = ()) -> Floats:
        """The probability of each token of `vocab` after a context, in which markers are taken literally."""
        return next(self._distributions_after(context))

    def predict(
        self, prompt: Sentence = "", k: int = 10, *, prefix: str = "", bos: bool = True
    ) -> list[tuple[Token, float]]:
        """The `k` likeliest next tokens that start with `prefix`, best first. Never <s> or <unk>."""
        vocabulary, k = self._vocabulary, whole_number("k", k, 1)
        first, count, may_end = words_starting_with(prefix, self._rules, vocabulary)
        probabilities = next(self._distributions_after(prompt, bos))
        probabilities[:first] = probabilities[first + count : vocabulary.eos] = 0
        probabilities[vocabulary.eos] *= may_end
        return [(vocabulary.token(word), float(probabilities[word])) for word in best(probabilities, k).tolist()]

    def sample(
        self,
        prompt: Sentence = "",
        *,
        max_tokens: int = MAX_TOKENS,
        min_tokens: int = 0,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        bos: bool = True,
    ) -> Continuation:
        """Draw the rest of a sentence: the continuation alone, as text, or as a list of ids for an id model."""
        options = SamplingOptions.checked(max_tokens, min_tokens, temperature, top_k, top_p)
        vocabulary, random = self._vocabulary, np.random.default_rng(checked_seed(seed))
        distributions = self._distributions_after(prompt, bos)
        words: list[int] = []
        while len(words) < options.max_tokens:
            probabilities = distributions.send(words[-1]) if words else next(distributions)
            probabilities[vocabulary.unk] = 0
            probabilities[vocabulary.eos] *= len(words) >= options.min_tokens
            word = draw(probabilities, options, random.random()) if probabilities.any() else vocabulary.eos
            if word == vocabulary.eos:
                break
            words.append(word)
        if vocabulary.holds_ids:
            return words
        return trimmed(join_tokens(map(str, map(vocabulary.token, words)), self.tokenizer), prompt, self.tokenizer)

    def _ranks(self, sentences: Sentences) -> Iterator[float]:
        """How many tokens `predict` offers before each word."""
        for part in sentences.slices():
            words = sentences.words[part].tolist()
            distributions = self._distributions(True, [])
            for at, word in enumerate(words):
                probabilities = distributions.send(words[at - 1]) if at else next(distributions)
                probabilities[self._vocabulary.unk] = 0
                yield rank(probabilities, word)

    def _distributions_after(self, context: Sentence, bos: bool = False) -> Distributions:
        words = self._literal_words(context)
        boundaries = (self._vocabulary.bos, self._vocabulary.eos)
        start = max((at + 1 for at, word in enumerate(words) if word in boundaries), default=0)
        return self._distributions(words[start - 1] == self._vocabulary.bos if start else bos, words[start:])

    def _literal_words(self, sentence: Sentence) -> list[int]:
        block = Block(self._rules, self._vocabulary)
        block.fill(iter([sentence]), 0)
        return list(Sentences.from_block(block, self._vocabulary, LITERAL).words.tolist())


def _totals(scores: TokenScores) -> Floats:
    lengths = np.diff(scores.offsets)
    totals = np.bincount(np.repeat(np.arange(len(lengths)), lengths), scores.logprob, len(lengths))
    return totals.astype(np.float64)
