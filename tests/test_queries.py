"""Scoring one sentence, one token, or a token at a time through states."""

import copy
import itertools
import math
import pickle
import random

import numpy as np
import pytest
from conftest import CORPUS_C, random_corpus
from reference import Reference

from ngramc import Model

BOUNDARIES = [{"bos": bos, "eos": eos} for bos in (True, False) for eos in (True, False)]


@pytest.fixture(scope="module")
def reference_c():
    return Reference([line.split() for line in CORPUS_C])


@pytest.mark.parametrize("options", BOUNDARIES, ids=str)
@pytest.mark.parametrize("text", ["the cat sat", "the fox sat", "ran a the", "zz", "<unk> cat", ""])
def test_sentence_scores_equal_the_reference(text, options, model_c, reference_c):
    expected = reference_c.token_scores(text.split(), **options)
    for sentence in (text, text.split(), tuple(text.split()), f" {text}\t\r\n"):
        rows = model_c.token_scores(sentence, **options)
        assert [(row.token, row.logprob, row.length, row.oov) for row in rows] == [
            pytest.approx(row, abs=1e-5) for row in expected
        ]
        assert model_c.score(sentence, **options) == pytest.approx(sum(r[1] for r in expected))


def test_results_are_plain_python_values(model_c):
    assert [type(value) for value in model_c.token_scores("the")[0]] == [str, float, int, bool]
    results = [model_c.score("a"), model_c.prob("a"), model_c.logprob("a"), model_c.perplexity("a")]
    assert {type(result) for result in results} == {float}


def test_text_and_tokens_give_the_very_same_number(model_c):
    tokens = ["the", "cat", "sat"]
    assert model_c.score("the cat sat") == model_c.score(tokens) == model_c.score(np.array(tokens))


@pytest.mark.parametrize(("sentence", "tokens"), [("the fox sat", 4), ("<s> a </s>", 2), ("", 1)])
def test_perplexity_counts_unknown_words_and_the_end(sentence, tokens, model_c):
    assert model_c.perplexity(sentence) == pytest.approx(10 ** (-model_c.score(sentence) / tokens))


@pytest.mark.parametrize("options", BOUNDARIES, ids=str)
def test_written_boundaries_count_whatever_the_options_say(options, model_c):
    for sentence in ("<s> the cat </s>", ["<s>", "the", "cat", "</s>"]):
        assert model_c.score(sentence, **options) == model_c.score("the cat")
        assert model_c.score_batch([sentence], **options)[0] == model_c.score("the cat")


@pytest.mark.parametrize("marker", ["<s>", "</s>", "<unk>"])
def test_marker_inside_a_sentence_is_an_unknown_word(marker, model_c):
    assert model_c.score(f"the {marker} cat") == model_c.score("the zz cat")
    assert model_c.token_scores(f"the {marker} cat")[1].oov


@pytest.mark.parametrize("word", ["\0", "cat\0", "\ud800", "cat\udce9", "x" * (2 << 20)], ids=len)
def test_odd_word_is_unknown_and_the_rest_is_read(word, model_c):
    expected = model_c.score("the zz sat")
    assert model_c.score(f"the {word} sat") == model_c.score(["the", word, "sat"]) == expected
    assert model_c.token_scores(f"the {word} sat")[1].oov
    assert model_c.score_batch([f"the {word} sat", "the zz sat"]).tolist() == [expected] * 2
    assert word not in model_c


def test_long_sentence_is_summed_in_64_bits(model_c):
    short, longer = model_c.score("the cat " * 2), model_c.score("the cat " * 3)
    expected = short + 49_998 * (longer - short)
    assert model_c.score("the cat " * 50_000) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("length", [63, 64, 65, 255, 256, 257, 1023, 1024, 1025, 5000])
def test_context_carries_through_a_sentence_of_any_length(length):
    corpus = random_corpus(0, words=3, max_length=30)
    sentence = random.Random(length).choices(["w0", "w1", "w2"], k=length)
    model, expected = Model.train(corpus, 5), Reference(corpus, 5).token_scores(sentence)
    assert [row.length for row in model.token_scores(sentence)] == [row[2] for row in expected]
    assert model.score(" ".join(sentence)) == pytest.approx(sum(row[1] for row in expected))


def test_context_is_text_or_tokens_and_is_trimmed(model_c, reference_c):
    expected = reference_c.prob("sat", ["the", "cat"])
    for context in ("the cat", ["the", "cat"], "zz a dog the cat", "zz " * 1000 + "the cat"):
        assert model_c.prob("sat", context) == pytest.approx(expected)
        assert model_c.logprob("sat", context) == pytest.approx(math.log10(expected))


@pytest.mark.parametrize("context", ["", "<s>", "the", "<s> the", "zz <s>", "sat </s>", "the <s>"])
@pytest.mark.parametrize("token", ["the", "cat", "</s>", "<unk>", "zz"])
def test_context_takes_markers_literally(token, context, model_c, reference_c):
    assert model_c.prob(token, context) == pytest.approx(reference_c.prob(token, context.split()))


def test_sentence_start_is_never_predicted(model_c):
    assert model_c.prob("<s>") == model_c.prob("<s>", "sat </s>") == 0
    assert model_c.logprob("<s>") == model_c.advance(model_c.start(), "<s>")[0] == -math.inf


@pytest.mark.parametrize("method", ["score", "perplexity", "token_scores"])
@pytest.mark.parametrize("sentences", [CORPUS_C, [["the", "cat"], ["a", "dog"]]], ids=repr)
def test_many_sentences_where_one_is_expected_names_the_batch_call(method, sentences, model_c):
    with pytest.raises(TypeError, match="_batch"):
        getattr(model_c, method)(sentences)


@pytest.mark.parametrize(
    "sentence",
    [None, 3, b"the cat", [1, 2], np.array([1, 2]), ["the", None], {"the", "cat"}, {"the": 1}],
    ids=repr,
)
def test_sentence_of_the_wrong_shape_is_refused(sentence, model_c):
    with pytest.raises(TypeError):
        model_c.score(sentence)
    with pytest.raises(TypeError):
        model_c.prob("sat", sentence if sentence is not None else 1.5)


@pytest.mark.parametrize("token", ["the cat", ["the"], 3, None], ids=repr)
def test_token_of_the_wrong_shape_is_refused(token, model_c):
    with pytest.raises(TypeError):
        model_c.prob(token, "the")
    with pytest.raises(TypeError):
        model_c.advance(model_c.start(), token)


def test_tokens_may_hold_spaces_where_training_had_them():
    corpus = [["in", "New York"], ["in", "York"], ["New York", "is", "big"]]
    model, reference = Model.train(corpus), Reference(corpus)
    assert "New York" in model
    for sentence in (["in", "New York"], ["in", "San Jose"]):
        assert model.score(sentence) == pytest.approx(reference.score(sentence))


def walk(model, tokens, state):
    """The log probability of each token, and the last state."""
    logprobs = []
    for token in tokens:
        logprob, state = model.advance(state, token)
        logprobs.append(logprob)
    return logprobs, state


@pytest.mark.parametrize("order", [1, 2, 3, 6, 32])
@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "good-turing", "add-k", "mle", "stupid-backoff"])
def test_advancing_equals_scoring(smoothing, bos, order):
    corpus = random_corpus(order, sentences=30, words=5, max_length=40)
    model = Model.train(corpus, order, smoothing=smoothing)
    for sentence in corpus[:5] + random_corpus(99, sentences=10, words=7, max_length=40):
        logprobs, _ = walk(model, [*sentence, "</s>"], model.start(bos=bos))
        expected = [row.logprob for row in model.token_scores(sentence, bos=bos)]
        assert logprobs == pytest.approx(expected, abs=1e-5)


def test_advance_takes_markers_literally(model_c):
    for tokens in itertools.product(["<s>", "</s>", "the", "cat"], repeat=3):
        logprobs, _ = walk(model_c, tokens, model_c.start(bos=False))
        assert logprobs[-1] == pytest.approx(model_c.logprob(tokens[-1], tokens[:-1]))


def test_states_are_values(model_c):
    start = model_c.start()
    _, state = walk(model_c, ["the", "cat"], start)
    _, same = walk(model_c, ["a", "dog", "the", "cat"], start)
    assert start == model_c.start() != model_c.start(bos=False)
    assert state != "the cat"
    assert len({start, state, same}) == 2
    for clone in (copy.copy(state), copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        assert clone == state
        assert hash(clone) == hash(state)
        assert model_c.advance(clone, "sat") == model_c.advance(state, "sat")


def test_state_of_another_model_is_refused(model_c):
    other = Model.train(random_corpus(0, words=40), order=5)
    _, state = walk(other, ["w1", "w0"], other.start())
    with pytest.raises(ValueError, match="model"):
        model_c.advance(state, "the")


@pytest.mark.parametrize("options", [{"order": 2}, {"order": 6}, {"order": 4, "prune": (0, 1)}])
def test_state_of_a_model_with_the_same_words_is_right_or_refused(options):
    corpus = random_corpus(0, words=4)
    source, target = Model.train(corpus, 4), Model.train(corpus, **options)
    for context in itertools.product(["w0", "w1", "w3"], repeat=3):
        _, state = walk(source, context, source.start(bos=False))
        try:
            logprob, _ = target.advance(state, "w0")
        except ValueError:
            continue
        suffixes = [context[start:] for start in range(3)]
        assert any(logprob == pytest.approx(target.logprob("w0", s)) for s in suffixes)


@pytest.mark.parametrize("state", [None, "the", (0, 1)])
def test_advance_needs_a_state(state, model_c):
    with pytest.raises(TypeError):
        model_c.advance(state, "the")
