"""Ranking candidates, and the overlap of two texts."""

import math

import numpy as np
import pytest
from conftest import CORPUS_C, random_corpus

from ngramc import Model
from ngramc.tasks import rank, similarity

CANDIDATES = ["sat cat the", "the cat sat", "a cat sat down"]


def test_the_model_alone(model_c):
    expected = sorted(((text, model_c.score(text)) for text in CANDIDATES), key=lambda pair: -pair[1])
    assert rank(model_c, iter(CANDIDATES)) == expected
    assert expected[0][0] == "the cat sat"


def test_own_scores_weight_and_bonus_add_up(model_c):
    own = dict(zip(CANDIDATES, [-1, -9, -2], strict=True))
    ranked = rank(model_c, CANDIDATES, own.values(), weight=0.5, token_bonus=2)
    assert dict(ranked) == pytest.approx({t: own[t] + model_c.score(t) / 2 + 2 * len(t.split()) for t in own})
    assert ranked[0][0] == "a cat sat down"
    assert rank(model_c, own, weight=0.5, token_bonus=2) == ranked


def test_ties_tokens_and_nothing(model_c):
    assert [tokens for tokens, _ in rank(model_c, [["z"], ["x"], ["y"]])] == [["z"], ["x"], ["y"]]
    assert rank(model_c, []) == []


def test_wrong_kinds_of_argument(model_c):
    with pytest.raises(TypeError, match="takes a model first"):
        rank("model.ngc", CANDIDATES)
    with pytest.raises(TypeError, match="scores is a list"):
        rank(model_c, CANDIDATES, {-1, -2, -3})
    with pytest.raises(ValueError, match="weight must be"):
        rank(model_c, CANDIDATES, weight="0.5")


def test_no_weight_ignores_a_model_that_rules_a_candidate_out():
    model = Model.train(CORPUS_C, smoothing="mle")
    assert rank(model, {"the cat sat": -2, "fox": -1}, weight=0) == [("fox", -1), ("the cat sat", -2)]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("the cat",), {}, "not one str"),
        ((CANDIDATES, [0]), {}, "3 candidates but 1"),
        ((["a"], [math.nan]), {}, "NaN"),
        (({"a": 0}, [0]), {}, "leave scores"),
        ((["a"],), {"weight": -1}, "weight"),
    ],
)
def test_rank_refuses(model_c, arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rank(model_c, *arguments, **options)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_similarity_is_jaccards_index(n):
    a, b = ([token for tokens in random_corpus(seed) for token in tokens] for seed in (0, 1))
    first, second = ({tuple(text[i : i + n]) for i in range(len(text) - n + 1)} for text in (a, b))
    assert similarity(" ".join(a), b, n) == similarity(b, a, n) == len(first & second) / len(first | second)


def test_similarity_splits_as_a_model_does():
    assert similarity("night", "nacht", 2, tokenizer="chars") == 1 / 7
    assert similarity("Hello, world", "hello , WORLD", tokenizer="words", lowercase=True) == 1
    assert similarity("café", "cafe\u0301", 1) == 1
    assert similarity(np.array([1, 2, 3]), [2, 3, 4], 2) == 1 / 3


def test_similarity_of_texts_shorter_than_n():
    assert [similarity("a b", other) for other in ("a b", "a c", "a b c", "")] == [1, 0, 0, 0]
    assert similarity("", " ") == 1


def test_similarity_refuses():
    with pytest.raises(ValueError, match="n must"):
        similarity("a", "a", 0)
    with pytest.raises(TypeError, match="not one token"):
        similarity(["the cat", "a dog"], "the cat")
    with pytest.raises(TypeError, match="decode"):
        similarity(b"a", b"a")
