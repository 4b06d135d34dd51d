"""Linear interpolation of models, stored as one backoff model."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from .._contents import Contents
from .._core.building.sources import TrieSource
from .._core.estimating.mixture import add_part
from .._core.scoring import batches
from .._core.scoring.scorer import Scorer
from .._core.stores.trie import NO_SLOT, Trie
from .._core.text.block import Block, TextRules
from .._core.text.encoder import AS_CORPUS
from .._core.text.lexicon import Lexicon
from .._formats.arpa_writer import require_expressible
from .._input.corpus import EmptyCorpusError, corpus_blocks
from .._resources.workspace import Workspace
from .._training.building import build
from .._training.linking import normalise, over_parents, suffixes_of
from .._training.vocabulary import predictable
from .._types import Array, Corpus, Floats, Words
from ..smoothing import Mixture
from .mixture_vocabulary import united_vocabulary
from .mixture_weights import checked_weights, fit_weights
from .normalising import prepare_to_normalise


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
    lexicon, mappings = united_vocabulary([part.lexicon for part in parts])
    rules = _common_rules(parts)
    with Workspace(threads) as workspace:
        parts = [replace(part, rules=rules) for part in parts]
        if heldout is not None:
            blocks = corpus_blocks(heldout, rules, lexicon, encoding)
            weights = fit_weights(_token_probabilities(parts, blocks, workspace))

        built = build(TrieSource([part.trie() for part in parts], mappings), lexicon.size, workspace, counted=False)
        suffixes = suffixes_of(built.trie, workspace)
        _interpolate(built.trie, suffixes, zip(parts, mappings, weights, strict=True), workspace)
        prepare_to_normalise(built.trie, lexicon.bos)
        normalise(built.trie, suffixes, workspace)
    ngram_counts = (int(predictable(lexicon).sum()) + 1, *built.ngram_counts[1:])
    return Contents(built.trie, lexicon, rules, ngram_counts, smoothing=Mixture(weights))


def _common_rules(parts: Sequence[Contents]) -> TextRules:
    if parts[0].lexicon.holds_ids:
        return parts[0].rules
    tokenizers = {part.rules.tokenizer for part in parts}
    if len(tokenizers) > 1 and tokenizers != {"ascii", "whitespace"}:
        raise ValueError(
            f"the models split text differently, by the tokenizers {sorted(tokenizers)}; "
            "train them with the same one, or pass tokenizer= to Model.load for an imported model"
        )
    if len({part.rules.lowercase for part in parts}) > 1:
        raise ValueError("only some of the models lowercase their text; train them with the same lowercase=")
    if len(tokenizers) == 1:
        return parts[0].rules
    needs_ascii = any(_needs_ascii(part.lexicon) for part in parts if part.rules.tokenizer == "ascii")
    return TextRules("ascii" if needs_ascii else "whitespace", parts[0].rules.lowercase)


def _needs_ascii(lexicon: Lexicon) -> bool:
    """Whether the "whitespace" tokenizer would split or respell some word, and so never find it."""
    tokens = lexicon.tokens(0, lexicon.size)
    return unicodedata.normalize("NFC", " ".join(map(str, tokens))).split() != tokens


def _token_probabilities(parts: Sequence[Contents], blocks: Iterable[Block], workspace: Workspace) -> Floats:
    """A row for each part, and a column for each token."""
    scorers = [Scorer(part.store, part.lexicon, part.rules) for part in parts]

    def score(block: Block) -> Array:
        logprobs, _, oovs, _ = zip(*(batches.token_scores(scorer, block, AS_CORPUS) for scorer in scorers), strict=True)
        # A token is the mixture's <unk> only if no part knows it. Otherwise those that lack it give it 0.
        return np.where(np.array(oovs) & ~np.all(oovs, axis=0), 0, 10 ** np.array(logprobs))

    probabilities = np.hstack([np.empty((len(parts), 0)), *workspace.stream(score, blocks)])
    if not probabilities.size:
        raise EmptyCorpusError.of("heldout")
    return probabilities


def _interpolate(
    mixed: Trie, suffixes: Sequence[Words], shares: Iterable[tuple[Contents, Words, float]], workspace: Workspace
) -> None:
    """Give every n-gram the weighted sum of its probabilities. A share is a part, its mapping and its weight."""
    words, unigrams = mixed.size(0), np.zeros(mixed.size(0))
    largest = max(map(mixed.size, range(mixed.order - 1)), default=words)
    findings = [workspace.allocate((largest, 2), np.uint32) for _ in range(2)]  # for even and odd depths
    for index, (part, mapping, weight) in enumerate(share for share in shares if share[2] > 0):
        trie, own_words = part.trie(), np.flatnonzero(mapping != NO_SLOT)
        translation = np.full(words, part.lexicon.unk, np.uint32)
        translation[mapping[own_words]] = own_words
        log_weights = np.full(words, -np.inf)
        log_weights[mapping[predictable(part.lexicon)]] = math.log10(weight)

        logprobs = trie.logprobs(0)[translation]
        unigrams += 10 ** (logprobs + log_weights)
        findings[0][:words] = np.column_stack([translation, logprobs.view(np.uint32)])
        for depth in range(1, mixed.order):
            shorter, longer = findings[1 - depth % 2], findings[depth % 2] if depth + 1 < mixed.order else None
            share = trie, translation, log_weights, index == 0
            over_parents(mixed, depth, workspace, add_part, suffixes[depth], *share, shorter, longer)
    with np.errstate(divide="ignore"):
        mixed.logprobs(0)[:] = np.minimum(np.log10(unigrams), 0)
