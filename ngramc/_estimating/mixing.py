"""Linear interpolation of models, stored as one backoff model."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from .._counting.building import build
from .._counting.linking import over_parents, suffixes_of
from .._counting.sources import TrieSource
from .._counting.vocabulary import predictable, united_vocabulary, with_known_unigrams
from .._formats.arpa_writer import require_expressible
from .._runtime.errors import Option
from .._runtime.types import Array, Corpus, Floats, Indices
from .._runtime.workspace import Workspace
from .._scoring.scorer import Scorer, block_token_scores
from .._stores.contents import Contents
from .._stores.trie import NO_SLOT, Trie
from .._text.block import Block
from .._text.corpus import EmptyCorpusError, corpus_parts
from .._text.encoder import AS_CORPUS
from .._text.long_lines import Window
from .._text.mixed_rules import common_rules
from ..smoothing import Mixture
from .mixture import add_component
from .mixture_weights import checked_weights, fit_weights
from .normalising import normalise, prepare_to_normalise


def mix(
    parts: Sequence[Contents],
    weights: Iterable[float] | None,
    heldout: Corpus | None,
    encoding: str,
    threads: int | None,
) -> Contents:
    if weights is not None and heldout is not None:
        raise ValueError("give either weights or heldout, from which they are fitted")
    weights = checked_weights([1] * len(parts) if weights is None else weights, len(parts))
    for part in parts:
        require_expressible(part, "mixing")
    parts = [replace(part, store=part.trie()) for part in parts]  # refuses a file that can only score
    vocabulary, mappings = united_vocabulary([part.vocabulary for part in parts])
    rules = common_rules([(part.rules, part.vocabulary) for part in parts])
    with Workspace(threads) as workspace:
        parts = [replace(part, rules=rules) for part in parts]
        if heldout is not None:
            blocks = corpus_parts(heldout, rules, vocabulary, encoding)
            weights = fit_weights(_token_probabilities(parts, blocks, workspace))

        built = build(TrieSource([part.trie() for part in parts], mappings), vocabulary.size, workspace, counted=False)
        suffixes = suffixes_of(built.trie, workspace)
        _interpolate(built.trie, suffixes, zip(parts, mappings, weights, strict=True), workspace)
        prepare_to_normalise(built.trie, vocabulary.bos)
        normalise(built.trie, suffixes, workspace)
    ngram_counts = with_known_unigrams(built.ngram_counts, vocabulary)
    return Contents(built.trie, vocabulary, rules, ngram_counts, smoothing=Mixture(weights))


def _token_probabilities(parts: Sequence[Contents], blocks: Iterable[Block | Window], workspace: Workspace) -> Floats:
    """A row for each part, and a column for each token."""
    scorers = [Scorer(part.store, part.vocabulary, part.rules) for part in parts]

    def score(text: Block | Window) -> Array:
        block, counted = (text.block, text.counted) if isinstance(text, Window) else (text, slice(None))
        logprobs, _, oovs, _ = zip(*(block_token_scores(scorer, block, AS_CORPUS) for scorer in scorers), strict=True)
        # A token is the mixture's <unk> only if no part knows it. Otherwise those that lack it give it 0.
        return np.where(np.array(oovs) & ~np.all(oovs, axis=0), 0, 10 ** np.array(logprobs))[:, counted]

    probabilities = np.hstack([np.empty((len(parts), 0)), *workspace.stream(score, blocks)])
    if not probabilities.size:
        raise EmptyCorpusError.of(Option("heldout"))
    return probabilities


def _interpolate(
    mixed: Trie, suffixes: Sequence[Indices], shares: Iterable[tuple[Contents, Indices, float]], workspace: Workspace
) -> None:
    """Give every n-gram the weighted sum of its probabilities. A share is a part, its mapping and its weight."""
    words, unigrams = mixed.size(0), np.zeros(mixed.size(0))
    largest = max(map(mixed.size, range(mixed.order - 1)), default=words)
    part_matches = [workspace.allocate((largest, 2), np.uint32) for _ in range(2)]  # for even and odd depths
    for index, (part, mapping, weight) in enumerate(share for share in shares if share[2] > 0):
        trie, own_words = part.trie(), np.flatnonzero(mapping != NO_SLOT)
        translation = np.full(words, part.vocabulary.unk, np.uint32)
        translation[mapping[own_words]] = own_words
        log_weights = np.full(words, -np.inf)
        log_weights[mapping[predictable(part.vocabulary)]] = math.log10(weight)

        logprobs = trie.logprobs(0)[translation]
        unigrams += 10 ** (logprobs + log_weights)
        part_matches[0][:words] = np.column_stack([translation, logprobs.view(np.uint32)])
        for depth in range(1, mixed.order):
            shorter, longer = part_matches[1 - depth % 2], part_matches[depth % 2] if depth + 1 < mixed.order else None
            share = trie, translation, log_weights, index == 0
            over_parents(mixed, depth, workspace, add_component, suffixes[depth], *share, shorter, longer)
    with np.errstate(divide="ignore"):
        mixed.logprobs(0)[:] = np.minimum(np.log10(unigrams), 0)
