"""Scores of whole documents."""

import math

import pytest
from conftest import CORPUS_C, as_lines, random_corpus

from ngramc import Model
from ngramc.tasks import cross_entropy_differences, document_perplexities


@pytest.fixture(scope="module")
def model():
    return Model.train(random_corpus(0))


def documents():
    lines = as_lines(random_corpus(1, words=15))
    return ["\n".join(lines[start : start + 1 + start % 4]) for start in range(50)] + ["", "w1\n\nw2", " "]


def ccnet_perplexity(scorer, document):
    lines = document.split("\n")
    return 10 ** (-sum(map(scorer.score, lines)) / sum(len(line.split()) + 1 for line in lines))


def test_perplexities_follow_ccnet_on_kenlm(model, kenlm, tmp_path):
    model.save(tmp_path / "m.arpa")
    peer = kenlm.Model(str(tmp_path / "m.arpa"))
    expected = [ccnet_perplexity(peer, document) for document in documents()]
    assert document_perplexities(model, documents()).tolist() == pytest.approx(expected, rel=1e-5)


def test_a_document_scores_the_same_in_any_company(model):
    alone = [document_perplexities(model, [document])[0] for document in documents()]
    assert alone == pytest.approx([ccnet_perplexity(model, document) for document in documents()])
    assert document_perplexities(model, iter(documents() * 700)).tolist() == pytest.approx(alone * 700)


@pytest.mark.parametrize("document", ["w0 w1\r\nw2", "w0 w1\rw2\r", "w0 w1\nw2\n", "w0\fw1\r\nw2\r\n"])
def test_line_ends_do_not_matter(model, document):
    assert document_perplexities(model, [document])[0] == pytest.approx(ccnet_perplexity(model, "w0 w1\nw2"))


def test_the_lines_of_an_open_file(model):
    expected = [model.perplexity("w0 w1"), model.perplexity("")]
    assert document_perplexities(model, ["w0 w1\n", "\n"]).tolist() == pytest.approx(expected, rel=1e-12)


def test_an_impossible_document_leaves_its_neighbours_finite():
    model = Model.train(CORPUS_C, smoothing="mle")
    first, second = document_perplexities(model, ["the fox\nsat", "the cat sat\na dog ran"])
    assert first == math.inf
    assert second == pytest.approx(ccnet_perplexity(model, "the cat sat\na dog ran"))


def test_differences_are_in_bits_a_token(model):
    other = Model.train(random_corpus(2), order=2)
    texts = [document for document in documents() if all(line.strip() for line in document.split("\n"))]
    expected = [
        model.evaluate(text.split("\n")).cross_entropy - other.evaluate(text.split("\n")).cross_entropy
        for text in texts
    ]
    assert cross_entropy_differences(model, other, iter(texts)).tolist() == pytest.approx(expected)


def test_a_null_has_nan(model):
    expected = [math.nan, model.perplexity("w0")]
    assert document_perplexities(model, [None, "w0"]).tolist() == pytest.approx(expected, nan_ok=True)


def test_no_documents(model):
    assert document_perplexities(model, []).shape == cross_entropy_differences(model, model, []).shape == (0,)


@pytest.mark.parametrize("wrong", ["w0 w1", [["w0", "w1"]], [1], [b"w0"], {"text": "w0"}])
def test_wrong_shapes_are_refused(model, wrong):
    with pytest.raises(TypeError, match="document"):
        document_perplexities(model, wrong)


@pytest.mark.parametrize("document", ["the cat", "the cat\nsat"])
def test_scores_that_are_not_probabilities_are_refused(document):
    with pytest.raises(ValueError, match="probabilit"):
        document_perplexities(Model.train(CORPUS_C, smoothing="stupid-backoff"), [document])


def test_a_path_is_not_a_model(model_c):
    with pytest.raises(TypeError, match="n-gram Model, not str"):
        cross_entropy_differences(model_c, "general.ngc", ["the cat"])
