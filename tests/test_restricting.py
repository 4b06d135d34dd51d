"""`restricted` is the model's own distribution, given that the next word is a listed one."""

import math

import pytest
from arpa_files import random_arpa
from conftest import CORPUS_C, assert_sums_to_one, random_corpus

from ngramc import Model
from ngramc.smoothing import KneserNey

CORPUS = [[token.replace("w3", "<unk>") for token in line] for line in random_corpus(4, sentences=300, words=25)]
WORDS = ["w0", "w2", "w4", "w5", "w9", "w17", "absent"]


def assert_is_conditional(model, words, unknown):
    smaller = model.restricted(iter(words), unknown=unknown)
    tokens = [*(word for word in words if word in model), "</s>", *["<unk>"] * unknown]
    assert set(smaller.vocab) == {*tokens, "<s>", "<unk>"}
    contexts = [(), *(ngram for n in range(1, model.order) for ngram, *_ in smaller.entries(n))]
    contexts += [(first, second) for first in tokens for second in tokens]
    for context in contexts:
        if unknown or "<unk>" not in context:
            total = math.fsum(model.prob(token, context) for token in tokens)
            expected = [model.prob(token, context) / total for token in tokens]
            assert [smaller.prob(token, context) for token in tokens] == pytest.approx(expected, rel=2e-4), context
    assert_sums_to_one(smaller, contexts)
    return smaller


@pytest.mark.parametrize("unknown", [True, False])
@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "good-turing", KneserNey(interpolate=False)])
def test_the_words_keep_their_proportions(smoothing, order, unknown):
    assert_is_conditional(Model.train(CORPUS, order, smoothing=smoothing), WORDS, unknown)


def test_an_imported_model_that_did_not_sum_to_one(tmp_path):
    (tmp_path / "m.arpa").write_bytes(random_arpa(3, 3).encode())
    assert_is_conditional(Model.load(tmp_path / "m.arpa"), WORDS, True)


@pytest.mark.parametrize("name", ["m.ngc", "m.arpa", "m.klm", "m.trie"])
def test_without_the_unknown_word(name, tmp_path):
    smaller = Model.train(CORPUS, 3).restricted(WORDS, unknown=False)
    assert smaller.prob("<unk>") == smaller.prob("absent", "w0") == 0
    assert not any("<unk>" in ngram for n in (2, 3) for ngram, *_ in smaller.entries(n))
    smaller.save(tmp_path / name)
    loaded = Model.load(tmp_path / name)
    assert loaded.logprob("absent") <= -99
    assert loaded.score("w0 w2 w0") == pytest.approx(smaller.score("w0 w2 w0"))


def test_words_are_spelled_as_the_model_spells_them_and_may_be_ids():
    assert list(Model.train(CORPUS_C, lowercase=True).restricted({"The", "CAT"}).vocab)[:2] == ["cat", "the"]
    ids = Model.train([[0, 1, 2], [2, 1, 3]], 2).restricted([1, 2])
    assert (0 in ids, 1 in ids, ids.ngram_counts[1]) == (False, True, 4)
    assert ids.distribution([1]).sum() == pytest.approx(1)


def test_mistakes_are_named(model_c):
    with pytest.raises(TypeError, match="collection of tokens"):
        model_c.restricted("words.txt")
    with pytest.raises(ValueError, match="knows none"):
        model_c.restricted(["THE"])
    with pytest.raises(ValueError, match="needs a backoff model"):
        model_c.smoothed("mle").restricted(["the"])
