"""Training the default model: known values, degenerate corpora, orders and options."""

import itertools
import math
import random

import pytest
from conftest import (
    CORPUS_C,
    as_lines,
    assert_matches_reference,
    assert_same_model,
    assert_sums_to_one,
    random_corpus,
    sample_contexts,
    write_lines,
)
from kenlm_output import PHRASES, TEXTS, kenlm_output
from reference import Reference

from ngramc import Model

FALLBACK = (0.5, 1.0, 1.5)


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5, 7, 20, 32])
@pytest.mark.parametrize("seed", range(3))
def test_default_model_equals_the_reference(seed, order):
    corpus = random_corpus(seed, sentences=40, words=(3, 12, 40)[seed], max_length=order + 6)
    model = Model.train(as_lines(corpus), order)
    assert model.order == order
    queries = corpus[:5] + random_corpus(seed + 100, sentences=5, words=50)
    assert_matches_reference(model, Reference(corpus, order), queries)


@pytest.mark.parametrize("fanout", [1, 4, 5, 16, 17, 255, 256, 257, 3000])
def test_every_child_of_a_wide_context_is_found(fanout):
    words = [f"w{i}" for i in range(fanout)]
    model = Model.train([["a", "b", word] for word in words] + [["c", "d"]], order=3)
    scores = model.token_scores_batch([["a", "b", word] for word in words], eos=False)
    assert scores.length.tolist() == [2, 3, 3] * fanout
    assert model.token_scores("a b c")[2].length == 1


def test_known_values_of_a_two_line_corpus():
    model = Model.train(["a b a", "b"], order=2)
    assert model.logprob("<unk>") == pytest.approx(-0.90309)
    for token in ("a", "b", "</s>"):
        assert model.logprob(token) == pytest.approx(-0.5351132)
    assert [logprob for _, logprob, _ in model.entries(2)] == pytest.approx([-0.4024876] * 6)


def test_known_values_of_three_bytes_without_a_newline(tmp_path):
    (tmp_path / "corpus.txt").write_bytes(b"a b")
    model = Model.train(tmp_path / "corpus.txt", order=2)
    assert [row[1] for row in model.entries(2)] == pytest.approx([-0.18988] * 3, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_discounts_do_not_depend_on_line_order(seed):
    lines = ["p x z", "q x z", "r x z", "s x w", "s x w", "p y z", "q y z", "r y z"]
    random.Random(seed).shuffle(lines)
    discounts = Model.train(lines, order=2).smoothing.discounts
    assert discounts[0] == pytest.approx((0.5556, 1.1667, 0.7778), abs=1e-4)


def test_model_does_not_depend_on_line_order():
    corpus = random_corpus(0)
    assert_same_model(Model.train(corpus[::-1]), Model.train(corpus))


@pytest.mark.parametrize(
    "corpus",
    [
        pytest.param([["a", "b"], ["c"]], id="two lines"),
        pytest.param([list("abracadabra"), list("banana")] * 5, id="characters"),
        pytest.param([["one", "more", "time"]] * 1000, id="one line repeated"),
        pytest.param([["a"]], id="one word"),
        pytest.param([["a"] * 500], id="one word repeated"),
    ],
)
def test_degenerate_corpus_falls_back_to_fixed_discounts(corpus):
    model, reference = Model.train(corpus), Reference(corpus)
    assert FALLBACK in model.smoothing.discounts
    assert list(model.smoothing.discounts) == [pytest.approx(d) for d in reference.discounts]
    assert_sums_to_one(model, sample_contexts(reference))


def test_a_discount_of_zero_falls_back():
    model = Model.train(["a", "b", "c a", "c", "c", "c"], order=2)
    assert min(itertools.chain(*model.smoothing.discounts)) > 1e-6
    for sentence in itertools.product(["a", "b", "c", "zz"], repeat=2):
        assert math.isfinite(model.score(sentence))


def test_order_may_exceed_every_sentence():
    model = Model.train(["a", "b"], order=6)
    assert model.ngram_counts == (5, 4, 2, 0, 0, 0)
    assert_matches_reference(model, Reference([["a"], ["b"]], 6), [list("abababab")])


@pytest.mark.parametrize("order", [0, -1, 33, 2**32 + 3, 10**30])
def test_order_out_of_range_is_refused(order):
    with pytest.raises(ValueError, match="32"):
        Model.train(CORPUS_C, order)


@pytest.mark.parametrize("order", [2.5, "3"])
def test_order_must_be_an_integer(order):
    with pytest.raises((TypeError, ValueError), match=r"order|integer"):
        Model.train(CORPUS_C, order)


@pytest.mark.parametrize(
    "options",
    [{"order": 0}, {"smoothing": "best"}, {"tokenizer": "best"}, {"prune": (2, 1)}, {"threads": 0}],
    ids=str,
)
def test_bad_option_is_refused_before_the_corpus_is_consumed(options):
    sentences = iter(CORPUS_C)
    with pytest.raises(ValueError, match=next(iter(options))):
        Model.train(sentences, **options)
    assert list(sentences) == CORPUS_C


def test_progress_goes_to_stderr_and_only_on_request(capfd, tmp_path, model_c):
    path = write_lines(tmp_path / "corpus.txt", CORPUS_C)
    Model.train(path)
    assert capfd.readouterr() == ("", "")
    assert_same_model(Model.train(path, progress=True), model_c)
    output, errors = capfd.readouterr()
    assert errors
    assert not output


def test_repr_describes_the_model(model_c):
    assert "Model" in repr(model_c)
    assert "3" in repr(model_c)
    assert "kneser" in repr(model_c).lower()


def test_model_is_immutable(model_c):
    with pytest.raises(AttributeError):
        model_c.order = 2
    with pytest.raises(TypeError):
        model_c.vocab[0] = "other"


@pytest.fixture(scope="module")
def megabytes_of_text(tmp_path_factory):
    """Enough text for several blocks, so that threads have work to share."""
    rng = random.Random(0)
    words = [f"word{int(30_000 ** rng.random())}" for _ in range(400_000)]
    lines = [" ".join(words[start : start + 20]) for start in range(0, len(words), 20)]
    return write_lines(tmp_path_factory.mktemp("corpus") / "corpus.txt", lines)


@pytest.mark.parametrize(
    "options",
    [{}, {"smoothing": "good-turing"}, {"smoothing": "jelinek-mercer"}, {"prune": (0, 1)}],
    ids=str,
)
def test_saved_bytes_do_not_depend_on_the_thread_count(options, megabytes_of_text, tmp_path):
    files = set()
    for threads in (1, 2, 7):
        Model.train(megabytes_of_text, 4, threads=threads, **options).save(tmp_path / "model.ngc")
        files.add((tmp_path / "model.ngc").read_bytes())
    assert len(files) == 1


@pytest.mark.parametrize(("order", "prune"), [(2, (0,)), (3, (0,)), (4, (0, 1, 1)), (5, (1, 1, 2)), (6, (0,))])
def test_training_gives_the_model_of_lmplz(order, prune, kenlm, tmp_path):
    training, heldout = TEXTS["phrases"], PHRASES
    arpa = kenlm_output("phrases", f"-o {order} --prune {' '.join(map(str, prune))}", tmp_path)
    peer = kenlm.Model(str(arpa))
    model = Model.train(training, order, prune=prune)

    header = arpa.read_text("utf-8").splitlines()[1 : order + 1]
    assert model.ngram_counts == tuple(int(line.split("=")[1]) for line in header)
    logprobs, lengths, oovs = zip(*itertools.chain(*map(peer.full_scores, heldout)), strict=True)
    scores = model.token_scores_batch(heldout)
    assert scores.logprob.tolist() == pytest.approx(logprobs, abs=1e-5)
    assert tuple(scores.length) == lengths
    assert tuple(scores.oov) == oovs
