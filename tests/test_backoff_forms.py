"""The estimators with `interpolate=False`, against their formulas."""

import math

import pytest
from conftest import assert_matches_reference, assert_same_model, assert_sums_to_one, sample_contexts
from reference import Reference
from test_smoothing import CORPORA, QUERIES

from ngramc import Model
from ngramc.smoothing import AbsoluteDiscounting, KneserNey, ModifiedKneserNey, WittenBell

KINDS = [KneserNey, ModifiedKneserNey, WittenBell, AbsoluteDiscounting]


@pytest.mark.parametrize(("order", "prune"), [(1, (0,)), (2, (0,)), (4, (0,)), (3, (0, 0, 1)), (3, (1, 1, 2))])
@pytest.mark.parametrize("corpus", CORPORA)
@pytest.mark.parametrize("kind", KINDS)
def test_backoff_form_equals_the_reference(kind, corpus, order, prune):
    sentences = CORPORA[corpus]
    model = Model.train(sentences, order, smoothing=kind(interpolate=False), prune=prune)
    reference = Reference(sentences, order, kind.name, prune=prune, interpolate=False)
    assert_matches_reference(model, reference, sentences[:3] + QUERIES)
    assert_sums_to_one(model, sample_contexts(reference, seed=1))
    assert all(map(math.isfinite, model.score_batch(sentences + QUERIES)))


def test_a_seen_word_gets_nothing_from_the_order_below():
    model = Model.train(["a b", "a b", "a c"], 2, smoothing=WittenBell(interpolate=False))
    assert model.prob("b", "a") == pytest.approx(2 / (3 + 2))


@pytest.mark.parametrize("kind", KINDS)
def test_the_form_survives_saving_and_merging(kind, tmp_path):
    sentences, smoothing = CORPORA["sparse"], kind(interpolate=False)
    Model.train(sentences[:50], smoothing=smoothing).save(tmp_path / "first.ngc")
    merged = Model.merge([Model.load(tmp_path / "first.ngc"), Model.train(sentences[50:])])
    assert merged.smoothing.interpolate is False
    assert_same_model(merged, Model.train(sentences, smoothing=smoothing))


def test_parameters_that_make_no_backoff_model_are_refused():
    with pytest.raises(ValueError, match="below its count"):
        KneserNey([0.5, 1], interpolate=False)
    with pytest.raises(ValueError, match="below its count"):
        ModifiedKneserNey((0.5, 2, 2), interpolate=False)
    with pytest.raises(ValueError, match="True or False"):
        WittenBell(interpolate="no")
