"""The model. Each method checks its arguments and delegates, and imports there what scoring does not need."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import methodcaller
from typing import TYPE_CHECKING

import numpy as np

from ._formats import loading
from ._formats.mapping import Origin
from ._generation.queries import Generating
from ._runtime.types import Corpus, FilePath, Floats, Sentence, Token
from ._scoring import batches
from ._stores import listing
from ._stores.contents import Contents
from ._stores.listing import NGram, VocabularyView
from ._text.block import TextRules
from ._text.subwords.tokenizer import Subwords
from .results import Evaluation, TokenScores, perplexity_of
from .smoothing import Smoothing, resolve

if TYPE_CHECKING:
    from ._counting.from_counts import CountTable
    from ._counting.table_layouts import Columns
    from .explanation import Explanation


class Model(Generating):
    """An n-gram language model. It never changes, so threads can share it.

    Every log is base 10. `score`, `perplexity`, `token_scores`, `prob`, `logprob`, `start`, `advance`,
    `advance_batch`, `tokenize` and `in` are inherited from the compiled core.
    """

    __slots__ = ("__weakref__", "_origin")

    def __init__(self, contents: Contents, origin: Origin | None = None) -> None:
        if not isinstance(contents, Contents):
            raise TypeError("a model comes from Model.train(corpus) or Model.load(path)")
        super().__init__(contents)
        self._origin, self._watch = origin, origin.watch if origin else None

    # Making a model

    @classmethod
    def train(
        cls,
        corpus: Corpus,
        order: int = 3,
        *,
        smoothing: str | Smoothing = "modified-kneser-ney",
        tokenizer: str | Subwords = "whitespace",
        lowercase: bool = False,
        vocab: Iterable[Token] | None = None,
        min_count: int = 1,
        max_vocab: int | None = None,
        prune: int | Iterable[int] | None = None,
        field: str | None = None,
        encoding: str = "utf-8",
        threads: int | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
        output: FilePath | None = None,
        progress: bool = False,
    ) -> "Model":
        """Train on a path, an open file, an iterable of sentences, a column of a table, or an iterable of Paths.

        With `field`, files are JSON Lines or Parquet, and that field of each record is a document.
        Words outside `vocab`, seen fewer than `min_count` times, or past the `max_vocab` commonest are
        counted as <unk>. `prune` drops the n-grams whose count is at most their order's threshold.
        Past `memory`, such as "2G", the work moves to files in `temp_dir`. `output` saves the model there.
        """
        from ._counting.options import VocabularyLimits
        from ._estimating import training
        from ._text.records import with_field

        rules = TextRules(tokenizer, lowercase)
        contents, origin = training.train(
            with_field(corpus, field, rules, encoding),
            order,
            resolve(smoothing),
            rules,
            VocabularyLimits.checked(vocab, min_count, max_vocab),
            prune=prune,
            encoding=encoding,
            threads=threads,
            memory=memory,
            temp_dir=temp_dir,
            output=output,
            progress=progress,
        )
        return cls(contents, origin)

    @classmethod
    def from_counts(
        cls,
        counts: "CountTable",
        order: int | None = None,
        *,
        columns: "Columns | None" = None,
        smoothing: str | Smoothing = "modified-kneser-ney",
        tokenizer: str | Subwords = "whitespace",
        lowercase: bool = False,
        prune: int | Iterable[int] | None = None,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> "Model":
        """Estimate from a mapping of n-grams to counts, or from files with an n-gram and its count on each line.

        Shorter n-grams that are not given are counted from the longer ones. Where a file's layout is ambiguous,
        `columns` has the names or positions of the n-gram's columns, and then that of the count.
        """
        from ._estimating import training

        smoothing, rules = resolve(smoothing), TextRules(tokenizer, lowercase)
        contents = training.from_counts(
            counts, order, smoothing, rules, columns=columns, prune=prune, encoding=encoding, threads=threads
        )
        return cls(contents)

    @classmethod
    def merge(
        cls,
        models: Iterable["Model"],
        *,
        threads: int | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
        output: FilePath | None = None,
    ) -> "Model":
        """The model of all the models' corpora together, from their counts, with the first one's estimator."""
        from ._estimating import training

        parts = [model._owned(memory, temp_dir) for model in _several(models, "merge")]
        return cls(*training.merge(parts, threads=threads, memory=memory, temp_dir=temp_dir, output=output))

    @classmethod
    def mix(
        cls,
        models: Iterable["Model"],
        weights: Iterable[float] | None = None,
        *,
        heldout: Corpus | None = None,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> "Model":
        """One backoff model that interpolates the models: by `weights`, fitted on `heldout`, or equally."""
        from ._estimating import mixing

        parts = [model._owned() for model in _several(models, "mix")]
        return cls(mixing.mix(parts, weights, heldout, encoding, threads))

    def smoothed(self, smoothing: str | Smoothing, *, threads: int | None = None) -> "Model":
        """The model of the same counts under another estimator."""
        from ._estimating import training

        return type(self)(training.smoothed(self._owned(), resolve(smoothing), threads))

    def pruned(
        self, *, threshold: float | None = None, max_ngrams: int | None = None, threads: int | None = None
    ) -> "Model":
        """A smaller model, without the n-grams that change perplexity by less than a relative `threshold`.

        `max_ngrams` finds the threshold for a size instead.
        """
        from ._estimating import pruning

        return type(self)(pruning.pruned(self._owned(), threshold, max_ngrams, threads))

    def restricted(self, words: Iterable[Token], *, unknown: bool = True, threads: int | None = None) -> "Model":
        """The model over those of `words` that it knows: in every context they keep their proportions, and sum to 1.

        `unknown=False` leaves <unk> no probability and no n-grams.
        """
        from ._estimating import restricting

        return type(self)(restricting.restricted(self._owned(), words, unknown, threads))

    # Files

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        mmap: bool = False,
        verify: bool = True,
        tokenizer: str | Subwords | None = None,
        encoding: str = "utf-8",
    ) -> "Model":
        """Open a native file, an ARPA file or a KenLM binary.

        The model owns its memory. With `mmap=True`, or if that would take over half of what is free, it shares the
        file's with other processes, pickles as its path, and raises OSError once the file has been written to.
        `verify=False` skips a native file's checksum. `tokenizer` and `encoding` are for files that do not
        store their own.
        """
        return cls(*loading.load(path, verify, tokenizer, encoding, mmap=mmap))

    def save(self, path: FilePath, *, format: str | None = None, unk: str | None = None, compact: bool = False) -> None:
        """Save atomically, as "native", "arpa", "kenlm" or "kenlm-trie". By default the name decides.

        `unk` spells the unknown word in ARPA; by default, as the corpus or the loaded file did.
        `compact` quantises and packs a native file or a KenLM trie, and leaves out the counts.
        """
        from ._formats import saving

        saving.save(self._owned(), path, compact, format, unk)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[object, ...]]:
        from ._formats import saving

        # Methods go by name, since dill, as in `datasets`, would pickle a classmethod's code and globals.
        self._check_file()
        if self._origin is not None and self._watch is not None and self._origin.find():
            return methodcaller("_reopen", self._origin, self._rules.exact), (type(self),)
        contents = self._owned()
        foreign = contents.cache.get("image")  # a KenLM file that is scored in place
        image = saving.to_bytes(contents) if foreign is None else np.asarray(foreign).tobytes()
        return methodcaller("_from_bytes", image, self._rules.exact), (type(self),)

    def __copy__(self) -> "Model":
        return self

    def __deepcopy__(self, memo: object) -> "Model":
        return self

    @classmethod
    def _reopen(cls, origin: Origin, tokenizer: str | Subwords) -> "Model":
        return cls(*loading.map_again(origin, tokenizer))

    @classmethod
    def _from_bytes(cls, data: bytes, tokenizer: str | Subwords) -> "Model":
        return cls(loading.from_bytes(data, "the pickled model", tokenizer))

    def _owned(self, memory: int | str | None = None, temp_dir: FilePath | None = None) -> Contents:
        """The contents, for work on the whole model. Such work trusts their structure, so a mapped file is copied."""
        if self._origin is None or self._watch is None:
            return self._contents
        return loading.private_copy(self._origin, self._rules.exact, memory, temp_dir)

    # What it holds

    @property
    def order(self) -> int:
        return self._contents.store.order

    @property
    def vocab(self) -> VocabularyView:
        """The tokens, with <unk>, <s> and </s> among them. `index` is fast."""
        return VocabularyView(self._contents.vocabulary, self._watch)

    @property
    def ngram_counts(self) -> tuple[int, ...]:
        """The number of distinct n-grams of each order."""
        return self._contents.ngram_counts

    @property
    def smoothing(self) -> Smoothing | None:
        """The estimator with its fitted parameters, or None for an imported model."""
        return self._contents.smoothing

    @property
    def tokenizer(self) -> str | Subwords:
        return self._contents.rules.tokenizer

    @property
    def lowercase(self) -> bool:
        return self._contents.rules.lowercase

    def count(self, ngram: Sentence) -> int:
        """How often an n-gram occurred in training. Markers are taken literally."""
        count = listing.count(self._contents, *self._indices(ngram))
        if self._watch is not None:
            self._watch.check_soon()
        return count

    def ngrams(self, n: int) -> Iterator[tuple[NGram, int]]:
        """Each n-gram of `n` tokens that occurred in training, with its count."""
        return listing.counted_ngrams(self._owned(), n)

    def most_common(self, n: int, k: int = 10) -> list[tuple[NGram, int]]:
        """The `k` commonest n-grams of `n` tokens, with their counts."""
        return listing.most_common(self._owned(), n, k)

    def entries(self, n: int) -> Iterator[tuple[NGram, float, float]]:
        """Each stored n-gram of `n` tokens, with its log10 probability and backoff. Needs no counts."""
        return listing.entries(self._owned(), n)

    def explain(self, token: Token, context: Sentence = ()) -> "Explanation":
        """How `prob` comes about: a table with each order's counts, discount, backoff weight and contribution."""
        from ._estimating.explaining import explain

        return explain(self, self._contents, self._owned, token, context)

    def __repr__(self) -> str:
        smoothing = f" smoothing={self.smoothing.name!r}" if self.smoothing else ""
        tokens = "ids" if self._vocabulary.holds_ids else f"tokenizer={self._rules.exact!r}"
        sizes = f"vocab={self._vocabulary.size:,} ngrams={sum(self.ngram_counts):,}"
        return f"<ngramc.Model order={self.order}{smoothing} {tokens} {sizes}>"

    # Scoring many sentences

    def score_batch(
        self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True, *, threads: int | None = None
    ) -> Floats:
        """The log10 probability of each sentence, blank ones too."""
        return batches.totals(self, sentences, bos, eos, threads)

    def perplexity_batch(
        self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True, *, threads: int | None = None
    ) -> Floats:
        """The perplexity of each sentence, blank ones too."""
        self._require_probabilities()
        return perplexity_of(*batches.sentence_scores(self, sentences, batches.framing(bos, eos), threads))

    def token_scores_batch(
        self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True, *, threads: int | None = None
    ) -> TokenScores:
        """The token scores of all the sentences, as flat arrays with sentence offsets."""
        return batches.token_scores(self, sentences, batches.framing(bos, eos), threads)

    def evaluate(
        self,
        corpus: Corpus,
        *,
        top_k: int | None = None,
        field: str | None = None,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> Evaluation:
        """Perplexity and its companions over a corpus, which is streamed in constant memory.

        With `top_k`, also how often the next token is the first, or among the first k, that `predict` offers.
        """
        if top_k is None:
            self._require_probabilities()
        if field is not None:
            from ._text.records import with_field

            corpus = with_field(corpus, field, self._rules, encoding)
        return batches.evaluate(self, corpus, None if top_k is None else self._hit_counter(top_k), encoding, threads)


def _several(models: Iterable[Model], call: str) -> list[Model]:
    parts = list(models) if isinstance(models, Iterable) else [models]
    if isinstance(models, Model | Mapping) or not all(isinstance(part, Model) for part in parts):
        raise TypeError(f"{call} takes a list of Models; open files with Model.load first")
    if not parts:
        raise ValueError(f"{call} needs at least one model")
    return parts
