"""The estimation behind lmplz's options for the vocabulary, against lmplz's own files."""

import pytest
from kenlm_output import LIMIT_VOCAB, TEXTS, VOCABULARY_OPTIONS, kenlm_output

from ngramc import Model
from ngramc._estimating.estimation import estimate
from ngramc._estimating.parameters import LmplzKneserNey
from ngramc._runtime.workspace import Workspace

SETTINGS = [
    (LmplzKneserNey(vocab_pad=5000), (0, 0, 0)),
    (LmplzKneserNey(interpolate_unigrams=False), (0, 0, 0)),
    (LmplzKneserNey(limit_vocab=frozenset(LIMIT_VOCAB)), (0, 0, 0)),
    (LmplzKneserNey(limit_vocab=frozenset(LIMIT_VOCAB), vocab_pad=200), (1, 1, 2)),
]


@pytest.mark.parametrize(("options", "settings"), list(zip(VOCABULARY_OPTIONS, SETTINGS, strict=True)))
def test_the_model_is_lmplzs(options, settings, tmp_path):
    with Workspace(1) as workspace:
        ours = Model(estimate(Model.train(TEXTS["zipf"], 3)._contents, *settings, workspace))
    theirs = Model.load(kenlm_output("vocabulary-options", options, tmp_path))
    for n in (1, 2, 3):
        expected = {ngram: pytest.approx(values, abs=1e-5) for ngram, *values in theirs.entries(n)}
        assert {ngram: values for ngram, *values in ours.entries(n)} == expected
