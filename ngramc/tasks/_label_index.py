"""Score texts under every label's model in one pass, through one trie of all their n-grams.

A backoff model's log probability of a text is a sum of weights. Each token starts with the logprob of <unk>. Each
stored n-gram that it ends adds what it gains over backing off, logprob(h w) - backoff(h) - logprob(suffix), and each
stored context before it adds its backoff. So an n-gram needs weights only for the labels that hold it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .._counting.building import build
from .._counting.linking import suffixes_of
from .._counting.sources import TrieSource
from .._counting.vocabulary import united_vocabulary
from .._runtime.types import Array, Floats, Indices
from .._runtime.workers import Workers
from .._runtime.workspace import Workspace
from .._scoring.scorer import Scorer, block_token_scores
from .._stores.contents import Contents
from .._stores.store import Fallback
from .._stores.trie import NO_SLOT
from .._text.block import Block
from .._text.corpus import sentence_blocks
from .._text.encoder import ADD_BOS, ADD_EOS
from ..model import Model
from ._label_scores import label_scores

_WEIGHT = np.dtype([("label", np.uint32), ("as_match", np.float32), ("as_context", np.float32)])


class LabelIndex:
    def __init__(self, models: Sequence[Model]) -> None:
        self._models, parts = models, [model._owned() for model in models]
        vocabulary, mappings = united_vocabulary([part.vocabulary for part in parts])
        with Workspace(None) as workspace:
            source = TrieSource([part.trie() for part in parts], mappings)
            trie = build(source, vocabulary.size, workspace, counted=False).trie
            level_starts = np.cumsum([0, *map(trie.size, range(trie.order))], dtype=np.int64)
            ngrams, weights = [], []
            for label, (part, mapping) in enumerate(zip(parts, mappings, strict=True)):
                for depth, (rows, values) in enumerate(_weighted_ngrams(part, label, workspace)):
                    nodes = trie.nodes_of(mapping[rows])
                    if NO_SLOT in nodes:  # building leaves out what has a logprob of NaN
                        raise ValueError("a label's model is damaged: some of its probabilities are not numbers")
                    ngrams.append(level_starts[depth] + nodes)
                    weights.append(values)
        self.joint = Scorer(trie, vocabulary, parts[0].rules)
        numbers = np.concatenate(ngrams)
        starts = np.append(0, np.bincount(numbers, minlength=level_starts[-1]).cumsum(dtype=np.int64))
        table = np.concatenate(weights).take(np.argsort(numbers, kind="stable"))
        self._arrays = level_starts, starts, table, np.array([model.logprob("<unk>") for model in models])
        # Add-k and stupid backoff have other rules, and MLE's zeros have no log to subtract.
        is_finite = np.isfinite(table["as_match"]).all() and np.isfinite(table["as_context"]).all()
        self._is_a_sum = is_finite and all(part.store.fallback == Fallback.BACKOFF for part in parts)

    def scores(self, texts: list[str], threads: int | None) -> tuple[Floats, Array]:
        """As `label_scores`."""
        blocks = sentence_blocks(texts, self.joint._rules, self.joint._vocabulary)
        if len(texts) == 1 and threads is None:  # Workers would cost as much as the scoring
            return self._of_block(next(blocks))
        with Workers(threads) as workers:
            scores, unseen = zip(*workers.run(self._of_block, blocks), strict=True)
        return np.concatenate(scores), np.concatenate(unseen)

    def _of_block(self, block: Block) -> tuple[Floats, Array]:
        if self._is_a_sum:
            return label_scores(self.joint, block, *self._arrays)
        _, _, is_unseen, sizes = block_token_scores(self.joint, block, ADD_BOS | ADD_EOS)
        starts = np.cumsum(sizes) - sizes
        logprobs = (block_token_scores(model, block, ADD_BOS | ADD_EOS)[0] for model in self._models)
        columns = [np.add.reduceat(np.where(is_unseen, 0, each), starts) for each in logprobs]
        return np.column_stack(columns), np.add.reduceat(is_unseen, starts, dtype=np.int64)


def _weighted_ngrams(part: Contents, label: int, workspace: Workspace) -> Iterator[tuple[Indices, Array]]:
    """By depth, a model's n-grams as rows, and their weights."""
    trie = part.trie()
    for depth, suffixes in enumerate(suffixes_of(trie, workspace)):
        nodes = trie.nodes(depth)
        if depth:
            backoffs = np.repeat(trie.backoffs(depth - 1), np.diff(trie.first_children(depth - 1)).astype(np.intp))
            backed_off = backoffs[nodes] + trie.logprobs(depth - 1)[suffixes[nodes]]
        else:
            backed_off = trie.logprobs(0)[part.vocabulary.unk]
        weights = np.zeros(len(nodes), _WEIGHT)
        with np.errstate(invalid="ignore"):
            weights["label"], weights["as_match"] = label, trie.logprobs(depth)[nodes] - backed_off
        if depth + 1 < trie.order:
            weights["as_context"] = trie.backoffs(depth)[nodes]
        yield trie.rows(depth, nodes), weights
