"""The reference that the other tests trust agrees with lmplz, nltk.lm and known values."""

import itertools

import pytest
from conftest import random_corpus
from kenlm_output import TEXTS, kenlm_output
from reference import BOS, EOS, NORMALISED, Reference, count_ngrams


@pytest.mark.parametrize("smoothing", NORMALISED)
@pytest.mark.parametrize("seed", range(3))
def test_reference_sums_to_one(smoothing, seed):
    reference = Reference(random_corpus(seed, words=5), 3, smoothing, weights=(0.9, 0.5, 0.3))
    for context in itertools.product(reference.vocab, repeat=2):
        assert sum(reference.distribution(context).values()) == pytest.approx(1)


def test_reference_gives_the_known_values():
    reference = Reference([["a", "b", "a"], ["b"]], 2)
    assert reference.logprob("<unk>") == pytest.approx(-0.90309)
    assert reference.logprob("a") == pytest.approx(-0.5351132)
    assert reference.logprob("b", ["a"]) == pytest.approx(-0.4024876)


@pytest.mark.parametrize("prune", [(0,), (0, 1), (0, 0, 2), (1, 1, 2)])
def test_reference_equals_lmplz(prune, kenlm, tmp_path):
    corpus = [line.split() for line in TEXTS["zipf"]]
    peer = kenlm.Model(str(kenlm_output("zipf", f"-o 3 --prune {' '.join(map(str, prune))}", tmp_path)))
    reference = Reference(corpus, 3, prune=prune)
    assert (0.5, 1.0, 1.5) not in reference.discounts
    for sentence in corpus[:20] + random_corpus(2, sentences=20, words=400):
        expected = [pytest.approx(row, abs=1e-5) for row in peer.full_scores(" ".join(sentence))]
        assert [row[1:] for row in reference.token_scores(sentence)] == expected


@pytest.mark.parametrize(
    ("smoothing", "parameters", "peer_name", "peer_parameters"),
    [
        ("mle", {}, "MLE", {}),
        ("add-k", {"k": 0.3}, "Lidstone", {"gamma": 0.3}),
        ("laplace", {}, "Laplace", {}),
        ("stupid-backoff", {}, "StupidBackoff", {}),
        ("witten-bell", {}, "WittenBellInterpolated", {}),
        ("absolute", {"discount": (0, 0.75, 0.75)}, "AbsoluteDiscountingInterpolated", {}),
    ],
)
def test_reference_equals_nltk(smoothing, parameters, peer_name, peer_parameters):
    lm = pytest.importorskip("nltk.lm")
    corpus = random_corpus(3, words=6)
    reference = Reference(corpus, 3, smoothing, **parameters)
    words = reference.vocab[:-3]
    # nltk counts <s> in V, so for add-k it is left out and stands as nltk's own unknown word.
    peer = getattr(lm, peer_name)(order=3, vocabulary=lm.Vocabulary([*words, EOS]), **peer_parameters)
    peer.fit([[ngram for ngram in count_ngrams(corpus, 3).elements() if ngram != (BOS,)]])
    if smoothing == "witten-bell":  # nltk leaves unigrams unsmoothed
        reference._distributions[()] = Reference(corpus, 1, "mle").distribution()
    contexts = list(reference.followers)
    if smoothing != "mle":
        contexts += itertools.product(words, repeat=2)
    for context, token in itertools.product(contexts, [*words, EOS]):
        assert reference.prob(token, context) == pytest.approx(peer.score(token, context))
