"""The model. Each method checks its arguments and delegates."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import IO, Any

from . import _batches, _listing
from ._contents import Contents
from ._core.block import TextRules
from ._core.scorer import Scorer
from ._formats import loading, saving
from ._formats.mapping import Origin
from ._listing import NGram, Vocab
from ._training.copying import writable_copy
from ._training.estimating import estimate
from ._training.from_counts import take_counts
from ._training.from_text import count_text
from ._training.options import VocabularyLimits, checked_order, prune_thresholds
from ._training.recipes import check_fits_order
from ._types import Corpus, FilePath, Floats, Sentence, Token
from ._workspace import Workspace
from .results import Evaluation, TokenScores, perplexity_of
from .smoothing import Smoothing, resolve


class Model(Scorer):
    """An n-gram language model. It never changes, so threads can share it.

    Every log is base 10. `score`, `perplexity`, `token_scores`, `prob`, `logprob`, `start`, `advance` and
    `in` are inherited from the compiled core.
    """

    __slots__ = ("__weakref__", "_contents", "_origin")

    def __init__(self, contents: Contents, origin: Origin | None = None) -> None:
        if not isinstance(contents, Contents):
            raise TypeError("a model comes from Model.train(corpus) or Model.load(path)")
        super().__init__(contents.store, contents.lexicon, contents.rules)
        self._contents = contents
        self._origin = origin

    # Making a model

    @classmethod
    def train(
        cls,
        corpus: Corpus,
        order: int = 3,
        *,
        smoothing: str | Smoothing = "modified-kneser-ney",
        tokenizer: str = "whitespace",
        lowercase: bool = False,
        vocab: Iterable[Token] | None = None,
        min_count: int = 1,
        max_vocab: int | None = None,
        prune: int | Iterable[int] | None = None,
        encoding: str = "utf-8",
        threads: int | None = None,
        progress: bool = False,
    ) -> "Model":
        """Train on a path, an open file, an iterable of sentences, or an iterable of Paths.

        Words outside `vocab`, seen fewer than `min_count` times, or past the `max_vocab` commonest are
        counted as <unk>. `prune` drops the n-grams whose count is at most their order's threshold.
        """
        order, smoothing, rules = checked_order(order), resolve(smoothing), TextRules(tokenizer, lowercase)
        check_fits_order(smoothing, order)
        limits, thresholds = (
            VocabularyLimits.checked(vocab, min_count, max_vocab),
            prune_thresholds(prune, order),
        )
        with Workspace(threads) as workspace:
            counted = count_text(corpus, order, rules, limits, encoding, workspace, progress)
            return cls(
                estimate(counted, smoothing, thresholds, workspace, encoding=encoding, progress=progress)
            )

    @classmethod
    def from_counts(
        cls,
        counts: Mapping[Any, int] | FilePath | IO[Any],
        order: int | None = None,
        *,
        smoothing: str | Smoothing = "modified-kneser-ney",
        tokenizer: str = "whitespace",
        lowercase: bool = False,
        prune: int | Iterable[int] | None = None,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> "Model":
        """Estimate from a mapping of n-grams to counts, or a file whose lines are an n-gram, a tab, a count.

        Shorter n-grams that are not given are counted from the longer ones.
        """
        smoothing, rules = resolve(smoothing), TextRules(tokenizer, lowercase)
        with Workspace(threads) as workspace:
            counted = take_counts(
                counts, order if order is None else checked_order(order), rules, encoding, workspace
            )
            thresholds = prune_thresholds(prune, counted.store.order)
            return cls(estimate(counted, smoothing, thresholds, workspace, encoding=encoding))

    def smoothed(self, smoothing: str | Smoothing, *, threads: int | None = None) -> "Model":
        """The model of the same counts under another estimator."""
        smoothing = resolve(smoothing)
        self._contents.require_counts("smoothed")
        with Workspace(threads) as workspace:
            counted = replace(self._contents, store=writable_copy(self._contents.trie(), workspace))
            return type(self)(estimate(counted, smoothing, (0,) * self.order, workspace))

    # Files

    @classmethod
    def load(
        cls, path: FilePath, *, verify: bool = True, tokenizer: str | None = None, encoding: str = "utf-8"
    ) -> "Model":
        """Open a native file, an ARPA file or a KenLM binary.

        `verify=False` skips a native file's checksum. `tokenizer` and `encoding` are for files that do not
        store their own.
        """
        return cls(*loading.load(path, verify, tokenizer, encoding))

    def save(self, path: FilePath) -> None:
        """Save atomically: as ARPA if the name ends in .arpa, compressed or not, else in the native format."""
        saving.save(self._contents, path)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[object, ...]]:
        if self._origin is not None and self._origin.is_unchanged():
            return type(self)._reopen, (self._origin, self.tokenizer)
        return type(self)._from_bytes, (saving.to_bytes(self._contents),)

    def __copy__(self) -> "Model":
        return self

    def __deepcopy__(self, memo: object) -> "Model":
        return self

    @classmethod
    def _reopen(cls, origin: Origin, tokenizer: str) -> "Model":
        model = cls.load(origin.path, verify=False, tokenizer=tokenizer) if origin.is_unchanged() else None
        if model is None or model._origin != origin:
            raise ValueError(
                f"this model was pickled as its file, {origin.path}, which is now gone or replaced; "
                "use Model.load on the file that you want"
            )
        return model

    @classmethod
    def _from_bytes(cls, data: bytes) -> "Model":
        return cls(loading.from_bytes(data, "the pickled model"))

    # What it holds

    @property
    def order(self) -> int:
        return self._contents.store.order

    @property
    def vocab(self) -> Vocab:
        """The tokens, with <unk>, <s> and </s> among them. `index` is fast."""
        return Vocab(self._contents.lexicon)

    @property
    def ngram_counts(self) -> tuple[int, ...]:
        """The number of distinct n-grams of each order."""
        return self._contents.ngram_counts

    @property
    def smoothing(self) -> Smoothing | None:
        """The estimator with its fitted parameters, or None for an imported model."""
        return self._contents.smoothing

    @property
    def tokenizer(self) -> str:
        return self._contents.rules.tokenizer

    @property
    def lowercase(self) -> bool:
        return self._contents.rules.lowercase

    def count(self, ngram: Sentence) -> int:
        """How often an n-gram occurred in training. Markers are taken literally."""
        return _listing.count(self._contents, *self._words(ngram))

    def ngrams(self, n: int) -> Iterator[tuple[NGram, int]]:
        """Each n-gram of `n` tokens that occurred in training, with its count."""
        return _listing.counted_ngrams(self._contents, n)

    def most_common(self, n: int, k: int = 10) -> list[tuple[NGram, int]]:
        """The `k` commonest n-grams of `n` tokens, with their counts."""
        return _listing.most_common(self._contents, n, k)

    def entries(self, n: int) -> Iterator[tuple[NGram, float, float]]:
        """Each stored n-gram of `n` tokens, with its log10 probability and backoff. Needs no counts."""
        return _listing.entries(self._contents, n)

    def __repr__(self) -> str:
        smoothing = f" smoothing={self.smoothing.name!r}" if self.smoothing else ""
        tokens = "ids" if self._lexicon.holds_ids else f"tokenizer={self.tokenizer!r}"
        sizes = f"vocab={self._lexicon.size:,} ngrams={sum(self.ngram_counts):,}"
        return f"<ngramc.Model order={self.order}{smoothing} {tokens} {sizes}>"

    # Scoring many sentences

    def score_batch(
        self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True, *, threads: int | None = None
    ) -> Floats:
        """The log10 probability of each sentence, blank ones too."""
        return _batches.sentence_scores(self, sentences, _batches.framing(bos, eos), threads)[0]

    def perplexity_batch(
        self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True, *, threads: int | None = None
    ) -> Floats:
        """The perplexity of each sentence, blank ones too."""
        self._require_probabilities()
        return perplexity_of(*_batches.sentence_scores(self, sentences, _batches.framing(bos, eos), threads))

    def token_scores_batch(
        self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True, *, threads: int | None = None
    ) -> TokenScores:
        """The token scores of all the sentences, as flat arrays with sentence offsets."""
        return _batches.token_scores(self, sentences, _batches.framing(bos, eos), threads)

    def evaluate(self, corpus: Corpus, *, encoding: str = "utf-8", threads: int | None = None) -> Evaluation:
        """Perplexity and its companions over a corpus, which is streamed in constant memory."""
        self._require_probabilities()
        return _batches.evaluate(self, corpus, encoding, threads)
