"""Batches and whole-corpus evaluation agree with scoring one sentence at a time."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import CORPUS_C, as_lines, random_corpus, write_lines
from reference import Reference

from ngramc import Model

BATCH_METHODS = ["score_batch", "perplexity_batch", "token_scores_batch"]
CORPUS = random_corpus(0, sentences=200, words=20)
HELDOUT = random_corpus(1, sentences=100, words=25)
LINES = ["", *as_lines(HELDOUT), "  ", "w0\nw1", "w0 é\u3000w1", "w0 " * 3000, ""]


@pytest.fixture(scope="module")
def model():
    return Model.train(CORPUS, order=4)


@pytest.mark.parametrize(("bos", "eos"), list(itertools.product([True, False], repeat=2)))
def test_batch_has_one_score_for_each_input(bos, eos, model):
    scores = model.score_batch(LINES, bos=bos, eos=eos)
    assert scores.dtype == np.float64
    assert scores.tolist() == pytest.approx([model.score(s, bos=bos, eos=eos) for s in LINES])


@pytest.mark.parametrize(("bos", "eos"), list(itertools.product([True, False], repeat=2)))
def test_token_scores_are_flat_with_offsets(bos, eos, model):
    logprob, length, oov, offsets = model.token_scores_batch(LINES, bos=bos, eos=eos)
    expected = [model.token_scores(line, bos=bos, eos=eos) for line in LINES]
    assert offsets.tolist() == [0, *itertools.accumulate(map(len, expected))]
    rows = list(itertools.chain(*expected))
    assert logprob.tolist() == pytest.approx([row.logprob for row in rows])
    assert length.tolist() == [row.length for row in rows]
    assert oov.tolist() == [row.oov for row in rows]
    assert oov.dtype == np.bool_


def test_perplexity_batch(model):
    assert model.perplexity_batch(LINES).tolist() == pytest.approx([*map(model.perplexity, LINES)])


@pytest.mark.parametrize(
    "convert",
    [tuple, iter, np.array, lambda lines: [line.split() for line in lines]],
    ids=["tuple", "iterator", "array", "token lists"],
)
def test_forms_of_batch(convert, model):
    assert model.score_batch(convert(LINES)).tolist() == model.score_batch(LINES).tolist()


def test_empty_batch(model):
    assert model.score_batch([]).shape == model.perplexity_batch([]).shape == (0,)
    assert model.token_scores_batch([]).offsets.tolist() == [0]


@pytest.mark.parametrize("threads", [1, 2, 7, None])
def test_large_batch_keeps_its_order_on_any_number_of_threads(threads, model):
    repeats = 400
    scores = model.score_batch(LINES * repeats, threads=threads)
    assert np.array_equal(scores, np.tile(model.score_batch(LINES), repeats))
    flat, once = (model.token_scores_batch(LINES * n, threads=threads) for n in (repeats, 1))
    assert np.array_equal(flat.logprob, np.tile(once.logprob, repeats))
    assert np.array_equal(np.diff(flat.offsets), np.tile(np.diff(once.offsets), repeats))


def test_threads_share_a_model(model):
    def work(_):
        return [*map(model.score, LINES), *model.score_batch(LINES * 20)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [work(0)] * 12


@pytest.mark.parametrize("method", BATCH_METHODS)
def test_one_sentence_where_many_are_expected_names_the_right_call(method, model):
    with pytest.raises(TypeError, match=rf"\b{method.removesuffix('_batch')}\b"):
        getattr(model, method)("w0 w1")


@pytest.mark.parametrize("method", BATCH_METHODS)
@pytest.mark.parametrize("bad", [None, math.nan, 3, b"w0", [1, 2], ["w0 w1", "w2"]], ids=repr)
def test_bad_item_late_in_a_batch_is_refused(method, bad, model):
    with pytest.raises(TypeError):
        getattr(model, method)(["w0 w1"] * 20_000 + [bad], threads=2)


@pytest.mark.parametrize("threads", [0, -2])
def test_thread_count_must_be_positive(threads, model):
    with pytest.raises(ValueError, match="threads"):
        model.score_batch(LINES, threads=threads)


def test_evaluation_equals_the_reference(model):
    reference = Reference(CORPUS, 4)
    rows = [row for sentence in HELDOUT for row in reference.token_scores(sentence)]
    total = sum(logprob for _, logprob, _, _ in rows)
    known = [logprob for _, logprob, _, oov in rows if not oov]
    lengths = [length for _, _, length, _ in rows]

    evaluation = model.evaluate(["", *as_lines(HELDOUT), " "])
    assert evaluation.sentences == len(HELDOUT)
    assert evaluation.tokens == len(rows)
    assert evaluation.oov == len(rows) - len(known) > 0
    assert evaluation.matches == tuple(lengths.count(n) for n in (1, 2, 3, 4))
    assert evaluation.logprob == pytest.approx(total)
    assert evaluation.perplexity == pytest.approx(10 ** (-total / len(rows)))
    assert evaluation.perplexity_without_oov == pytest.approx(10 ** (-sum(known) / len(known)))
    assert evaluation.cross_entropy == pytest.approx(math.log2(evaluation.perplexity))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_evaluation_of_a_file_of_many_blocks(threads, model, tmp_path):
    path = write_lines(tmp_path / "heldout.txt", as_lines(HELDOUT) * 2000)
    evaluation, once = model.evaluate(path, threads=threads), model.evaluate(HELDOUT)
    assert evaluation.sentences == 2000 * once.sentences
    assert evaluation.matches == tuple(2000 * count for count in once.matches)
    assert evaluation.perplexity == pytest.approx(once.perplexity, rel=1e-9)


def test_impossible_unknown_word_leaves_the_other_perplexity_finite():
    evaluation = Model.train(CORPUS_C, order=1, smoothing="mle").evaluate(["the zz"])
    assert evaluation.perplexity == math.inf
    assert evaluation.perplexity_without_oov == pytest.approx((3 / 16 * 4 / 16) ** -0.5)


def test_evaluating_nothing_is_refused(model):
    with pytest.raises(ValueError, match=r"empty|no sentence"):
        model.evaluate(["", " "])
